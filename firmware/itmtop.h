/*
 * itmtop.h: optional instrumentation for firmware that itmtop watches. itmtop.h(3) is its manual.
 *
 * SPDX-License-Identifier: MIT
 * Copyright (c) 2026 The itmtop authors
 *
 * Permission is hereby granted, free of charge, to any person obtaining a copy of this software and
 * associated documentation files (the "Software"), to deal in the Software without restriction, including
 * without limitation the rights to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
 * copies of the Software, and to permit persons to whom the Software is furnished to do so, subject to the
 * following conditions:
 *
 * The above copyright notice and this permission notice shall be included in all copies or substantial
 * portions of the Software.
 *
 * THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING BUT NOT
 * LIMITED TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO
 * EVENT SHALL THE AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER LIABILITY, WHETHER
 * IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM, OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE
 * USE OR OTHER DEALINGS IN THE SOFTWARE.
 */
#ifndef ITMTOP_H
#define ITMTOP_H

#include <stddef.h>
#include <stdint.h>

#ifndef ITMTOP_CONSOLE_PORT
#define ITMTOP_CONSOLE_PORT 0
#endif
#ifndef ITMTOP_TASK_PORT
#define ITMTOP_TASK_PORT 27
#endif
#ifndef ITMTOP_SPAN_PORT
#define ITMTOP_SPAN_PORT 28
#endif
#ifndef ITMTOP_CALL_PORT
#define ITMTOP_CALL_PORT 30
#endif

#if (ITMTOP_CONSOLE_PORT | ITMTOP_TASK_PORT | ITMTOP_SPAN_PORT | ITMTOP_CALL_PORT) & ~31
#error "itmtop.h: a port is a number from 0 to 31"
#elif ITMTOP_CONSOLE_PORT == ITMTOP_TASK_PORT || ITMTOP_CONSOLE_PORT == ITMTOP_SPAN_PORT ||                  \
    ITMTOP_CONSOLE_PORT == ITMTOP_CALL_PORT || ITMTOP_TASK_PORT == ITMTOP_SPAN_PORT ||                       \
    ITMTOP_TASK_PORT == ITMTOP_CALL_PORT || ITMTOP_SPAN_PORT == ITMTOP_CALL_PORT
#error "itmtop.h: the console, tasks, spans and calls each need a port of their own"
#endif

/* A port that stays full for so many polls is turned off, so that it holds the firmware up only once. */
#ifndef ITMTOP_POLL_LIMIT
#define ITMTOP_POLL_LIMIT 250000
#endif

/* Without an ITM, and on the host, everything here compiles to nothing. */
#if !defined(ITMTOP_DISABLE) && (defined(__ARM_ARCH_7M__) || defined(__ARM_ARCH_7EM__) ||                    \
                                 defined(__ARM_ARCH_8M_MAIN__) || defined(__ARM_ARCH_8_1M_MAIN__))
#define ITMTOP_ENABLED 1
#else
#define ITMTOP_ENABLED 0
#endif

/* The monitor needs no ITM, only a Cortex-M. */
#if !defined(ITMTOP_DISABLE) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define ITMTOP_HAS_MONITOR_ 1
#else
#define ITMTOP_HAS_MONITOR_ 0
#endif

/* The monitor's RAM: a vector table, 192 bytes for each interrupt that runs, 64 for each kind of span,
 * and up to 512 for the copy of a stack. */
#ifndef ITMTOP_MONITOR_BYTES
#define ITMTOP_MONITOR_BYTES 3072
#endif
#if ITMTOP_MONITOR_BYTES < 1024 || ITMTOP_MONITOR_BYTES > 16384
#error "itmtop.h: ITMTOP_MONITOR_BYTES is from 1024 to 16384"
#endif

/* Where the last fault is saved. Start-up code must leave it alone, and no heap may lie there. */
#ifndef ITMTOP_FAULT_SECTION
#define ITMTOP_FAULT_SECTION ".noinit.itmtop"
#endif

/* The address of a 32-bit timer that counts up and is free to read, for a core with no cycle counter. */
#ifndef ITMTOP_MONITOR_TIMER
#define ITMTOP_MONITOR_TIMER 0
#endif

#define ITMTOP_FUNCTION_ static inline __attribute__((no_instrument_function, unused))
#define ITMTOP_INLINE_ ITMTOP_FUNCTION_ __attribute__((always_inline))

#ifdef __cplusplus
#define ITMTOP_AT_(type, address) (*reinterpret_cast<volatile type *>(address))
#define ITMTOP_WORD_(pointer) static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer))
#define ITMTOP_AS_(type, value) static_cast<type>(value)
#define ITMTOP_NULL_ nullptr
#else
#define ITMTOP_AT_(type, address) (*(volatile type *)(address))
#define ITMTOP_WORD_(pointer) ((uint32_t)(uintptr_t)(pointer))
#define ITMTOP_AS_(type, value) ((type)(value))
#define ITMTOP_NULL_ NULL
#endif

#define ITMTOP_REGISTER_(address) ITMTOP_AT_(uint32_t, ITMTOP_AS_(uintptr_t, address))
#define ITMTOP_PORT_(type, port)                                                                             \
    ITMTOP_AT_(type, ITMTOP_AS_(uintptr_t, 0xE0000000U) + ITMTOP_AS_(uintptr_t, port) * 4)
#define ITMTOP_TER_ ITMTOP_REGISTER_(0xE0000E00U)
#define ITMTOP_TCR_ ITMTOP_REGISTER_(0xE0000E80U)
#define ITMTOP_ITM_LOCK_ ITMTOP_REGISTER_(0xE0000FB0U)
#define ITMTOP_DWT_CTRL_ ITMTOP_REGISTER_(0xE0001000U)
#define ITMTOP_CYCCNT_ ITMTOP_REGISTER_(0xE0001004U)
#define ITMTOP_DWT_LOCK_ ITMTOP_REGISTER_(0xE0001FB0U)
#define ITMTOP_DEMCR_ ITMTOP_REGISTER_(0xE000EDFCU)
#define ITMTOP_TRCENA_ (1U << 24)
#define ITMTOP_UNLOCK_ 0xC5ACCE55U

#if ITMTOP_ENABLED
/* An absolute symbol takes no memory, and tells itmtop which port to turn on. */
#define ITMTOP_ANNOUNCE_(use, port)                                                                          \
    __asm__(".ifndef itmtop_" use "_port\n.weak itmtop_" use "_port\n.set itmtop_" use "_port, %c0\n.endif"  \
            :                                                                                                \
            : "i"(port))
#else
#define ITMTOP_ANNOUNCE_(use, port)
#endif

#if ITMTOP_HAS_MONITOR_
#define ITMTOP_MASK_(before, after)                                                                          \
    __asm__ volatile("mrs %0, primask\ncpsid i\nmrs %1, primask" : "=r"(before), "=r"(after) : : "memory")
#define ITMTOP_UNMASK_(before) __asm__ volatile("msr primask, %0" : : "r"(before) : "memory")
#else
#define ITMTOP_MASK_(before, after) ((before) = (after) = 0)
#define ITMTOP_UNMASK_(before) ((void)(before))
#endif

ITMTOP_INLINE_ int itmtop_is_on_(uint32_t port)
{
    return ITMTOP_ENABLED && (ITMTOP_TER_ >> port & 1) && (ITMTOP_TCR_ & 1);
}

/*
 * Masks interrupts if the port is on. Unprivileged code cannot, and sends nothing: it would fault on the
 * cycle counter, and only once a probe had turned the port on.
 */
ITMTOP_INLINE_ int itmtop_begin_record_(uint32_t port, uint32_t *mask)
{
    uint32_t masked;
    if (!itmtop_is_on_(port))
        return 0;
    ITMTOP_MASK_(*mask, masked);
    return masked != 0;
}

/* Waits until the port has room for one write. A debugger that leaves may clear TRCENA and nothing else. */
ITMTOP_INLINE_ int itmtop_await_(uint32_t port)
{
    for (uint32_t polls = 0; !(ITMTOP_PORT_(uint32_t, port) & 1); polls++) {
        if (!itmtop_is_on_(port) || !(ITMTOP_DEMCR_ & ITMTOP_TRCENA_))
            return 0;
        if (polls == ITMTOP_POLL_LIMIT) {
            ITMTOP_ITM_LOCK_ =
                ITMTOP_UNLOCK_; /* a debugger's writes pass the lock, so it may still be shut */
            ITMTOP_TER_ = ITMTOP_TER_ & ~(1U << port);
            return 0;
        }
    }
    return 1;
}

ITMTOP_INLINE_ int itmtop_send_(uint32_t port, uint32_t word)
{
    if (!itmtop_await_(port))
        return 0;
    ITMTOP_PORT_(uint32_t, port) = word;
    return 1;
}

/* The console. Interrupts are masked for a byte at a time. */

ITMTOP_FUNCTION_ void itmtop_putchar(char character)
{
    uint32_t mask;
    if (!itmtop_begin_record_(ITMTOP_CONSOLE_PORT, &mask))
        return;
    if (itmtop_await_(ITMTOP_CONSOLE_PORT))
        ITMTOP_PORT_(uint8_t, ITMTOP_CONSOLE_PORT) = ITMTOP_AS_(uint8_t, character);
    ITMTOP_UNMASK_(mask);
}

ITMTOP_FUNCTION_ void itmtop_write(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size && itmtop_is_on_(ITMTOP_CONSOLE_PORT); i++)
        itmtop_putchar(ITMTOP_AS_(const char *, bytes)[i]);
}

ITMTOP_FUNCTION_ void itmtop_print(const char *text)
{
    for (; itmtop_is_on_(ITMTOP_CONSOLE_PORT) && *text; text++)
        itmtop_putchar(*text);
}

/* Tasks. `task` is a variable that stands for the one about to run, or its name as a string literal. */

ITMTOP_FUNCTION_ void itmtop_task_switch(const void *task)
{
    uint32_t mask;
    ITMTOP_ANNOUNCE_("task", ITMTOP_TASK_PORT);
    if (!itmtop_begin_record_(ITMTOP_TASK_PORT, &mask))
        return;
    itmtop_send_(ITMTOP_TASK_PORT, ITMTOP_WORD_(task));
    ITMTOP_UNMASK_(mask);
}

/*
 * The monitor. Once itmtop has pointed a vector at one of its routines, that calls the firmware's handler and
 * adds the run to a row in RAM, which itmtop reads. probe/debug/monitor_ram.h, in itmtop's source, describes
 * the RAM and gives the costs of these instructions, and must change with them.
 */
#if ITMTOP_HAS_MONITOR_

#ifdef __cplusplus
extern "C" {
#endif
extern uint32_t itmtop_monitor_state[];
/* Returns whether the monitor sums the record. Weak, so that spans alone do not link the monitor. */
int itmtop_monitor_span(uint32_t head, const char *unit, const uint32_t *words) __attribute__((weak));
#ifdef __cplusplus
}
#endif
#define ITMTOP_SUMS_SPAN_(head, unit, words) (itmtop_monitor_span && itmtop_monitor_span(head, unit, words))

/* Each routine is assembled once, in a section that -ffunction-sections gives to no function. */
#define ITMTOP_LABEL_(name) ".weak " name "\n.type " name ", %%function\n.thumb_func\n" name ":\n"
#define ITMTOP_CODE_(name)                                                                                   \
    ".ifndef " name "\n.pushsection .text.itmtop_monitor_code, \"ax\", %%progbits\n.syntax "                 \
    "unified\n.balign 4\n" ITMTOP_LABEL_(name)
#define ITMTOP_NEXT_CODE_(last, name) ".ltorg\n.size " last ", . - " last "\n" ITMTOP_LABEL_(name)
#define ITMTOP_END_CODE_ ".popsection\n.endif" ::

/* Links the monitor into the firmware. It sleeps until itmtop wakes it. Call it once, in privileged code. */
static __attribute__((no_instrument_function, unused, noinline)) void itmtop_monitor(void)
{
    /* clang-format off */
    __asm__ volatile(
        ".ifndef itmtop_monitor_end\n.pushsection .bss.itmtop_monitor, \"aw\", %%nobits\n.balign 4\n"
        ".weak itmtop_monitor_state, itmtop_monitor_end\n.type itmtop_monitor_state, %%object\n.space 44\n"
        "itmtop_monitor_state: .space %c0\n.size itmtop_monitor_state, %c0\nitmtop_monitor_end:\n"
        ".set .Litm_sums_spans, 12; .set .Litm_units, 16; .set .Litm_counters, 20\n"
        ".set .Litm_operations, 24; .set .Litm_lost_spans, 28\n"
        ".set .Litm_room, 32; .set .Litm_refused, 36; .set .Litm_pace, 40; .set .Litm_period, 44\n"
        ".set .Litm_base, 48; .set .Litm_now, 52; .set .Litm_bias, 56; .set .Litm_handlers, 96\n"
        ".set .Litm_own, 100; .set .Litm_taken, 104; .set .Litm_map, 104; .set .Litm_clock, 108\n"
        ".set .Litm_setting, 112\n"
        ".weak itmtop_fault_settings, itmtop_fault_record\nitmtop_fault_settings: .space 24\n"
        ".popsection\n.pushsection " ITMTOP_FAULT_SECTION ", \"aw\", %%nobits\n.balign 4\nitmtop_fault_record: .space 104\n"
        ITMTOP_END_CODE_ "i"((ITMTOP_MONITOR_BYTES & ~3) - 172 < 1024 ? 1024 : (ITMTOP_MONITOR_BYTES & ~3) - 172));
    __asm__ volatile(ITMTOP_CODE_("itmtop_monitor_now")
        /* uint32_t itmtop_monitor_now(void), with interrupts masked. SysTick's count is made 32 bits wide. */
        "ldr r3, =itmtop_monitor_state; ldr r1, [r3, #.Litm_clock]; ldr r0, [r1]\n"
        "ldr r2, [r3, #.Litm_period]; cmp r2, #0; beq 4f\n"
        /* A tick that waits, by ICSR.PENDSTSET, or a wrap between the two readings adds a period. */
        "subs r0, #1; mov r12, r0; ldr r0, =0xE000ED04; ldr r0, [r0]; ldr r1, [r1]; subs r1, #1\n"
        "lsls r0, r0, #5; asrs r0, r0, #31; ands r0, r0, r2; cmp r12, r1; bhs 1f; movs r0, r2\n"
        "1: adds r1, #1; beq 2f; subs r1, r2, r1\n"
        "2: adds r0, r0, r1; ldr r1, [r3, #.Litm_base]\n"
        /* A tick that was preempted before it could count itself shows as time that went back. */
        "adds r0, r0, r1; ldr r1, [r3, #.Litm_now]; cmp r0, r1; bpl 3f; adds r0, r0, r2\n"
        "3: str r0, [r3, #.Litm_now]\n"
        "4: bx lr\n"
        ITMTOP_NEXT_CODE_("itmtop_monitor_now", "itmtop_monitor_take")
        /* uint32_t itmtop_monitor_take(uint32_t blocks): the address of so many free blocks, or 0. */
        "push {r4, lr}; mrs r4, primask; cpsid i\n"
        "ldr r1, =itmtop_monitor_state; ldr r2, [r1, #.Litm_room]\n"
        /* If the first range is full the second takes its place, with no branch, so that the cost is known. */
        "lsls r3, r2, #16; lsrs r3, r3, #24; subs r3, r3, r0; uxtb r1, r2; subs r3, r3, r1\n"
        "lsrs r3, r3, #31; lsls r3, r3, #4; lsrs r2, r2, r3\n"
        "lsls r3, r2, #16; lsrs r3, r3, #24; subs r3, r3, r0; uxtb r1, r2; cmp r1, r3; ble 2f; movs r0, #0; b 3f\n"
        "2: adds r2, r2, r0; ldr r3, =itmtop_monitor_state; str r2, [r3, #.Litm_room]\n"
        "lsls r0, r1, #6; adds r0, r0, r3; adds r0, #.Litm_map\n"
        "3: msr primask, r4; pop {r4, pc}\n"
        /* Gives the active exception a row: r2 is its first block, or 0. */
        ".Litm_give_row: push {r0, r1, r3, lr}; movs r0, #3; bl itmtop_monitor_take\n"
        "ldr r1, =itmtop_monitor_state; mrs r3, ipsr; movs r2, r0; beq 1f\n"
        "adds r1, #.Litm_map; subs r2, r0, r1; lsrs r2, r2, #6; strb r2, [r1, r3]; pop {r0, r1, r3, pc}\n"
        "1: str r3, [r1, #.Litm_refused]; pop {r0, r1, r3, pc}\n"
        /* Starts bank r6 of row r2 anew. The count and the last entry go on from the newer bank. */
        ".Litm_open: push {r0, r1, r3, lr}; subs r0, r6, r2; movs r1, #228; subs r1, r1, r0; adds r1, r1, r2\n"
        "ldr r0, [r1, #20]; ldr r3, [r6, #20]; cmp r0, r3; bmi 2f\n"
        "str r0, [r6, #20]; ldr r0, [r1, #16]; str r0, [r6, #16]\n"
        "1: movs r0, #1; str r0, [r6, #12]; str r0, [r6, #40]; subs r0, #2\n"
        "str r0, [r6]; str r0, [r6, #8]; str r0, [r6, #32]; str r0, [r6, #36]; pop {r0, r1, r3, pc}\n"
        "2: nop; b 1b\n" /* as long as the other way */
        /* Counts the length r1 in the histogram at r2. r6 is the least square that it tells apart. */
        ".Litm_count: lsrs r3, r1, #16; beq 1f; ldr r1, =0xFFFF\n"
        "1: muls r1, r1, r1; orrs r1, r1, r6\n"
        ".irp bits, 16, 8, 4, 2, 1\n"
        "lsrs r3, r1, #32 - \\bits; bne 2f; lsls r1, r1, #\\bits; adds r2, #2 * \\bits; 2:\n"
        ".endr\n"
        "ldrh r3, [r2]; adds r3, #1; strh r3, [r2]; bx lr\n"
        ".ltorg; .size itmtop_monitor_take, . - itmtop_monitor_take\n"
        ITMTOP_END_CODE_);
    __asm__ volatile(ITMTOP_CODE_("itmtop_monitor_tick")
        /* For a SysTick that is the clock, but whose handler cannot be called: it only counts the tick. */
        "ldr r0, =itmtop_monitor_state; ldr r1, [r0, #.Litm_base]; ldr r2, [r0, #.Litm_period]\n"
        "adds r1, r1, r2; str r1, [r0, #.Litm_base]; str r1, [r0, #.Litm_now]\n"
        "ldr r0, [r0, #.Litm_handlers]; ldr r0, [r0, #4 * 15]; bx r0\n"
        ".size itmtop_monitor_tick, . - itmtop_monitor_tick\n" ITMTOP_LABEL_("itmtop_monitor_fault")
        /* Saves a fault as probe/monitor/fault_hook.h describes, and jumps to its handler. It uses no stack. */
        "ldr r0, =itmtop_fault_record; movs r1, #0; mov r2, lr; stm r0!, {r1, r2}; mrs r1, ipsr; subs r3, r0, #1\n"
        "strb r1, [r3]; mov r1, sp; lsls r2, r2, #29; bpl 1f; mrs r1, psp\n"
        "1: ldr r3, =itmtop_fault_settings; ldr r2, [r3, #16]; ldr r2, [r2]; stm r0!, {r1, r2}\n"
#if ITMTOP_ENABLED
        /* FAULTMASK turns the MPU off. After STKERR there is no memory at the stack pointer. */
        "cpsid f; ldr r2, =0xE000ED28; ldrd r12, r2, [r2, #12]; strd r12, r2, [r0, #8]; ldr r2, =0xE000ED28\n"
        "ldm r2, {r2, r12}; strd r2, r12, [r0], #16; lsls r2, r2, #19; bmi 4f\n"
#else
        "adds r0, #16\n"
#endif
        "ldm r3, {r2, r3}; subs r2, r1, r2; subs r3, r3, r2; bls 4f\n"
        "lsrs r3, r3, #2; cmp r3, #248; bls 1f; movs r3, #248\n"
        "1: lsls r3, r3, #2; adds r3, #32; adds r3, r3, r1; mov r12, r3\n"
        ".rept 4; ldm r1!, {r2, r3}; stm r0!, {r2, r3}; .endr\n"
        "2: cmp r1, r12; bhs 4f; ldm r1!, {r2}; lsrs r3, r2, #1; bcc 2b\n"
        "ldr r3, =itmtop_fault_settings; ldr r3, [r3, #8]; subs r2, r2, r3\n"
        "ldr r3, =itmtop_fault_settings; ldr r3, [r3, #12]; cmp r2, r3; bhs 2b\n"
        "lsls r2, r2, #8; lsrs r3, r1, #2; uxtb r3, r3; orrs r2, r2, r3; stm r0!, {r2}\n"
        "ldr r3, =itmtop_fault_record + 104; cmp r0, r3; bne 2b; b 5f\n"
        "4: movs r2, #0; str r2, [r0]\n"
        "5: ldr r3, =itmtop_fault_settings; ldr r2, [r3, #20]; adds r2, #1; str r2, [r3, #20]\n"
        "ldr r0, =itmtop_fault_record; str r2, [r0]\n"
#if ITMTOP_ENABLED
        "cpsie f\n"
#endif
        "ldr r0, =itmtop_monitor_state; ldr r0, [r0, #.Litm_handlers]; mrs r1, ipsr; lsls r1, r1, #2\n"
        "ldr r0, [r0, r1]; bx r0\n"
        ".ltorg; .size itmtop_monitor_fault, . - itmtop_monitor_fault\n"
        ITMTOP_END_CODE_);
    __asm__ volatile(ITMTOP_CODE_("itmtop_monitor_stack")
        /* Copies what probe/monitor/sampler.h describes. r7 has the settings, r4 the copy and r6 the stack. */
        "push {r4-r7, lr}; cpsid i; ldr r0, 8f; ldr r0, [r0]; adds r0, #8; stm r0!, {r1-r7}\n"
        "movs r4, r0; mov r5, lr; ldr r7, 8f; bl itmtop_monitor_now; push {r0, r7}\n"
#if ITMTOP_ENABLED
        "ldr r0, [r7, #4]; msr faultmask, r0\n"
#endif
        "add r6, sp, #28; lsls r0, r5, #29; bpl 1f; mrs r6, psp\n"
        "1: ldr r0, [r7, #8]; ldr r0, [r0]; ldr r1, =0xE000ED94; ldr r1, [r1]; stm r4!, {r0, r1, r5, r6}\n"
        "ldr r0, [r7, #12]; tst r0, r1; bne 4f\n"
        ".rept 2; ldm r6!, {r0-r3}; stm r4!, {r0-r3}; .endr; lsls r5, r5, #27; bmi 1f; adds r6, #72\n"
        /* Outside known RAM, or near its end, the copy stays within the page of 1 KiB. */
        "1: adds r7, #16; ldm r7!, {r0-r2}; adds r2, r2, r6; subs r0, r6, r0; cmp r0, r1; blo 2f\n"
        "subs r0, r6, #1; lsrs r0, r0, #10; adds r0, #1; lsls r0, r0, #10; cmp r0, r2; bhs 2f; movs r2, r0\n"
        "1: subs r0, #48; cmp r0, r6; bhi 1b; movs r6, r0\n"
        "2: mov r12, r2\n"
        "3: .rept 2; ldm r6!, {r0-r3, r5, r7}; stm r4!, {r0-r3, r5, r7}; .endr; cmp r6, r12; bne 3b\n"
        /* Its time is kept out of a handler's, as that of a wrapped run is. r3 is the state again. */
        "4: bl itmtop_monitor_now; pop {r1, r7}; ldr r4, [r7]; adds r7, #28; ldm r7!, {r2, r5, r6}; str r6, [r5]\n"
        "subs r1, r0, r1; adds r1, r1, r2; adds r3, #.Litm_own; ldm r3!, {r0, r2}; adds r0, r0, r1\n"
        "adds r2, r2, r1; subs r3, #8; stm r3!, {r0, r2}; ldr r0, [r4]; adds r0, #1; stm r4!, {r0, r1}\n"
        "cpsie i; pop {r4-r7, pc}\n"
        ".balign 4; 8: .word itmtop_monitor_state - 44\n"
        ".ltorg; .size itmtop_monitor_stack, . - itmtop_monitor_stack\n"
        ITMTOP_END_CODE_);
    __asm__ volatile(ITMTOP_CODE_("itmtop_monitor_any")
        /* For any core and clock. r4 is the time of entry, and r5 and r6 are `own` and `taken` then. */
        "push {r3-r7, lr}; ldr r7, =itmtop_monitor_state; cpsid i\n"
        /* SysTick counts its tick, with no branch, so that every run costs the same. */
        "mrs r0, ipsr; subs r0, #15; subs r0, #1; sbcs r0, r0, r0; ldr r1, [r7, #.Litm_period]; ands r0, r0, r1\n"
        "ldr r1, [r7, #.Litm_base]; adds r1, r1, r0; str r1, [r7, #.Litm_base]\n"
        "bl itmtop_monitor_now; movs r4, r0; ldr r5, [r7, #.Litm_own]; ldr r6, [r7, #.Litm_taken]; cpsie i\n"
        "mrs r0, ipsr; lsls r0, r0, #2; ldr r1, [r7, #.Litm_handlers]; ldr r1, [r1, r0]; blx r1\n"
        "mrs r0, primask; str r0, [sp]; cpsid i; bl itmtop_monitor_now\n"
        "ldr r1, [r7, #.Litm_own]; ldr r2, [r7, #.Litm_taken]; ldr r3, [sp]; msr primask, r3\n"
        /* r0 is self time and r5 wall time, each plus 16, so that a slow clock's rounding stays above 1. */
        "subs r0, r0, r4; adds r0, #16; adds r5, r5, r0; subs r5, r5, r1; adds r0, r0, r6; subs r0, r0, r2\n"
        "subs r6, r6, r4; str r6, [sp]\n"
        "mrs r2, ipsr; adds r2, #.Litm_map; ldrb r2, [r7, r2]; cmp r2, #0; bne 2f\n"
        "bl .Litm_give_row; cmp r2, #0; beq 7f\n"
        "2: lsls r2, r2, #6; adds r2, r2, r7; adds r2, #.Litm_map\n"
        "ldr r6, [r7, #.Litm_setting]; uxtb r6, r6; adds r6, r6, r2\n"
        "ldr r1, [r6, #4]; cmp r0, r1; bls 4f; cmp r1, #1; bhi 3f; bl .Litm_open\n"
        "push {r0, r2, r4, r5}; mrs r4, primask; cpsid i; bl itmtop_monitor_now; movs r5, r0\n"
        "bl itmtop_monitor_now; msr primask, r4; subs r0, r0, r5; str r0, [r7, #.Litm_pace]; pop {r0, r2, r4, r5}\n"
        "3: str r0, [r6, #4]; str r4, [r6, #44]; str r5, [r6, #48]\n"
        "4: ldr r1, [r6, #16]; subs r1, r4, r1; str r4, [r6, #16]\n"
        "ldr r3, [r6, #8]; cmp r1, r3; bhs 1f; str r1, [r6, #8]\n"
        "1: ldr r3, [r6, #12]; cmp r1, r3; bls 1f; str r1, [r6, #12]\n"
        /* The longest period ends in the latest entry, so the bank keeps the address in the exception frame.
         * LR is no EXC_RETURN if another handler has called this routine, and PSP may then be anything. */
        "ldr r1, [sp, #20]; add r3, sp, #24; lsls r4, r1, #29; ands r1, r1, r4; bpl 2f; mrs r3, psp\n"
        "2: ldr r3, [r3, #24]; subs r1, r6, r2; movs r4, #4; ands r1, r1, r4; adds r1, r1, r2; str r3, [r1, #80]\n"
        "1: ldr r3, [r6, #20]; adds r3, #1; str r3, [r6, #20]; ldr r3, [r6, #24]; adds r3, r3, r0; str r3, [r6, #24]\n"
        "subs r1, r5, r0; bgt 5f; ldr r3, [r6]; cmp r0, r3; bhs 6f; str r0, [r6]; b 6f\n"
        "5: ldr r3, [r6, #28]; adds r3, r3, r1; str r3, [r6, #28]\n"
        "ldr r3, [r6, #32]; cmp r0, r3; bhs 1f; str r0, [r6, #32]\n"
        "1: ldr r3, [r6, #36]; cmp r5, r3; bhs 1f; str r5, [r6, #36]\n"
        "1: ldr r3, [r6, #40]; cmp r5, r3; bls 1f; str r5, [r6, #40]\n"
        "1: movs r4, r2; movs r1, r5; adds r2, #48; movs r6, #1; lsls r6, r6, #16; bl .Litm_count; movs r2, r4\n"
        "6: movs r1, r0; movs r6, #1; lsls r6, r6, #8; bl .Litm_count\n"
        /* EXC_RETURN tells whether a handler was preempted. Only then must this run be kept out of its time. */
        "7: ldr r1, [sp, #20]; lsls r1, r1, #28; bmi 1f\n"
        "movs r4, r0; mrs r5, primask; cpsid i; bl itmtop_monitor_now\n"
        "ldr r1, [sp]; adds r0, r0, r1; ldr r1, [r7, #.Litm_setting]; lsrs r1, r1, #16; adds r0, r0, r1\n"
        "ldr r1, [r7, #.Litm_taken]; str r0, [r7, #.Litm_taken]; subs r0, r0, r1; subs r0, r0, r4\n"
        "ldr r1, [r7, #.Litm_bias]; adds r0, r0, r1; ldr r1, [r7, #.Litm_own]; adds r0, r0, r1\n"
        "str r0, [r7, #.Litm_own]; msr primask, r5\n"
        "1: pop {r3-r7, pc}\n"
        ".ltorg; .size itmtop_monitor_any, . - itmtop_monitor_any\n"
        ITMTOP_END_CODE_);
    __asm__ volatile(ITMTOP_CODE_("itmtop_monitor_span")
        /* Unprivileged code cannot mask interrupts, and may not be allowed to read the state. */
        "push {r3-r7, lr}; mrs r3, primask; str r3, [sp]; cpsid i; mrs r3, primask; cmp r3, #0; beq 1f\n"
        "ldr r7, =itmtop_monitor_state; ldr r3, [r7, #.Litm_sums_spans]; cmp r3, #1; beq 2f\n"
        "1: movs r0, #0; b 9f\n"
        "2: movs r4, r0; movs r5, r1; lsrs r3, r0, #8; cmp r3, #0xB3; blo 10f\n"
        /* A counter or a ratio. */
        "movs r6, r2; ldr r1, [r6]; subs r4, r3, #3; lsls r4, r4, #31; movs r2, r4; beq 3f; ldr r2, [r6, #8]\n"
        "3: movs r0, r5; movs r3, #.Litm_counters; bl .Litm_find; beq 7f; bl .Litm_turn\n"
        "ldr r1, [r6, #4]; ldr r2, [r0, #12]; adds r2, r2, r1; str r2, [r0, #12]; cmp r4, #0; beq 8f\n"
        "ldr r1, [r6, #12]; ldr r2, [r0, #16]; adds r2, r2, r1; str r2, [r0, #16]; b 8f\n"
        "7: ldr r0, [r7, #.Litm_lost_spans]; adds r0, #1; str r0, [r7, #.Litm_lost_spans]\n"
        "8: movs r0, #1\n"
        "9: ldr r3, [sp]; msr primask, r3; pop {r3-r7, pc}\n"
        /* A beginning or an end, at time r6. The slot for all units, in r12, follows the open operations. */
        "10: bl itmtop_monitor_now; movs r6, r0; ldr r0, [r7, #.Litm_operations]; cmp r0, #0; bne 1f\n"
        "movs r0, #2; bl itmtop_monitor_take; str r0, [r7, #.Litm_operations]; cmp r0, #0; beq 7b\n"
        "1: adds r0, #64; mov r12, r0\n"
        "movs r0, r5; movs r1, #0; movs r2, #0; movs r3, #.Litm_units; bl .Litm_find; beq 7b\n"
        "movs r5, r0; adds r3, r0, #1; lsls r3, r3, #8; uxtb r0, r4; adds r3, r3, r0\n"
        "ldr r1, [r7, #.Litm_operations]; movs r2, #0\n"
        "2: ldr r0, [r1]; cmp r0, r3; beq 4f; cmp r0, #0; bne 3f; movs r2, r1\n"
        "3: adds r1, #8; cmp r1, r12; bne 2b\n"
        "lsrs r0, r4, #9; bcc 7b; movs r4, r2; beq 7b; str r3, [r4]; movs r1, #1; b 5f\n"
        "4: lsrs r0, r4, #9; movs r4, r1; bcc 6f\n"
        "ldr r0, [r7, #.Litm_lost_spans]; adds r0, #1; str r0, [r7, #.Litm_lost_spans]; movs r1, #0\n"
        /* A beginning reads the clock again, last of all, so that this work is no part of the operation. */
        "5: movs r0, r5; lsls r5, r1, #8; bl .Litm_settle; ldr r2, [r0, #4]; adds r2, #1; str r2, [r0, #4]\n"
        "push {r1}; mov r0, r12; bl .Litm_settle; movs r5, r1; pop {r6}\n"
        "bl itmtop_monitor_now; str r0, [r4, #4]; str r0, [r5]; str r0, [r6]; b 8b\n"
        "6: movs r0, #0; str r0, [r4]; ldr r1, [r4, #4]; subs r1, r6, r1; push {r1}\n"
        "movs r0, r5; ldr r5, =-256; bl .Litm_settle; pop {r1}\n"
        "ldr r2, [r0, #8]; adds r2, #1; str r2, [r0, #8]; ldr r2, [r0, #12]; adds r2, r2, r1; str r2, [r0, #12]\n"
        "ldr r2, [r0, #24]; cmp r1, r2; bls 1f; str r1, [r0, #24]\n"
        "1: mov r0, r12; bl .Litm_settle; b 8b\n"
        ITMTOP_NEXT_CODE_("itmtop_monitor_span", "itmtop_monitor_slots")
        /* Adds busy time up to r6, and r5 to the tag. r1 is then where the time of a beginning belongs. */
        ".Litm_settle: push {lr}; bl .Litm_turn; ldr r2, [r0]; adds r3, r2, r5; str r3, [r0]\n"
        "ldr r3, [r0, #20]; str r6, [r0, #20]; movs r1, #20; adds r1, r1, r0; lsrs r2, r2, #8; lsls r2, r2, #24; beq 1f\n"
        "subs r3, r6, r3; ldr r2, [r0, #16]; adds r2, r2, r3; str r2, [r0, #16]; adds r1, r4, #4\n"
        "1: pop {pc}\n"
        /* From slot r0 to its open bank, with the sums so far. */
        ".Litm_turn: push {r4, lr}; ldr r4, [r7, #.Litm_setting]; lsrs r4, r4, #8; uxtb r4, r4\n"
        "adds r0, #8; movs r1, r0; adds r1, #28; lsrs r2, r4, #1; bcc 1f; movs r0, r1; subs r1, #28\n"
        "1: ldr r2, [r0]; ldr r3, [r1]; cmp r2, r3; bpl 3f; movs r3, #20\n"
        "2: ldr r2, [r1, r3]; str r2, [r0, r3]; subs r3, #4; bpl 2b\n"
        "3: uxtb r3, r2; cmp r3, r4; beq 4f\n"
        "lsrs r2, r2, #8; adds r2, #255; adds r2, #1; lsls r2, r2, #8; orrs r2, r2, r4; str r2, [r0]\n"
        "movs r2, #1; str r2, [r0, #24]\n"
        "4: pop {r4, pc}\n"
        /* The slot in list r3 with the unit r0 and the names r1 and r2. It is new if need be, or 0. */
        ".Litm_find: push {r0-r4, lr}; ldr r4, [r7, r3]\n"
        "1: cmp r4, #0; beq 3f; ldr r0, [sp]; ldr r1, [r4, #4]; bl .Litm_compare; bne 2f\n"
        "ldr r0, [sp, #4]; cmp r0, #0; beq 4f; ldr r1, [r4, #12]; bl .Litm_compare; bne 2f\n"
        "ldr r0, [sp, #8]; ldr r1, [r4, #16]; bl .Litm_compare; beq 4f\n"
        "2: ldr r4, [r4]; b 1b\n"
        "3: movs r0, #1; bl itmtop_monitor_take; movs r4, r0; beq 4f; ldr r0, [sp]; str r0, [r4, #4]\n"
        "ldr r0, [sp, #4]; str r0, [r4, #12]; str r0, [r4, #40]; ldr r0, [sp, #8]; str r0, [r4, #16]; str r0, [r4, #44]\n"
        "ldr r3, [sp, #12]; ldr r0, [r7, r3]; str r0, [r4]; str r4, [r7, r3]\n"
        "4: movs r0, r4; add sp, #16; pop {r4, pc}\n"
        /* By their text, since one literal may have several addresses. */
        ".Litm_compare: cmp r0, r1; beq 1f; cmp r0, #1; blo 1f; cmp r1, #1; blo 1f\n"
        "ldrb r2, [r0]; ldrb r3, [r1]; adds r0, #1; adds r1, #1; cmp r2, r3; bne 1f; cmp r2, #0; bne .Litm_compare\n"
        "1: bx lr\n"
        ".ltorg; .size itmtop_monitor_slots, . - itmtop_monitor_slots\n"
        ITMTOP_END_CODE_);
#if ITMTOP_ENABLED
    __asm__ volatile(ITMTOP_CODE_("itmtop_monitor_fast")
        /* For CYCCNT. r3's upper half is this run's cost in cycles, to which each rarer path adds its own. */
        "ldr r1, =itmtop_monitor_state + .Litm_handlers; mrs r0, ipsr; push {r4-r6, lr}\n"
        "cpsid i; ldm r1, {r2, r5, r6, r12}; ldr r4, [r12]; cpsie i; ldr r2, [r2, r0, lsl #2]; blx r2\n"
        "ldr r1, =itmtop_monitor_state + .Litm_map; ldrd r2, r3, [r1, #4]; ldr r0, [r2]\n"
        "ldr r12, [r1]; cmp r12, r6; bne 50f; subs r0, r0, r4\n"
        "mrs r2, ipsr; ldrb r2, [r1, r2]; cbz r2, 20f\n"
        "1: add r2, r1, r2, lsl #6; uxtb r12, r3; add r12, r2\n"
        "ldm r12!, {r5, r6}; cmp r0, r6; bhi 21f\n"
        "2: cmp r0, r5; blo 23f\n"
        "3: ldm r12!, {r5, r6, lr}; sub lr, r4, lr; cmp lr, r5; blo 24f\n"
        "4: cmp lr, r6; bhi 25f\n"
        "5: ldm r12!, {r5, r6}; adds r5, #1; add r6, r0; stmdb r12, {r4, r5, r6}\n"
        "usat r5, #16, r0; muls r5, r5, r5; clz r5, r5\n"
        "ldrh r6, [r2, r5, lsl #1]; adds r6, #1; strh r6, [r2, r5, lsl #1]\n"
        "6: ldr r5, [sp, #12]; lsls r5, r5, #28; it mi; popmi {r4-r6, pc}\n"
        "mrs r2, primask; cpsid i; ldrd r5, r6, [r1, #-4]; add r5, r5, r3, lsr #16; adds r5, #15\n"
        "add r6, r6, r3, lsr #16; add r6, r0; strd r5, r6, [r1, #-4]; msr primask, r2; pop {r4-r6, pc}\n"
        "20: bl .Litm_give_row; add r3, r3, #75 << 16; cmp r2, #0; bne 1b; sub r3, r3, #41 << 16; b 6b\n"
        /* A new extreme. The first run in a bank also times the code so far, for the cost on this core. */
        "21: cmp r6, #1; bhi 22f\n"
        "ldr r5, [r1, #4]; ldr r5, [r5]; subs r5, r5, r4; subs r5, r5, r0; str r5, [r1, #.Litm_pace - .Litm_map]\n"
        "sub r6, r12, #8; bl .Litm_open; mvn r5, #0; add r3, r3, #54 << 16\n"
        "22: str r0, [r12, #-4]; strd r4, r0, [r12, #36]; add r3, r3, #15 << 16; b 2b\n"
        "23: str r0, [r12, #-8]; add r3, r3, #8 << 16; b 3b\n"
        "24: str lr, [r12, #-12]; add r3, r3, #8 << 16; b 4b\n"
        "25: str lr, [r12, #-8]; ldr r5, [sp, #12]; ands r5, r5, r5, lsl #29\n"
        "ite mi; mrsmi r5, psp; addpl r5, sp, #16\n"
        "ldr r5, [r5, #24]; and r6, r3, #4; add r6, r2; str r5, [r6, #80]; add r3, r3, #20 << 16; b 5b\n"
        /* The run was preempted, so it has a wall time of its own, in r5. */
        "50: mrs r0, primask; cpsid i; ldrd r12, lr, [r1, #-4]; ldr r2, [r2]; msr primask, r0\n"
        "subs r2, r2, r4; subs r2, #13; add r5, r2; sub r5, r5, r12; adds r0, r2, r6; sub r0, r0, lr\n"
        "mrs r2, ipsr; ldrb r2, [r1, r2]; cbz r2, 60f\n"
        "51: add r2, r1, r2, lsl #6; uxtb r12, r3; add r12, r2; add r12, r12, #8\n"
        "ldr r6, [r12, #-4]; cmp r0, r6; bhi 61f\n"
        "52: ldrd r6, lr, [r12, #20]; add r6, r5; subs r6, r6, r0; str r6, [r12, #20]; cmp r0, lr; blo 63f\n"
        "53: ldrd r6, lr, [r12, #28]; cmp r5, r6; blo 64f\n"
        "54: cmp r5, lr; bhi 65f\n"
        "55: usat r5, #16, r5; muls r5, r5, r5; orr r5, r5, #65536; clz r5, r5; add r5, r2, r5, lsl #1\n"
        "ldrh r6, [r5, #48]; adds r6, #1; strh r6, [r5, #48]; add r3, r3, #43 << 16; b 3b\n"
        "60: bl .Litm_give_row; add r3, r3, #75 << 16; cmp r2, #0; bne 51b; sub r3, r3, #26 << 16; b 6b\n"
        "61: cmp r6, #1; bhi 62f; sub r6, r12, #8; bl .Litm_open; add r3, r3, #45 << 16\n"
        "62: str r0, [r12, #-4]; strd r4, r5, [r12, #36]; add r3, r3, #15 << 16; b 52b\n"
        "63: str r0, [r12, #24]; add r3, r3, #8 << 16; b 53b\n"
        "64: str r5, [r12, #28]; add r3, r3, #8 << 16; b 54b\n"
        "65: str r5, [r12, #32]; add r3, r3, #8 << 16; b 55b\n"
        ".ltorg; .size itmtop_monitor_fast, . - itmtop_monitor_fast\n"
        ITMTOP_END_CODE_);
#endif
    /* clang-format on */
    __asm__ volatile("" : : "r"(itmtop_monitor_span)); /* so that --gc-sections keeps the routines */
    volatile uint32_t *const state = itmtop_monitor_state;
    state[1] = ITMTOP_MONITOR_TIMER;
    state[0] = 0x334E4F4DU; /* the layout's version; it also shows that start-up has cleared the RAM */
}

#else
#define ITMTOP_SUMS_SPAN_(head, unit, words) 0

ITMTOP_INLINE_ void itmtop_monitor(void)
{
}
#endif

/* Spans. Names are string literals, and only their addresses are sent. */

/* With no words after the unit, the cycle counter follows instead. */
ITMTOP_FUNCTION_ void itmtop_span_send_(uint32_t head, const char *unit, const uint32_t *words,
                                        uint32_t count)
{
    uint32_t mask;
    ITMTOP_ANNOUNCE_("span", ITMTOP_SPAN_PORT);
    if (!itmtop_begin_record_(ITMTOP_SPAN_PORT, &mask))
        return;
    if (itmtop_await_(ITMTOP_SPAN_PORT)) {
        const uint32_t now = ITMTOP_CYCCNT_;
        ITMTOP_PORT_(uint16_t, ITMTOP_SPAN_PORT) = ITMTOP_AS_(uint16_t, head);
        int going = itmtop_send_(ITMTOP_SPAN_PORT, ITMTOP_WORD_(unit));
        for (uint32_t i = 0; going && i < (count ? count : 1); i++)
            going = itmtop_send_(ITMTOP_SPAN_PORT, count ? words[i] : now);
    }
    ITMTOP_UNMASK_(mask);
}

ITMTOP_INLINE_ void itmtop_span_record_(uint32_t head, const char *unit, const uint32_t *words,
                                        uint32_t count)
{
    if (__builtin_expect(!ITMTOP_SUMS_SPAN_(head, unit, words), 1))
        itmtop_span_send_(head, unit, words, count);
}

/* Operations of one unit that overlap each need their own `id`. */
ITMTOP_INLINE_ void itmtop_span_begin_id(const char *unit, uint8_t id)
{
    itmtop_span_record_(0xB100U | id, unit, ITMTOP_NULL_, 0);
}

ITMTOP_INLINE_ void itmtop_span_end_id(const char *unit, uint8_t id)
{
    itmtop_span_record_(0xB200U | id, unit, ITMTOP_NULL_, 0);
}

ITMTOP_INLINE_ void itmtop_span_begin(const char *unit)
{
    itmtop_span_begin_id(unit, 0);
}

ITMTOP_INLINE_ void itmtop_span_end(const char *unit)
{
    itmtop_span_end_id(unit, 0);
}

/* Adds to one of the unit's totals. */
ITMTOP_INLINE_ void itmtop_span_count(const char *unit, const char *name, uint32_t amount)
{
    const uint32_t words[] = {ITMTOP_WORD_(name), amount};
    itmtop_span_record_(0xB300U, unit, words, 2);
}

/* Adds to two totals that are shown as a ratio: so many "hits" of so many "accesses". */
ITMTOP_INLINE_ void itmtop_span_ratio(const char *unit, const char *name, uint32_t amount,
                                      const char *whole_name, uint32_t whole)
{
    const uint32_t words[] = {ITMTOP_WORD_(name), amount, ITMTOP_WORD_(whole_name), whole};
    itmtop_span_record_(0xB400U, unit, words, 4);
}

/*
 * Set-up, for a board with only a UART adapter on its SWO pin. Turn on the pin first, as the chip's maker
 * says. `sample_period` is in cycles, and is rounded up to one that the DWT can make; 0 is for no PC samples.
 */
ITMTOP_FUNCTION_ void itmtop_setup(uint32_t trace_clock_hz, uint32_t baud, uint32_t sample_period)
{
    if (!ITMTOP_ENABLED || !baud)
        return;
    const uint32_t divisor = trace_clock_hz / baud + (trace_clock_hz % baud > baud / 2);
    const uint32_t step = sample_period > 1024 ? 1024 : 64, steps = (sample_period - 1) / step;
    const uint32_t period_bits = (steps < 15 ? steps : 15) << 1 | (step == 1024 ? 1U << 9 : 0);
    ITMTOP_DEMCR_ = ITMTOP_DEMCR_ | ITMTOP_TRCENA_;
    ITMTOP_ITM_LOCK_ = ITMTOP_UNLOCK_;
    ITMTOP_DWT_LOCK_ = ITMTOP_UNLOCK_;
    ITMTOP_REGISTER_(0xE0040010U) = divisor ? divisor - 1 : 0; /* TPIU_ACPR */
    ITMTOP_REGISTER_(0xE00400F0U) = 2;                         /* TPIU_SPPR: as a UART sends */
    ITMTOP_REGISTER_(0xE0040304U) = 0x100;                     /* TPIU_FFCR: no frames */
    ITMTOP_TCR_ = 1U << 16 | 0xF; /* bus id 1; the DWT's packets, syncs, timestamps, and the ITM */
    ITMTOP_TER_ =
        1U << ITMTOP_CONSOLE_PORT | 1U << ITMTOP_TASK_PORT | 1U << ITMTOP_SPAN_PORT | 1U << ITMTOP_CALL_PORT;
    /* The period may change only while sampling is off. Then exception trace, syncs and the counter. */
    ITMTOP_DWT_CTRL_ = ITMTOP_DWT_CTRL_ & 1;
    ITMTOP_DWT_CTRL_ = period_bits | 1U << 16 | 1U << 10 | 1;
    if (sample_period)
        ITMTOP_DWT_CTRL_ = ITMTOP_DWT_CTRL_ | 1U << 12;
}

/* For -finstrument-functions: define ITMTOP_CALL_HOOKS before this header in one file. */
#ifdef ITMTOP_CALL_HOOKS

ITMTOP_INLINE_ void itmtop_call_record_(uint32_t kind, const void *function)
{
    uint32_t mask;
    ITMTOP_ANNOUNCE_("call", ITMTOP_CALL_PORT);
    if (!itmtop_begin_record_(ITMTOP_CALL_PORT, &mask))
        return;
    if (itmtop_await_(ITMTOP_CALL_PORT)) {
        ITMTOP_PORT_(uint32_t, ITMTOP_CALL_PORT) = kind | (ITMTOP_CYCCNT_ & 0x0FFFFFFFU);
        itmtop_send_(ITMTOP_CALL_PORT, ITMTOP_WORD_(function) & ~1U);
    }
    ITMTOP_UNMASK_(mask);
}

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-definitions-in-headers) */
__attribute__((no_instrument_function, noinline, used)) void __cyg_profile_func_enter(void *function,
                                                                                      void *caller);
__attribute__((no_instrument_function, noinline, used)) void __cyg_profile_func_exit(void *function,
                                                                                     void *caller);

void __cyg_profile_func_enter(void *function, void *caller)
{
    (void)caller;
    itmtop_call_record_(0xA0000000U, function);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    (void)caller;
    itmtop_call_record_(0xB0000000U, function);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-definitions-in-headers) */

#ifdef __cplusplus
}
#endif
#endif

#endif

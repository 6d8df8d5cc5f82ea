/* The registers that a kernel saves when it switches a task out, and the backtrace that follows from them. */
#ifndef ITMTOP_SRC_KERNEL_SAVED_CONTEXT_H
#define ITMTOP_SRC_KERNEL_SAVED_CONTEXT_H

#include "src/elf/unwind.h"
#include "src/kernel/kernel_image.h"

#define NOT_SAVED 0xff
#define CALLEE_SAVED_COUNT 8
#define EXC_RETURN_WITH_FPU 0xffffffedU

/* Where s16 to s31 lie, if EXC_RETURN says that they were saved. */
enum fpu_place {
    FPU_ELSEWHERE,
    FPU_BEFORE_FRAME,
};

/*
 * Places are in words from the saved pointer, as they are with no such FPU registers. Without r4 to r11, a
 * backtrace may end at a function whose frame has no fixed size.
 */
struct context_layout {
    uint8_t r4, exc_return; /* either may be NOT_SAVED; r5 to r11 follow r4 */
    uint8_t frame;          /* the core's own frame; or with `is_call`, a return address */
    enum fpu_place fpu;
    bool is_call;
    bool starts_with_sp; /* the first word is the stack pointer from before the exception */
};

struct saved_context {
    uint32_t pointer; /* 0 if there is none */
    /* Ports and versions differ, so the first counts that leads to an instruction in thread mode. */
    const struct context_layout *layouts;
    size_t layout_count;
    /* For what is saved in the control block. */
    uint32_t exc_return; /* only its low byte counts; 0 for a frame with no FPU registers */
    bool has_registers;
    uint32_t registers[CALLEE_SAVED_COUNT];
};

/* Sets the reading's backtrace and `register_sum`, if the context is a true one. It reads only that stack. */
void saved_context_unwind(const struct saved_context *context, struct unwinder *unwinder,
                          struct kernel_view view, struct task_reading *reading);

#endif

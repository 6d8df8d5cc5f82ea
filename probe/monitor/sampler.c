#include "probe/monitor/sampler.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/monitor/fault_hook.h"

#include <string.h>

#define COPY_STEP 48U     /* bytes in a turn of the routine's loop */
#define RAM_GRAIN 1024U   /* no RAM ends within such a page */
#define UNTIMED_CYCLES 79 /* of the routine, before its first reading of the clock and after its last */
#define EXC_RETURN_NO_FPU (1U << 4)
#define FPU_FRAME_BYTES 72U
#define VECTOR_CHECKS 8 /* one in so many checks reads a vector in a table that is not the firmware's */
#define WRITES_IN_A_STEP 3
#define MPU_ENABLE 1U
#define MPU_IN_FAULTS 2U /* HFNMIENA */

_Static_assert(sizeof(struct stack_copy) + MOST_COPIED_BYTES <= MOST_SAMPLER_BLOCKS * MONITOR_BLOCK &&
                   sizeof(struct sampler_settings) == 44,
               "as in firmware/itmtop.h");

static const char mpu_forbids[] = "the MPU is on, and may guard what lies above a stack. If privileged code "
                                  "may read all RAM, give --monitor on.";

static struct target *target_of(const struct sampler *sampler)
{
    return sampler->vectors->target;
}

static void write_bit(struct sampler *sampler, uint32_t bank)
{
    struct bus *bus = &target_of(sampler)->bus;
    struct memory_port port = bus->port;
    port.at_random = bank == NVIC_ISPR;
    bus_write_on(bus, port, bank + sampler->settings.icer - NVIC_ICER, sampler->settings.bit);
}

static bool read_bit(const struct sampler *sampler, uint32_t bank)
{
    return bus_read(&target_of(sampler)->bus, bank + sampler->settings.icer - NVIC_ICER) &
           sampler->settings.bit;
}

/* FAULTMASK turns the MPU off, but a Cortex-M7 would then cache and prefetch what it must not. Armv8-M's MPU
 * cannot hide memory from privileged reads. */
static void allow_for_mpu(const struct target *target, struct sampler_settings *settings)
{
    const bool is_armv8m =
        target->core.architecture == ARMV8M_BASELINE || target->core.architecture == ARMV8M_MAINLINE;
    settings->faultmask = is_armv7m(target->core.architecture) && target->core.part != PART_CORTEX_M7;
    if (!is_armv8m && target->options.monitor != MONITOR_ON)
        settings->mpu_veto = settings->faultmask ? MPU_IN_FAULTS : MPU_ENABLE;
}

/* The blocks that the monitor does not hand out. */
static uint32_t find_first_block(const struct vectors *vectors, const struct monitor_state *state)
{
    const uint32_t blocks = monitor_blocks(vectors->target->info->monitor.size);
    if (state->room)
        return state->room >> 16 ? state->room >> 24 : state->room >> 8;
    return MAX_OF(vectors_end_block(vectors), blocks - MIN_OF(blocks, MOST_SAMPLER_BLOCKS));
}

static void plan(struct sampler *sampler, const struct monitor_counter *counter)
{
    struct target *target = target_of(sampler);
    struct bus *bus = &target->bus;
    const struct firmware_info *info = target->info;
    const uint32_t address = info->monitor.state, blocks = monitor_blocks(info->monitor.size);
    struct monitor_state state = {0};
    if (!monitor_read(bus, address, &state, sizeof state, false) || state.magic != MONITOR_MAGIC)
        return;
    const uint32_t first = find_first_block(sampler->vectors, &state);
    if (first + LEAST_SAMPLER_BLOCKS > blocks) {
        sampler->obstacle = "the monitor's RAM is full. Raise ITMTOP_MONITOR_BYTES.";
        return;
    }
    /* Reading SysTick twice takes as long as two turns of the loop. */
    const uint32_t room = (blocks - first) * MONITOR_BLOCK - (uint32_t)sizeof(struct stack_copy),
                   most = MOST_COPIED_BYTES - (counter && counter->period ? 2 * COPY_STEP : 0);
    const uint32_t size = MIN_OF(room / COPY_STEP * COPY_STEP, most),
                   ram = fault_hook_ram_end(bus, &info->fault_hook) - info->fault_hook.ram_start;
    sampler->settings = (struct sampler_settings){
        .buffer = address + (uint32_t)MONITOR_BLOCKS_AT + first * MONITOR_BLOCK,
        .task_pointer = info->task_pointer ? info->task_pointer : address,
        .ram_start = info->fault_hook.ram_start,
        .ram_range = ram - MIN_OF(ram, size),
        .size = size,
        .routine = info->monitor.sampler | 1,
        .untimed = counter ? counter_counts_of(
                                 counter, UNTIMED_CYCLES +
                                              (counter->period ? SYSTICK_COSTS.pace - TIMER_COSTS.pace : 0))
                           : 0};
    allow_for_mpu(target, &sampler->settings);
    /* The routine reads the clock, also while nothing needs it. */
    if (!state.clock && !monitor_write(bus, MONITOR_FIELD(address, clock), address, false))
        return;
    sampler->stage = SAMPLER_CHOOSING;
    sampler->wanted = LINE_RESERVED;
    sampler->number = MIN_OF(sampler->vectors->count, MONITOR_EXCEPTIONS);
}

/* A line that the NVIC lacks has no bits of priority. */
static bool is_implemented(struct target *target, struct change priority)
{
    priority.value = priority.mask &= 0x80808080;
    journal_apply(&target->journal, &target->bus, &priority, 1);
    const bool is_kept = !journal_clear_not_kept(&target->bus);
    journal_undo_change(&target->journal, &target->bus, &priority);
    return is_kept;
}

/* Tries the next line down that may be free. */
static void choose_line(struct sampler *sampler)
{
    const struct vectors *vectors = sampler->vectors;
    while (--sampler->number >= EXCEPTION_FIRST_LINE &&
           !vectors_has_free_line(vectors, sampler->number, sampler->wanted))
        continue;
    if (sampler->number < EXCEPTION_FIRST_LINE) {
        if (sampler->wanted == LINE_UNHANDLED)
            sampler->obstacle = "no interrupt is free to be borrowed, since each has a handler.";
        sampler->wanted = LINE_UNHANDLED;
        sampler->number = MIN_OF(vectors->count, MONITOR_EXCEPTIONS);
        return;
    }
    const uint32_t line = sampler->number - EXCEPTION_FIRST_LINE;
    sampler->settings.icer = NVIC_ICER + line / 32 * 4;
    sampler->settings.bit = 1U << line % 32;
    sampler->priority = (struct change){
        "the sampler's priority", CHANGE_FIELD, NVIC_IPR + line / 4 * 4, 0xffU << line % 4 * 8, 0, 0};
    sampler->written = 0;
    if (!read_bit(sampler, NVIC_ISER) && !read_bit(sampler, NVIC_ISPR) &&
        is_implemented(vectors->target, sampler->priority))
        sampler->stage = SAMPLER_WRITING;
}

static void write_settings(struct sampler *sampler)
{
    struct target *target = target_of(sampler);
    uint32_t words[sizeof sampler->settings / 4];
    bool is_fine = true;
    memcpy(words, &sampler->settings, sizeof words);
    if (sampler->written < COUNT_OF(words)) {
        for (unsigned i = 0; i < WRITES_IN_A_STEP && sampler->written < COUNT_OF(words);
             i++, sampler->written++)
            is_fine &= monitor_write(&target->bus,
                                     SAMPLER_SETTINGS(target->info->monitor.state) + 4 * sampler->written,
                                     words[sampler->written], false);
    } else if ((is_fine = bus_try_words(&target->bus, sampler->settings.buffer, &sampler->serial, 1) &&
                          vectors_lend(sampler->vectors, sampler->number))) {
        journal_apply(&target->journal, &target->bus, &sampler->priority, 1);
        sampler->stage = SAMPLER_READY;
        sampler->is_pending = false;
        sampler->usual_bytes = sampler->settings.size;
    }
    if (!is_fine)
        sampler->obstacle = "the firmware has moved or changed its vector table.";
}

void sampler_prepare(struct sampler *sampler, struct vectors *vectors, const struct monitor_counter *counter)
{
    sampler->vectors = vectors;
    if (sampler->stage == SAMPLER_OFF)
        plan(sampler, counter);
    else if (sampler->stage == SAMPLER_CHOOSING)
        choose_line(sampler);
    else if (sampler->stage == SAMPLER_WRITING)
        write_settings(sampler);
}

static void withdraw_request(struct sampler *sampler)
{
    write_bit(sampler, NVIC_ICER);
    write_bit(sampler, NVIC_ICPR);
    sampler->is_pending = false;
}

/* After a reset, other firmware may run that uses the line. Only a pending bit can be left then. */
void sampler_stop(struct sampler *sampler)
{
    if (sampler->stage == SAMPLER_READY) {
        struct target *target = target_of(sampler);
        if (sampler->is_pending && (!read_bit(sampler, NVIC_ISER) ||
                                    vectors_check_loan(sampler->vectors, sampler->number) == LOAN_HOLDS))
            withdraw_request(sampler);
        journal_undo_change(&target->journal, &target->bus, &sampler->priority);
    }
    sampler->stage = SAMPLER_OFF;
    sampler->obstacle = NULL;
}

/* The routine's buffer, which is read only as far as the unwinder goes. */
struct copied_stack {
    struct bus *bus;
    uint32_t at, start, size; /* where the copy is, and what it is of */
    uint32_t fetched, used;   /* bytes */
    struct {
        struct stack_copy head;
        uint32_t words[MOST_COPIED_BYTES / 4];
    } buffer;
};

static bool read_copy(void *context, uint32_t address, uint32_t *words, size_t count)
{
    struct copied_stack *copy = context;
    const uint32_t offset = address - copy->start, end = offset + 4 * (uint32_t)count;
    if (offset % 4 || offset >= copy->size || end > copy->size)
        return false;
    if (end > copy->fetched) {
        if (!bus_try_words(copy->bus, copy->at + copy->fetched, copy->buffer.words + copy->fetched / 4,
                           (copy->size - copy->fetched) / 4))
            return false;
        copy->fetched = copy->size;
    }
    copy->used = MAX_OF(copy->used, end);
    memcpy(words, copy->buffer.words + offset / 4, 4 * count);
    return true;
}

/* As the routine does. Near the end of RAM, or of a page of unknown RAM, the copy ends there. */
static void place_copy(struct copied_stack *copy, const struct sampler_settings *settings, uint32_t sp)
{
    const uint32_t page_end = (sp + RAM_GRAIN - 1) / RAM_GRAIN * RAM_GRAIN;
    copy->start = sp;
    if (sp - settings->ram_start >= settings->ram_range && page_end < sp + settings->size) {
        copy->size = MAX_OF((page_end - sp + COPY_STEP - 1) / COPY_STEP, 1) * COPY_STEP;
        copy->start = page_end - copy->size;
    }
}

static void unwind_copy(struct sampler *sampler, struct copied_stack *copy, struct stack_unwinder *unwinder,
                        struct stack_sample *sample)
{
    const struct firmware_info *info = target_of(sampler)->info;
    const struct stack_copy *head = &copy->buffer.head;
    const uint32_t *frame = head->frame, *live = head->live, xpsr = frame[STACKED_XPSR];
    const uint32_t sp = head->frame_address + (uint32_t)sizeof head->frame +
                        (head->exc_return & EXC_RETURN_NO_FPU ? 0 : FPU_FRAME_BYTES);
    const struct stack_scene scene = {{frame[0], frame[1], frame[2], frame[3], live[3], live[4], live[5],
                                       live[6], [12] = frame[4], sp + (xpsr & XPSR_PADDED ? 4 : 0),
                                       frame[STACKED_LR], frame[STACKED_PC]},
                                      .known = 0xf0ff,
                                      .is_preempted = true,
                                      .memory = {read_copy, copy}};
    place_copy(copy, &sampler->settings, sp);
    *sample = (struct stack_sample){.exception = xpsr & XPSR_EXCEPTION,
                                    .task = info->task_pointer ? head->task : 0};
    info->stacks.unwind(unwinder, &scene, sample);
    sampler->usual_bytes = MAX_OF(copy->used, sampler->usual_bytes - MIN_OF(sampler->usual_bytes, 8));
}

bool sampler_collect(struct sampler *sampler, struct stack_unwinder *unwinder, struct stack_sample *sample)
{
    const struct sampler_settings *settings = &sampler->settings;
    struct copied_stack copy = {&target_of(sampler)->bus,
                                settings->buffer + (uint32_t)sizeof(struct stack_copy),
                                .size = settings->size, .fetched = sampler->usual_bytes};
    const struct stack_copy *head = &copy.buffer.head;
    uint32_t words[sizeof copy.buffer / 4] = {0};
    if (!sampler->is_pending ||
        !bus_try_words(copy.bus, settings->buffer, words, (sizeof *head + copy.fetched) / 4))
        return false;
    memcpy(&copy.buffer, words, sizeof words);
    *sample = (struct stack_sample){.kind = STACK_MASKED};
    if (head->serial == sampler->serial) {
        /* No poll comes between samples in a row, so a brief halt may show only here. */
        bus_read_status(copy.bus);
        /* Firmware may have disabled all interrupts, or cleared them. */
        const bool is_due = read_bit(sampler, NVIC_ISPR) && read_bit(sampler, NVIC_ISER);
        if (!is_due && bus_read(copy.bus, settings->buffer) == sampler->serial) {
            sampler->is_pending = false;
            if (vectors_check_loan(sampler->vectors, sampler->number) == LOAN_HOLDS)
                withdraw_request(sampler);
        }
        return is_due;
    }
    sampler->is_pending = false;
    /* A reset has cleared the RAM. */
    if (head->serial != ++sampler->serial) {
        sampler_stop(sampler);
        return false;
    }
    sampler->counts += head->cost;
    if (head->mpu & settings->mpu_veto) {
        sampler_stop(sampler);
        sampler->obstacle = mpu_forbids;
        return false;
    }
    /* After another handler, with no return between, the registers are no longer those in the frame. */
    if (memcmp(head->live, head->frame + 1, 3 * sizeof *head->live) == 0)
        unwind_copy(sampler, &copy, unwinder, sample);
    return true;
}

/* A reset clears the enable bit. So one that comes after the check makes the last write harmless. */
void sampler_trigger(struct sampler *sampler)
{
    if (sampler->stage != SAMPLER_READY || sampler->is_pending)
        return;
    const struct vectors *vectors = sampler->vectors;
    /* In a table of its own the firmware may set a handler at any time, which must not be enabled for it. */
    enum loan loan = vectors->is_in_place ? vectors_check_loan(vectors, sampler->number) : LOAN_HOLDS;
    if (loan == LOAN_HOLDS) {
        write_bit(sampler, NVIC_ISER);
        loan = vectors->is_in_place || sampler->serial % VECTOR_CHECKS == 0
                   ? vectors_check_loan(vectors, sampler->number)
               : vectors_are_live(vectors) ? LOAN_HOLDS
                                           : LOAN_ENDED;
        if (loan == LOAN_ENDED)
            withdraw_request(sampler);
    }
    if (loan != LOAN_HOLDS) {
        sampler_stop(sampler);
        return;
    }
    write_bit(sampler, NVIC_ISPR);
    sampler->is_pending = true;
}

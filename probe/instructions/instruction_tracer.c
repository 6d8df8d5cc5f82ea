#include "probe/instructions/instruction_tracer.h"

#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/instructions/etm_buffer.h"
#include "probe/instructions/etm_unit.h"
#include "probe/instructions/mtb.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_NS (200 * NS_PER_MS)
#define BURST_NS (100 * NS_PER_MS) /* between two readings of a circular buffer or an MTB */
#define FIFO_NS (4 * NS_PER_MS)
#define ETB_USUAL_BASE 0xe0042000U
#define SHCSR_FIRST_ENABLE 16 /* of MemManage, BusFault and UsageFault */
#define EXCEPTION_SYSTICK 15

enum sink {
    SINK_NONE,
    SINK_CIRCULAR,
    SINK_FIFO,
    SINK_LINK,
    SINK_MTB,
};

struct set_up {
    enum sink sink;
    struct etm_plan plan;
    bool awaits_fault;
    uint64_t link_starts;
};

struct instruction_tracer {
    struct target *target;
    bool has_looked, is_surveyed, are_shown, was_in_fault;
    struct etm_unit unit;
    struct etm_buffer buffer;
    struct mtb mtb;

    struct set_up set_up;    /* in force */
    uint32_t steady_address; /* one that keeps running, for version 3 to start at */
    uint64_t check_due, read_due;
    struct error obstacle; /* as last told */

    bool is_reading, is_joined; /* the second: the next piece goes on from the last */
    uint32_t words_left;
    struct mtb_records records; /* those that are yet to be read */
    size_t size;
    uint8_t bytes[INSTRUCTION_PIECE_LIMIT];
};

struct instruction_tracer *instruction_tracer_new(struct target *target)
{
    struct instruction_tracer *tracer = must_calloc(1, sizeof *tracer);
    tracer->target = target;
    tracer->read_due = UINT64_MAX;
    return tracer;
}

void instruction_tracer_free(struct instruction_tracer *tracer)
{
    free(tracer);
}

static bool is_asked_for(const struct instruction_options *options)
{
    return options->when == INSTRUCTIONS_ON || options->function || options->parallel_width ||
           options->mtb.size;
}

static bool is_wanted(const struct instruction_tracer *tracer)
{
    return tracer->are_shown || is_asked_for(&tracer->target->options.instructions);
}

void instruction_tracer_show(struct instruction_tracer *tracer, bool are_shown)
{
    tracer->are_shown = are_shown;
    tracer->check_due = 0;
}

bool instruction_tracer_has_buffer(const struct instruction_tracer *tracer)
{
    return tracer && (tracer->set_up.sink == SINK_CIRCULAR || tracer->set_up.sink == SINK_FIFO);
}

void instruction_tracer_release(struct instruction_tracer *tracer)
{
    if (!tracer)
        return;
    if (tracer->set_up.sink == SINK_MTB)
        mtb_release(&tracer->mtb, tracer->target);
    else if (tracer->set_up.sink)
        etm_unit_release(&tracer->unit, tracer->target);
    tracer->set_up = (struct set_up){0};
    tracer->is_reading = false;
    tracer->read_due = UINT64_MAX;
    tracer->check_due = 0;
}

/* Unasked, no trace unit is touched unless something points to a buffer. */
static bool is_worth_a_survey(struct instruction_tracer *tracer)
{
    struct target *target = tracer->target;
    const bool is_first = !tracer->has_looked;
    tracer->has_looked = true;
    return is_wanted(tracer) || (target->options.functions.count && target->core.part == PART_CORTEX_M7) ||
           (!target->options.poll && (target->chip->trace_buffer || target->info->mtb_buffer.size ||
                                      (is_first && core_lists(&target->bus, ETB_USUAL_BASE))));
}

void instruction_tracer_survey(struct instruction_tracer *tracer, struct feed *feed)
{
    struct target *target = tracer->target;
    const struct instruction_options *options = &target->options.instructions;
    if (tracer->is_surveyed || options->when == INSTRUCTIONS_OFF || target->options.no_setup ||
        !is_worth_a_survey(tracer) || !target_may_touch_trace_units(target))
        return;
    tracer->unit = etm_unit_find(target);
    if (tracer->unit.version)
        tracer->buffer = etm_buffer_find(target);
    if (!tracer->unit.version || is_asked_for(options))
        tracer->mtb = mtb_find(target);
    tracer->is_surveyed = bus_fine(&target->bus);
    const bool has_buffer = tracer->buffer.base && target->options.via != VIA_SWO;
    target->etm_uses_link = tracer->unit.version && !target->chip->swo_unit &&
                            (options->parallel_width || (options->function && !has_buffer));
    target->etm_times_calls = target->core.architecture == ARMV7M && tracer->unit.counts_cycles &&
                              tracer->buffer.is_tmc && !options->function;
    target->etm_wants_buffer =
        tracer->buffer.base && !target->etm_uses_link &&
        (is_asked_for(options) || (target->etm_times_calls && target->options.functions.count));
    if (options->stalls)
        feed_notice(
            feed, "stalled", true,
            "With --stall the core waits for its instruction trace, so all its times are longer than usual.");
}

/* Choosing. */

static uint32_t handler_of(struct bus *bus, uint32_t table, unsigned exception)
{
    uint32_t address = 0;
    return bus_read_memory(bus, table + 4 * exception, &address, 1) && address & 1 ? address - 1 : 0;
}

/* It stops at HardFault's handler, or at that of the first other fault that is enabled and has its own. */
static void plan_for_faults(struct instruction_tracer *tracer, struct set_up *wanted)
{
    struct target *target = tracer->target;
    struct bus *bus = &target->bus;
    const uint32_t table = bus_read(bus, VTOR), enabled = bus_read(bus, SHCSR) >> SHCSR_FIRST_ENABLE;
    uint32_t *stops = wanted->plan.stops;
    stops[0] = handler_of(bus, table, EXCEPTION_HARD_FAULT);
    for (unsigned i = 0; i < 3 && tracer->unit.version == 4 && !stops[1]; i++) {
        const uint32_t handler = enabled >> i & 1 ? handler_of(bus, table, EXCEPTION_HARD_FAULT + 1 + i) : 0;
        stops[1] = handler == stops[0] ? 0 : handler;
    }
    if (tracer->unit.version == 3 && bus_read(bus, SYST_RVR) & SYST_COUNT)
        tracer->steady_address = handler_of(bus, table, EXCEPTION_SYSTICK);
    if (tracer->unit.version == 3 && !tracer->steady_address)
        tracer->steady_address = bus_read(bus, DWT_PCSR) + 1 > 1 ? bus_read(bus, DWT_PCSR) : 0;
    wanted->plan.start = tracer->steady_address;
    wanted->awaits_fault =
        stops[0] && (tracer->unit.version == 4 || wanted->plan.start) && !target->times_functions;
    if (!wanted->awaits_fault)
        wanted->plan = (struct etm_plan){.stalls = wanted->plan.stalls};
}

static bool plan_for_function(const struct target *target, const char *name, struct etm_plan *plan,
                              struct error *why)
{
    const struct firmware_info *info = target->info;
    struct timing_plan found;
    if (info->is_stale)
        return error_set(why, "%.60s is not traced: the ELF file is not that of the code that runs.", name);
    if (!info->plan_timing(info->firmware, name, plan->counts_cycles ? PLAN_FOR_TIMING : PLAN_FOR_TRACING,
                           &found, why))
        return false;
    if (found.sites[0].traits & (MATCH_IS_CONDITIONAL | MATCH_IS_SHARED | MATCH_RECURSES) &&
        plan->counts_cycles)
        return error_set(
            why,
            "%.60s is not timed: it has a conditional return, calls itself or shares its end with "
            "others, so the ETM would stop too soon. " SPAN_ADVICE,
            found.name, found.name, found.name);
    plan->start = found.sites[0].address;
    for (size_t i = 1, count = 0; i < found.site_count; i++)
        if (found.sites[i].role == MATCH_EXIT)
            plan->stops[count++] = found.sites[i].address;
    return true;
}

static struct address_range mtb_ram(const struct target *target)
{
    const struct address_range named = target->options.instructions.mtb;
    return named.size || !target->code_is_verified ? named : target->info->mtb_buffer;
}

static const char *why_no_source(const struct instruction_tracer *tracer, bool itm_has_buffer)
{
    const struct target *target = tracer->target;
    if (target->options.no_setup || target->options.instructions.when == INSTRUCTIONS_OFF)
        return "--no-setup and --instructions off leave the ETM and the MTB alone.";
    if (tracer->buffer.base && itm_has_buffer)
        return "The chip's trace buffer carries the ITM's trace. Give --instructions on, to use it for "
               "instructions.";
    if (tracer->mtb.base && !target->options.instructions.function)
        return "This core's MTB writes to RAM, and the ELF file reserves none for it. Define an aligned "
               "array "
               "__mtb_buffer__ in the firmware, or name RAM that it never uses with --mtb.";
    if (tracer->unit.version)
        return "This chip has no trace buffer, and SWO cannot carry all instructions. Trace one function "
               "with "
               "--trace-function, or give --parallel with an ORBTrace.";
    return "This core has no ETM that itmtop can follow, as the Cortex-M3, M4, M7 and M33 may have, and no "
           "MTB "
           "that could be used.";
}

/* False, with `why` set, if what is wanted cannot be had. `wanted` is then what can. */
static bool choose(struct instruction_tracer *tracer, const struct instruction_occasion *occasion,
                   struct set_up *wanted, struct error *why)
{
    const struct target *target = tracer->target;
    const struct instruction_options *options = &target->options.instructions;
    const bool timed = target->etm_times_calls && occasion->timed;
    char address[16];
    snprintf(address, sizeof address, "0x%" PRIx32, occasion->timed);
    const char *function = timed ? address : options->function;
    const bool has_buffer = tracer->buffer.base && !occasion->itm_has_buffer;
    wanted->plan = (struct etm_plan){.counts_cycles = timed, .stalls = options->stalls};
    if (function && (target->etm_uses_link || has_buffer) &&
        !plan_for_function(target, function, &wanted->plan, why))
        return false;
    if (target->etm_uses_link && !occasion->link_starts)
        return error_set(why,
                         "Instruction trace has no way out of the chip, since no trace is being captured.");
    if (target->etm_uses_link) {
        wanted->sink = SINK_LINK;
        wanted->link_starts = occasion->link_starts;
    } else if (has_buffer && function) {
        wanted->sink = tracer->buffer.is_tmc ? SINK_FIFO : SINK_CIRCULAR;
    } else if (has_buffer && (is_wanted(tracer) || tracer->buffer.is_routed)) {
        plan_for_faults(tracer, wanted);
        wanted->sink = wanted->awaits_fault || is_wanted(tracer) ? SINK_CIRCULAR : SINK_NONE;
    } else if (tracer->mtb.base && mtb_ram(target).size && is_wanted(tracer) && !function) {
        wanted->sink = occasion->checks_flash && !options->mtb.size ? SINK_NONE : SINK_MTB;
        return true;
    }
    return wanted->sink || !(is_wanted(tracer) || timed) ||
           error_set(why, "%s", why_no_source(tracer, occasion->itm_has_buffer));
}

/* Starting and reading. */

static void send(struct instruction_tracer *tracer, enum instruction_format format, unsigned flags,
                 struct feed *feed)
{
    const struct etm_plan *plan = &tracer->set_up.plan;
    struct instruction_piece piece = {(uint16_t)format, .bytes = tracer->bytes, tracer->size};
    flags |= tracer->unit.has_commits ? PIECE_HAS_COMMITS : 0;
    if (plan->counts_cycles) {
        flags |= PIECE_TIMES_CALLS;
        piece.sites[0] = plan->start;
        memcpy(piece.sites + 1, plan->stops, sizeof piece.sites - sizeof *piece.sites);
    }
    piece.flags = (uint16_t)flags;
    feed_send(feed, &(struct message){MESSAGE_INSTRUCTIONS, .instructions = piece});
    tracer->size = 0;
}

static void schedule(struct instruction_tracer *tracer)
{
    const enum sink sink = tracer->set_up.sink;
    const bool is_read = sink == SINK_FIFO || ((sink == SINK_CIRCULAR || sink == SINK_MTB) &&
                                               is_wanted(tracer) && !tracer->was_in_fault);
    tracer->read_due = is_read ? host_now_ns() + (sink == SINK_FIFO ? FIFO_NS : BURST_NS) : UINT64_MAX;
}

/* Returns why it cannot, or NULL. */
static const char *start(struct instruction_tracer *tracer, struct feed *feed)
{
    struct target *target = tracer->target;
    const enum sink sink = tracer->set_up.sink;
    tracer->is_reading = tracer->is_joined = false;
    tracer->size = 0;
    schedule(tracer);
    if (sink == SINK_MTB)
        return mtb_start(&tracer->mtb, target, mtb_ram(target));
    if (sink != SINK_LINK)
        etm_buffer_start(&tracer->buffer, target, sink == SINK_FIFO);
    etm_unit_run(&tracer->unit, target, true);
    if (tracer->set_up.awaits_fault)
        send(tracer, tracer->unit.version, PIECE_AWAITS_FAULT, feed);
    return NULL;
}

/* Likewise. */
static const char *set_up(struct instruction_tracer *tracer, struct set_up wanted, struct feed *feed)
{
    struct target *target = tracer->target;
    if (wanted.sink != SINK_MTB) {
        if (etm_unit_is_in_use(&tracer->unit, target) ||
            (wanted.sink != SINK_LINK && etm_buffer_is_in_use(&tracer->buffer, target)))
            return "A debugger or the firmware is using the ETM or its buffer, so they are left alone.";
        if (wanted.plan.stalls && !tracer->unit.can_stall)
            return "This ETM cannot stall the core. Leave out --stall.";
        /* Left on, these would hold up the ITM or the core. */
        if (wanted.sink == SINK_LINK || wanted.plan.stalls)
            journal_file_guard(&target->journal);
        const struct etm_plan ungated = {.stalls = wanted.plan.stalls};
        if (!etm_unit_program(&tracer->unit, target, &wanted.plan) &&
            !(wanted.awaits_fault && is_wanted(tracer) && etm_unit_program(&tracer->unit, target, &ungated)))
            return "The ETM needs a comparator for the function's entry and for each exit, and too few are "
                   "free. Tasks take one unless --tasks off is given, and so does each --watch.";
    }
    tracer->set_up = wanted;
    return start(tracer, feed);
}

static void freeze(struct instruction_tracer *tracer)
{
    struct target *target = tracer->target;
    tracer->is_reading = true;
    tracer->records = (struct mtb_records){0};
    tracer->words_left = 0;
    if (tracer->set_up.sink == SINK_FIFO) {
        tracer->words_left = etm_buffer_level(&tracer->buffer, target);
    } else if (tracer->set_up.sink == SINK_CIRCULAR) {
        etm_unit_run(&tracer->unit, target, false);
        tracer->words_left = etm_buffer_freeze(&tracer->buffer, target);
    } else {
        tracer->records = tracer->set_up.sink == SINK_MTB ? mtb_stop(&tracer->mtb, target, mtb_ram(target))
                                                          : mtb_left_by_firmware(&tracer->mtb, target);
    }
}

/* False on a failure. */
static bool read_some(struct instruction_tracer *tracer)
{
    struct mtb_records *records = &tracer->records;
    uint8_t *to = tracer->bytes + tracer->size;
    if (tracer->words_left) {
        const uint32_t count = MIN_OF(tracer->words_left, ETM_BUFFER_READ_LIMIT);
        const size_t size = etm_buffer_read(&tracer->buffer, tracer->target, count, to);
        tracer->words_left -= count;
        tracer->size += size == SIZE_MAX ? 0 : size;
        return size != SIZE_MAX;
    }
    const uint32_t size =
        MIN_OF(MIN_OF(records->size, records->buffer.size - records->first), BUS_BYTES_LIMIT);
    const uint32_t address = records->buffer.address + records->first;
    records->first = (records->first + size) % records->buffer.size;
    records->size -= size;
    tracer->size += size;
    return bus_is_memory(address, size) && bus_try_bytes(&tracer->target->bus, address, to, size);
}

uint64_t instruction_tracer_due(const struct instruction_tracer *tracer)
{
    return tracer->is_reading ? 0 : tracer->read_due;
}

void instruction_tracer_step(struct instruction_tracer *tracer, uint64_t deadline, struct feed *feed)
{
    const enum sink sink = tracer->set_up.sink;
    bool is_sound = true;
    if (!tracer->is_reading)
        freeze(tracer);
    for (bool is_first = true; is_sound && (tracer->words_left || tracer->records.size); is_first = false) {
        if (!is_first && host_now_ns() >= deadline)
            return;
        is_sound = read_some(tracer);
    }
    is_sound &= bus_clear_fault(&tracer->target->bus);
    const bool has_bytes = tracer->size;
    if (is_sound && has_bytes)
        send(tracer, instruction_tracer_has_buffer(tracer) ? tracer->unit.version : INSTRUCTIONS_MTB,
             tracer->is_joined ? 0 : PIECE_STARTS, feed);
    tracer->is_joined |= has_bytes;
    tracer->is_reading = false;
    tracer->size = 0;
    schedule(tracer);
    if (!is_sound || (sink != SINK_FIFO && sink && start(tracer, feed)) ||
        !bus_clear_fault(&tracer->target->bus))
        instruction_tracer_release(tracer);
}

void instruction_tracer_disturb(struct instruction_tracer *tracer, bool is_reset, struct feed *feed)
{
    bool has_stopped = tracer->read_due == 0;
    if (is_reset && tracer->set_up.awaits_fault &&
        etm_unit_is_ours(&tracer->unit, tracer->target, &has_stopped) && (has_stopped || tracer->is_reading))
        instruction_tracer_step(tracer, UINT64_MAX, feed);
    if (is_reset || tracer->set_up.sink == SINK_MTB)
        instruction_tracer_release(tracer);
    tracer->steady_address = is_reset ? 0 : tracer->steady_address;
    bus_clear_fault(&tracer->target->bus);
}

static bool is_same(const struct set_up *a, const struct set_up *b)
{
    return a->sink == b->sink && a->link_starts == b->link_starts && a->plan.start == b->plan.start &&
           a->plan.counts_cycles == b->plan.counts_cycles &&
           memcmp(a->plan.stops, b->plan.stops, sizeof a->plan.stops) == 0;
}

/* Returns whether the buffer has stopped at a fault. */
static bool check(struct instruction_tracer *tracer)
{
    bool has_stopped = false;
    if (tracer->set_up.sink && tracer->set_up.sink != SINK_MTB &&
        !etm_unit_is_ours(&tracer->unit, tracer->target, &has_stopped))
        instruction_tracer_release(tracer);
    return has_stopped && tracer->set_up.awaits_fault;
}

static void review(struct instruction_tracer *tracer, const struct instruction_occasion *occasion,
                   struct feed *feed)
{
    struct set_up wanted = {0};
    struct error why = {0};
    const bool is_asked = is_wanted(tracer) || (tracer->target->etm_times_calls && occasion->timed);
    instruction_tracer_survey(tracer, feed);
    choose(tracer, occasion, &wanted, &why);
    if (!is_same(&wanted, &tracer->set_up)) {
        instruction_tracer_release(tracer);
        const char *obstacle = wanted.sink ? set_up(tracer, wanted, feed) : NULL;
        if (!bus_clear_fault(&tracer->target->bus))
            error_set(&why, "Instruction trace cannot be set up: %s", tracer->target->bus.error.message);
        else if (obstacle)
            error_set(&why, "%s", obstacle);
        if (why.message[0])
            instruction_tracer_release(tracer);
    } else if (tracer->read_due == UINT64_MAX) {
        schedule(tracer);
    }
    if (!is_asked)
        why.message[0] = '\0';
    if (why.message[0] && strcmp(why.message, tracer->obstacle.message) != 0)
        feed_notice(feed, "no-instructions", true, "%s", why.message);
    else if (!why.message[0] && tracer->obstacle.message[0])
        feed_withdraw(feed, "no-instructions");
    tracer->obstacle = why;
}

const char *instruction_tracer_keep(struct instruction_tracer *tracer, struct instruction_occasion occasion,
                                    struct feed *feed)
{
    const bool has_faulted = occasion.is_in_fault && !tracer->was_in_fault;
    const bool is_due =
        host_now_ns() >= tracer->check_due ||
        (tracer->set_up.sink == SINK_LINK && occasion.link_starts != tracer->set_up.link_starts);
    tracer->was_in_fault = occasion.is_in_fault;
    if (has_faulted && (tracer->set_up.awaits_fault || (!tracer->set_up.sink && tracer->mtb.base)))
        tracer->read_due = 0;
    if (is_due && instruction_tracer_due(tracer)) {
        if (check(tracer))
            tracer->read_due = 0;
        else
            review(tracer, &occasion, feed);
        tracer->check_due = host_now_ns() + CHECK_NS;
    }
    return tracer->obstacle.message[0] ? tracer->obstacle.message : NULL;
}

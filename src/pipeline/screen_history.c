#include "src/pipeline/screen_history.h"

#include "probe/base/memory.h"
#include "src/snapshot/console.h"
#include "src/timeline/timeline_builder.h"

#include <stdlib.h>

enum {
    TALLY_KINDS = 3
};

_Static_assert(LATEST_LIMIT == WORST_RUN_LIMIT, "both are ranked in one loop");

struct screen_history {
    struct profile *profile;
    struct timeline_builder *builder;
    struct console_builder *console_builder;
    struct trigger *trigger;
    const struct instrument_findings *findings;
    bool started;
    struct cycle_range wanted[FOUND_RANGE_LIMIT + WAKE_RANGE_LIMIT +
                              TALLY_KINDS * (EXCEPTION_COUNT + 2 * TASK_TALLIES) + 2 + FAULT_LIMIT +
                              TALLY_KINDS * EXCEPTION_COUNT * (WORST_RUN_LIMIT + LATEST_LIMIT)];
};

struct screen_history *screen_history_new(const struct trigger_options *triggers, struct profile *profile,
                                          const struct instrument_findings *findings)
{
    struct screen_history *screen_history = must_calloc(1, sizeof *screen_history);
    screen_history->profile = profile;
    screen_history->findings = findings;
    screen_history->builder = timeline_builder_new();
    screen_history->console_builder = console_builder_new(NULL, NULL);
    screen_history->trigger = trigger_new(triggers);
    return screen_history;
}

void screen_history_free(struct screen_history *screen_history)
{
    if (!screen_history)
        return;
    timeline_builder_free(screen_history->builder);
    console_builder_free(screen_history->console_builder);
    trigger_free(screen_history->trigger);
    free(screen_history);
}

void screen_history_start(struct screen_history *screen_history, uint64_t time)
{
    if (!screen_history)
        return;
    screen_history->started = true;
    trigger_start_over(screen_history->trigger);
    timeline_builder_start(screen_history->builder, time);
}

static size_t add_longest(struct cycle_range *ranges, size_t count, struct longest longest)
{
    if (longest.cycles)
        ranges[count++] = (struct cycle_range){longest.from, longest.to};
    return count;
}

/* Adds the longest periods, slices and times away after `count` ranges, and returns the new count. */
static size_t add_worst_cases(struct cycle_range *ranges, size_t count, const struct tally *tally)
{
    for (const struct task_tally *task = tally->tasks; task < tally->tasks + TASK_TALLIES; task++) {
        count = add_longest(ranges, count, task->worst_slice);
        count = add_longest(ranges, count, task->worst_absence.length);
    }
    for (size_t number = 0; number < EXCEPTION_COUNT; number++)
        if (tally->interrupts[number])
            count = add_longest(ranges, count, tally->interrupts[number]->longest_period);
    return count;
}

/* Likewise for the worst calls of timed functions, and for faults. */
static size_t add_calls_and_faults(struct screen_history *screen_history, size_t count)
{
    const struct instrument_findings *findings = screen_history->findings;
    const struct fault_log *log = profile_faults(screen_history->profile);
    for (size_t i = 0; i < findings->range_count; i++)
        screen_history->wanted[count++] = findings->ranges[i];
    for (size_t i = 0; i < screen_history->findings->wake_range_count; i++)
        screen_history->wanted[count++] = screen_history->findings->wake_ranges[i];
    for (const struct fault *fault = log->faults; fault < log->faults + log->count; fault++)
        screen_history->wanted[count++] = (struct cycle_range){fault->cycle, fault->cycle + 1};
    return count;
}

/* Every interrupt's worst run comes before any one's second worst, in case there is no room for all. */
static void trim_if_full(struct screen_history *screen_history)
{
    if (!timeline_builder_is_full(screen_history->builder))
        return;
    const struct tally *scaled = profile_scaled_total(screen_history->profile);
    const struct tally *tallies[TALLY_KINDS] = {profile_total(screen_history->profile),
                                                profile_open_window(screen_history->profile), scaled};
    size_t count = trigger_ranges(screen_history->trigger, screen_history->wanted);
    count = add_calls_and_faults(screen_history, count);
    for (size_t rank = 0; rank < WORST_RUN_LIMIT; rank++) {
        for (size_t kind = 0; kind < TALLY_KINDS && tallies[kind]; kind++) {
            for (size_t number = 0; number < EXCEPTION_COUNT; number++) {
                const struct interrupt_tally *interrupt = tallies[kind]->interrupts[number];
                if (interrupt && interrupt->worst[rank].self)
                    screen_history->wanted[count++] =
                        (struct cycle_range){interrupt->worst[rank].entered, interrupt->worst[rank].exited};
                const struct late_record *late = interrupt ? &interrupt->late.latest[rank] : NULL;
                if (late && late->late && !late->sweep_cycles)
                    screen_history->wanted[count++] = (struct cycle_range){late->due, late->entered};
            }
        }
        for (size_t kind = 0; !rank && kind < TALLY_KINDS && tallies[kind]; kind++)
            count = add_worst_cases(screen_history->wanted, count, tallies[kind]);
    }
    timeline_builder_trim(screen_history->builder, screen_history->wanted, count);
}

static void add_to_console(struct screen_history *screen_history, const struct step *step)
{
    if (step->kind == STEP_LOSS) {
        console_builder_break(screen_history->console_builder, step->value != LOSS_END);
        return;
    }
    for (unsigned begun = console_builder_take(screen_history->console_builder, step,
                                               timeline_builder_epoch(screen_history->builder));
         begun-- > 0;) {
        const struct step line = {.time = step->time,
                                  .value = console_builder_serial(screen_history->console_builder) - begun,
                                  .kind = STEP_LINE};
        timeline_builder_add(screen_history->builder, &line, 1);
    }
}

void screen_history_take(struct screen_history *screen_history, const struct step *steps, size_t count)
{
    if (!screen_history)
        return;
    if (screen_history->started)
        trigger_take(screen_history->trigger, steps, count);
    for (size_t at = 0, length; at < count; at += length) {
        const size_t most = MIN_OF(count - at, CHUNK_STEPS);
        bool is_for_console = false;
        for (length = 0; length < most && !is_for_console; length++)
            is_for_console = steps[at + length].kind == STEP_STIMULUS || steps[at + length].kind == STEP_LOSS;
        timeline_builder_add(screen_history->builder, steps + at, length);
        if (is_for_console && screen_history->started)
            add_to_console(screen_history, &steps[at + length - 1]);
        trim_if_full(screen_history);
    }
}

void screen_history_note_host_time(struct screen_history *screen_history, double seconds)
{
    if (screen_history)
        console_builder_note_host_time(screen_history->console_builder, seconds);
}

void screen_history_rebase(struct screen_history *screen_history, uint64_t time, uint16_t build,
                           struct trigger_basis basis)
{
    if (!screen_history)
        return;
    trigger_rebase(screen_history->trigger, basis);
    timeline_builder_change(screen_history->builder, time, basis.clock_hz, build);
    trim_if_full(screen_history);
}

void screen_history_take_sweep(struct screen_history *screen_history, const struct sweep *sweep,
                               uint64_t start)
{
    if (screen_history)
        trigger_take_sweep(screen_history->trigger, sweep, start);
}

void screen_history_take_polled(struct screen_history *screen_history, const struct polled *polled,
                                uint64_t time)
{
    if (screen_history)
        trigger_take_polled(screen_history->trigger, polled, time);
}

void screen_history_close_window(struct screen_history *screen_history, struct diagnostic_list *notices)
{
    if (screen_history)
        trigger_close_window(screen_history->trigger, notices);
}

void screen_history_share(struct screen_history *screen_history, uint64_t now, struct snapshot *header)
{
    if (!screen_history)
        return;
    header->timeline = timeline_builder_share(screen_history->builder, now);
    header->console = console_builder_share(screen_history->console_builder);
    header->firing = trigger_shown(screen_history->trigger);
}

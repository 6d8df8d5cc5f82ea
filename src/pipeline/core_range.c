/* Cuts the events by target time: to the range that the user wants, and a file's into windows. */
#include "src/pipeline/core_pipeline.h"

#include <math.h>

uint64_t next_multiple(uint64_t origin, uint64_t now, double step)
{
    const uint64_t whole = (uint64_t)fmin(fmax(step, 1), LONGEST);
    return now + whole - (now - origin) % whole;
}

void core_schedule_window(struct core_pipeline *core, uint64_t now)
{
    core->window_end = NEVER;
    if (core->link->interval > 0 && !is_paced_by_host(core))
        core->window_end =
            next_multiple(core->from, MAX_OF(now, core->from), core->link->interval * pacing_clock_of(core));
}

/* Returns how many of the events come before `time`. */
static size_t count_before(const struct event *events, size_t count, uint64_t time)
{
    if (events[count - 1].time < time)
        return count;
    size_t before = 0;
    while (events[before].time < time)
        before++;
    return before;
}

/* Those that only the trace has shown; a probe tells of the others by itself. */
static void mark_halts(struct core_pipeline *core, const struct event *events, size_t count)
{
    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind != PACKET_GAP || event->id != GAP_INFERRED_HALT)
            continue;
        core->halts_marked++;
        if (core->in_range)
            core_add_mark(core, MARK_HALT, event->time, 0);
    }
}

static struct live_vector vector_of(const void *pipeline, uint16_t exception)
{
    const struct core_pipeline *core = pipeline;
    return snapshot_builder_vector(core->snapshot_builder, exception);
}

static void pass_on(struct core_pipeline *core, const struct event *events, size_t count)
{
    const struct pipeline_options *options = &core->options;
    if (!count)
        return;
    core_check_early_samples(core, events, count);
    profile_note_prescaler(core->profile, witness_findings(core->witness)->prescaler);
    profile_take(core->profile, events, count);
    core->now = events[count - 1].time;
    if (core->halts_marked != witness_findings(core->witness)->halts)
        mark_halts(core, events, count);
    for (size_t i = 0; i < count && !core->has_events; i++)
        core->has_events =
            core->in_range && events[i].kind < PACKET_SKIPPED && events[i].kind != PACKET_PADDING;
    if (options->sink.take)
        options->sink.take(options->sink.context, &(struct event_batch){.events = events,
                                                                        .count = count,
                                                                        .in_range = core->in_range,
                                                                        .settings = &core->settings,
                                                                        .epoch = core->epoch,
                                                                        .store = options->store,
                                                                        .build = core->header.build,
                                                                        .vector = vector_of,
                                                                        .pipeline = core});
}

static void cut_events(struct core_pipeline *core, const struct event *events, size_t count)
{
    while (count && !core->past_range) {
        const uint64_t boundary = core->in_range        ? MIN_OF(core->to, core->window_end)
                                  : core->awaits_anchor ? NEVER
                                                        : core->from;
        const size_t before = count_before(events, count, boundary);
        pass_on(core, events, before);
        events += before;
        count -= before;
        if (!count)
            return;
        if (core->in_range && boundary != core->to) {
            core_close_window(core);
            core_schedule_window(core, events->time);
            continue;
        }
        core->now = boundary;
        profile_advance(core->profile, boundary);
        core->past_range = core->in_range;
        if (!core->in_range) {
            profile_start_over(core->profile);
            core_start_range(core);
        }
        core->in_range = true;
    }
}

void core_take_events(void *context, const struct event *events, size_t count)
{
    struct core_pipeline *core = context;
    struct event shifted[256];
    if (!core->skipped_cycles)
        cut_events(core, events, count);
    for (size_t done = 0, step; core->skipped_cycles && done < count; done += step) {
        step = MIN_OF(count - done, COUNT_OF(shifted));
        for (size_t i = 0; i < step; i++) {
            shifted[i] = events[done + i];
            shifted[i].time += core->skipped_cycles;
        }
        cut_events(core, shifted, step);
    }
}

void core_take_all(struct core_pipeline *core)
{
    decoder_deliver(core->decoder);
    witness_flush(core->witness);
}

static bool to_cycles(struct core_pipeline *core, struct time_span span, const char *option, uint64_t *cycles)
{
    const double amount = span.in_cycles ? span.amount : span.amount * clock_of(core);
    *cycles = (uint64_t)fmin(round(amount), LONGEST);
    if (amount > 0 || span.amount == 0)
        return true;
    core->link->failed = true;
    return error_usage(
        &core->link->failure,
        "%s goes by target time here, and the core clock is unknown. Give --clock, or give the time in "
        "cycles, as in 5e6cycles.",
        option);
}

void core_fix_host_end(struct core_pipeline *core)
{
    const struct time_span duration = core->options.duration;
    if (core->link->mode & MODE_REPLAYED && timing_of(core) != TIMING_NONE && !duration.in_cycles &&
        duration.amount > 0)
        core->link->host_end = (uint64_t)fmin(duration.amount * 1e9, LONGEST);
}

/* This waits for the first trace, by when the source has said what the clock is. */
bool core_fix_range(struct core_pipeline *core)
{
    const struct pipeline_options *options = &core->options;
    uint64_t to, duration = 0;
    if (!to_cycles(core, options->from, "--time", &core->from) ||
        !to_cycles(core, options->to, "--time", &to))
        return false;
    /* The reader ends a live source. A recording ends by its own host time, if it has one. */
    const bool replayed = core->link->mode & MODE_REPLAYED;
    if ((timing_of(core) == TIMING_NONE || (replayed && options->duration.in_cycles)) &&
        !to_cycles(core, options->duration, "--duration", &duration))
        return false;
    core_fix_host_end(core);
    core->to = MAX_OF(MIN_OF(to ? to : NEVER, duration ? core->from + duration : NEVER), core->from);
    core_schedule_window(core, 0);
    return true;
}

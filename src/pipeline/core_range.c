/* Cuts the events by target time: to the range that the user wants, and a file's into windows. */
#include "src/pipeline/core_pipeline.h"

#include <math.h>

uint64_t pipeline_next_multiple(uint64_t origin, uint64_t now, double step)
{
    const uint64_t whole = (uint64_t)fmin(fmax(step, 1), LONGEST);
    return now + whole - (now - origin) % whole;
}

static void schedule_window(struct pipeline *pipeline, uint64_t now)
{
    pipeline->window_end = NEVER;
    if (pipeline->options.interval > 0 && !is_paced_by_host(pipeline))
        pipeline->window_end = pipeline_next_multiple(pipeline->from, MAX_OF(now, pipeline->from),
                                                      pipeline->options.interval * pacing_clock_of(pipeline));
}

void pipeline_set_interval(struct pipeline *pipeline, double seconds)
{
    pipeline->options.interval = seconds;
    pipeline->host_window_end = pipeline_next_multiple(0, pipeline->host_now, seconds * 1e9);
    schedule_window(pipeline, pipeline->now);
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
static void mark_halts(struct pipeline *pipeline, const struct event *events, size_t count)
{
    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind != PACKET_GAP || event->id != GAP_INFERRED_HALT)
            continue;
        pipeline->halts_marked++;
        if (pipeline->in_range)
            pipeline_add_mark(pipeline, MARK_HALT, event->time, 0);
    }
}

static void pass_on(struct pipeline *pipeline, const struct event *events, size_t count)
{
    const struct pipeline_options *options = &pipeline->options;
    if (!count)
        return;
    pipeline_check_early_samples(pipeline, events, count);
    profile_take(pipeline->profile, events, count);
    pipeline->now = events[count - 1].time;
    if (pipeline->halts_marked != witness_findings(pipeline->witness)->halts)
        mark_halts(pipeline, events, count);
    for (size_t i = 0; i < count && !pipeline->has_events; i++)
        pipeline->has_events =
            pipeline->in_range && events[i].kind < PACKET_SKIPPED && events[i].kind != PACKET_PADDING;
    if (options->sink.take)
        options->sink.take(options->sink.context, &(struct event_batch){.events = events,
                                                                        .count = count,
                                                                        .in_range = pipeline->in_range,
                                                                        .settings = &pipeline->settings,
                                                                        .epoch = pipeline->epoch,
                                                                        .store = options->store,
                                                                        .image = pipeline->header.image});
}

void pipeline_take_events(void *context, const struct event *events, size_t count)
{
    struct pipeline *pipeline = context;
    while (count && !pipeline->past_range) {
        const uint64_t boundary =
            pipeline->in_range ? MIN_OF(pipeline->to, pipeline->window_end) : pipeline->from;
        const size_t before = count_before(events, count, boundary);
        pass_on(pipeline, events, before);
        events += before;
        count -= before;
        if (!count)
            return;
        if (pipeline->in_range && boundary != pipeline->to) {
            pipeline_close_window(pipeline);
            schedule_window(pipeline, events->time);
            continue;
        }
        pipeline->now = boundary;
        profile_advance(pipeline->profile, boundary);
        pipeline->past_range = pipeline->in_range;
        if (!pipeline->in_range) {
            profile_start_over(pipeline->profile);
            pipeline_start_range(pipeline);
        }
        pipeline->in_range = true;
    }
}

void pipeline_take_all(struct pipeline *pipeline)
{
    decoder_deliver(pipeline->decoder);
    witness_flush(pipeline->witness);
}

static bool to_cycles(struct pipeline *pipeline, struct time_span span, const char *option, uint64_t *cycles)
{
    const double amount = span.in_cycles ? span.amount : span.amount * clock_of(pipeline);
    *cycles = (uint64_t)fmin(round(amount), LONGEST);
    if (amount > 0 || span.amount == 0)
        return true;
    pipeline->failed = true;
    return error_usage(
        &pipeline->failure,
        "%s goes by target time here, and the core clock is unknown. Give --clock, or give the time in "
        "cycles, as in 5e6cycles.",
        option);
}

/* This waits for the first trace, by when the source has said what the clock is. */
bool pipeline_fix_range(struct pipeline *pipeline)
{
    const struct pipeline_options *options = &pipeline->options;
    uint64_t to, duration = 0;
    if (!to_cycles(pipeline, options->from, "--time", &pipeline->from) ||
        !to_cycles(pipeline, options->to, "--time", &to))
        return false;
    /* The reader ends a live source. A recording ends by its own host time, if it has one. */
    const bool replayed = pipeline->mode & MODE_REPLAYED;
    if (timing_of(pipeline) == TIMING_NONE || (replayed && options->duration.in_cycles)) {
        if (!to_cycles(pipeline, options->duration, "--duration", &duration))
            return false;
    } else if (replayed && options->duration.amount > 0) {
        pipeline->host_end = (uint64_t)fmin(options->duration.amount * 1e9, LONGEST);
    }
    pipeline->to =
        MAX_OF(MIN_OF(to ? to : NEVER, duration ? pipeline->from + duration : NEVER), pipeline->from);
    schedule_window(pipeline, 0);
    return true;
}

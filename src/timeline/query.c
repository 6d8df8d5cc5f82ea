#include "src/timeline/query.h"

#include "probe/base/memory.h"
#include "src/snapshot/sample_table.h"
#include "src/timeline/walk.h"

/* From 1 at the bottom; 0 if it is not running or preempted. */
static unsigned level_of(const struct activity *activity, uint16_t number)
{
    unsigned level = activity->depth;
    while (level && activity->runs[level - 1].number != number)
        level--;
    return level;
}

static bool is_present(const struct activity *activity, uint16_t context)
{
    if (context_is_interrupt(context))
        return level_of(activity, context);
    if (context == CONTEXT_UNKNOWN)
        return activity_running(activity) == CONTEXT_UNKNOWN;
    if (activity->depth && activity->runs[0].counts_as != activity->runs[0].number)
        return activity->runs[0].counts_as == context;
    return activity->task == context && (context != CONTEXT_THREAD || activity->thread_known);
}

/* Takes the step into the walk's activity ahead of time, and says whether the lane changes there. */
static bool passes_edge(struct walk *walk, const struct step *step, uint16_t lane)
{
    if (lane == LANE_SAMPLES)
        return step->kind == STEP_SAMPLE;
    if (lane == LANE_EVENTS)
        return event_weight(step);
    if (!step_has(step, STEP_CHANGES_CONTEXT))
        return false;
    const bool before = is_present(&walk->activity, lane);
    activity_follow(&walk->activity, step);
    walk->pending = false;
    return before != is_present(&walk->activity, lane);
}

bool timeline_next_edge(const struct timeline *timeline, uint16_t lane, uint64_t *time)
{
    struct walk walk;
    walk_open(&walk, timeline, *time + 1);
    do {
        for (const struct step *step; (step = walk_step(&walk));) {
            if (passes_edge(&walk, step, lane)) {
                *time = step->time;
                return true;
            }
        }
    } while (walk_next_chunk(&walk));
    return false;
}

bool timeline_previous_edge(const struct timeline *timeline, uint16_t lane, uint64_t *time)
{
    const uint64_t limit = *time;
    struct walk walk;
    for (size_t chunk = timeline_chunk_before(timeline, limit) + 1; chunk-- > 0 && *time == limit;) {
        walk_open_chunk(&walk, timeline, chunk);
        for (const struct step *step; (step = walk_step(&walk)) && step->time < limit;)
            if (passes_edge(&walk, step, lane))
                *time = step->time;
    }
    return *time != limit;
}

/* The context is present in the walk's activity, and has been since `seen` at the latest. */
static struct lane_interval begin_stay(const struct activity *activity, uint16_t context, uint64_t seen)
{
    const unsigned level = context_is_interrupt(context) ? level_of(activity, context) : 0;
    if (level) {
        const struct open_run *run = &activity->runs[level - 1];
        const uint16_t thread = activity->thread_known ? activity->task : CONTEXT_UNKNOWN;
        return (struct lane_interval){.range.from = run->since,
                                      .began = run->kind == STEP_ENTER,
                                      .beneath = level > 1 ? activity->runs[level - 2].counts_as : thread};
    }
    if (context != CONTEXT_THREAD && context == activity->task)
        return (struct lane_interval){.range.from = activity->task_since, .began = activity->task_switched};
    return (struct lane_interval){.range.from = seen};
}

static void end_stay(struct walk *walk, uint16_t context, struct lane_interval *interval)
{
    const struct step *step = walk_on(walk);
    while (step && !passes_edge(walk, step, context))
        step = walk_on(walk);
    interval->range.to = step ? step->time : walk_chunk(walk)->range.to;
    if (!step)
        return;
    interval->ended = step->kind == STEP_EXIT || (step->kind == STEP_TASK && step->detail & STEP_MEASURED);
    interval->measured =
        step->kind == STEP_EXIT && context_is_interrupt(context) && step->detail & STEP_MEASURED;
    interval->self = interval->measured ? step->value : 0;
}

bool timeline_interval(const struct timeline *timeline, uint16_t context, struct cycle_range range,
                       struct lane_interval *interval)
{
    struct walk walk;
    uint64_t seen = range.from;
    walk_open(&walk, timeline, seen + 1);
    if (seen < walk_chunk(&walk)->range.from || seen >= walk_chunk(&walk)->range.to) {
        if (seen >= walk_chunk(&walk)->range.to && !walk_next_chunk(&walk))
            return false;
        seen = walk_chunk(&walk)->range.from;
    }
    while (seen < range.to && !is_present(&walk.activity, context)) {
        const struct step *step = walk_step(&walk);
        if (!step && !walk_next_chunk(&walk))
            return false;
        seen = step ? step->time : walk_chunk(&walk)->range.from;
        if (step)
            passes_edge(&walk, step, context);
    }
    if (seen >= range.to)
        return false;
    *interval = begin_stay(&walk.activity, context, seen);
    end_stay(&walk, context, interval);
    return true;
}

unsigned event_weight(const struct step *step)
{
    if (step->kind == STEP_MARK)
        return !mark_style((enum mark_kind)step->value)->letter ? 0 : step->value == MARK_RESET ? 4 : 3;
    return step->kind == STEP_LOSS && step->value != LOSS_END ? 2 : step->kind == STEP_LINE;
}

/* Calls `visit` for each step in the range, with its chunk. */
static void visit_steps(const struct timeline *timeline, struct cycle_range range,
                        void (*visit)(void *, const struct timeline_chunk *, const struct step *),
                        void *context)
{
    for (size_t i = timeline_chunk_before(timeline, range.from);
         i < timeline->count && timeline->chunks[i]->range.from < range.to; i++) {
        const struct timeline_chunk *chunk = timeline->chunks[i];
        for (const struct step *step = chunk->steps + chunk->opening; step < chunk->steps + chunk->count;
             step++)
            if (step->time >= range.from && step->time < range.to)
                visit(context, chunk, step);
    }
}

static void match_sample(void *context, const struct timeline_chunk *chunk, const struct step *step)
{
    struct step_match *match = context;
    if (step->kind == STEP_SAMPLE && !match->count++)
        *match = (struct step_match){*step, chunk->build, 1};
}

static void match_event(void *context, const struct timeline_chunk *chunk, const struct step *step)
{
    struct step_match *match = context;
    if (!event_weight(step))
        return;
    if (!match->count++ || event_weight(step) > event_weight(&match->step))
        *match = (struct step_match){*step, chunk->build, match->count};
}

struct step_match timeline_match(const struct timeline *timeline, uint16_t lane, struct cycle_range range)
{
    struct step_match match = {0};
    visit_steps(timeline, range, lane == LANE_SAMPLES ? match_sample : match_event, &match);
    return match;
}

/* The chip goes on counting through an overflow, so that alone loses no time. */
static void seek_lost_time(void *context, const struct timeline_chunk *chunk, const struct step *step)
{
    (void)chunk;
    *(bool *)context |= step->kind == STEP_LOSS && step->value != LOSS_OVERFLOW;
}

static bool is_all_kept(const struct timeline *timeline, struct cycle_range range)
{
    uint64_t kept_until = range.from;
    for (size_t i = timeline_chunk_before(timeline, range.from);
         i < timeline->count && timeline->chunks[i]->range.from <= kept_until && kept_until < range.to; i++)
        kept_until = MAX_OF(kept_until, timeline->chunks[i]->range.to);
    return kept_until >= range.to;
}

struct duration timeline_measure(const struct timeline *timeline, const struct figures *total,
                                 struct cycle_range range)
{
    const struct epoch first = timeline_epoch(timeline, range.from),
                       last = timeline_epoch(timeline, range.to);
    const double cycles = (double)(range.to - range.from);
    double seconds = -1;
    if (first.clock_hz && last.clock_hz)
        seconds = first.cycle == last.cycle
                      ? cycles / (double)first.clock_hz
                      : epoch_seconds(last, range.to) - epoch_seconds(first, range.from);
    bool short_of_time = figures_clock_stops(total);
    if (total->losses.events > total->losses.overflows) {
        short_of_time |= !is_all_kept(timeline, range);
        visit_steps(timeline, range, seek_lost_time, &short_of_time);
    }
    return duration_allowing(
        (struct duration){cycles, seconds, short_of_time ? FIGURE_AT_LEAST : FIGURE_EXACT, 0},
        total->clock_error);
}

static void gather_sample(void *context, const struct timeline_chunk *chunk, const struct step *step)
{
    const uint64_t key = sample_key(step->value, step->context, chunk->build);
    if (step->kind == STEP_SAMPLE)
        sample_table_add(context, &key, 1, 1);
}

struct sample_count *timeline_samples(const struct timeline *timeline, struct cycle_range range, size_t *rows)
{
    struct sample_table table = {0};
    visit_steps(timeline, range, gather_sample, &table);
    struct sample_count *samples = sample_table_rows(&table);
    *rows = table.rows;
    sample_table_free(&table);
    return samples;
}

#include "src/check/partial_runs.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct edges {
    struct activity activity;
    uint64_t nested[EXCEPTION_COUNT]; /* in each open run */
    uint64_t busy;                    /* in outermost runs that have ended */
    uint64_t start, resumed;          /* the second is the last loss, or else the start */
    bool begun, lost;
    uint64_t losses;
    uint64_t tasks_since, busy_before_slice;
    struct cut_lengths lead; /* before thread mode was first seen; as self time, outside any known run */

    struct measured_times *measured[EXCEPTION_COUNT];

    struct trail {
        struct cut_lengths longest;
        bool seen;
        uint64_t unmeasured, in_lead; /* runs; the wall time of its outermost ones */
        uint64_t last, before_last;   /* entry, or switch away */
        bool entered_late;
        uint64_t losses_at_entry;
        struct {
            uint64_t time, self, wall;
        } untimed; /* the last exit that had no timestamp on time */
    } trails[CONTEXT_COUNT];
};

static void widen(uint64_t *longest, uint64_t length)
{
    *longest = MAX_OF(*longest, length);
}

static uint64_t elapsed(uint64_t from, uint64_t to)
{
    return to - MIN_OF(from, to);
}

static uint64_t wall_so_far(const struct edges *edges, unsigned level, uint64_t now)
{
    return elapsed(MAX_OF(edges->activity.runs[level].since, edges->start), now);
}

static uint64_t busy_so_far(const struct edges *edges, uint64_t now)
{
    return edges->busy + (edges->activity.depth ? wall_so_far(edges, 0, now) : 0);
}

static void cut_slice(struct edges *edges, uint64_t now)
{
    const uint64_t since = MAX_OF(edges->activity.task_since, edges->start);
    widen(&edges->trails[edges->activity.task].longest.slice,
          elapsed(elapsed(edges->busy_before_slice, busy_so_far(edges, now)), elapsed(since, now)));
}

static struct measured_times *measured_of(struct edges *edges, uint16_t number)
{
    if (!edges->measured[number])
        edges->measured[number] = must_calloc(1, sizeof(struct measured_times));
    return edges->measured[number];
}

static void forget_measured(struct edges *edges)
{
    for (size_t number = 0; number < EXCEPTION_COUNT; number++) {
        free(edges->measured[number]);
        edges->measured[number] = NULL;
    }
}

static void take_exit(struct edges *edges, const struct step *step, bool at_end)
{
    const unsigned level = edges->activity.depth - 1;
    const struct open_run *run = &edges->activity.runs[level];
    struct trail *trail = &edges->trails[run->number];
    const uint64_t wall = wall_so_far(edges, level, step->time), self = elapsed(edges->nested[level], wall);
    if (at_end || (!edges->lost && run->since < edges->start)) {
        widen(&trail->longest.self, self);
        widen(&trail->longest.wall, wall);
    } else if (step->detail & STEP_LATE) {
        trail->untimed.time = step->time;
        trail->untimed.self = self;
        trail->untimed.wall = wall;
    }
    if (!edges->lost && run->kind == STEP_INSIDE) {
        const uint64_t since_start = elapsed(edges->start, step->time);
        widen(&trail->longest.wall, since_start);
        widen(&trail->longest.self, elapsed(edges->busy + edges->nested[level], since_start));
    }
    if (at_end && run->counts_as == run->number)
        trail->longest.last_wall = run->kind == STEP_ENTER ? wall : 0;
    if (!at_end && step->detail & STEP_MEASURED) {
        histogram_add(&measured_of(edges, run->number)->self, step->value < UINT32_MAX ? step->value : self);
        histogram_add(&measured_of(edges, run->number)->wall, wall);
    }
    trail->unmeasured += !(step->detail & STEP_MEASURED);
    if (!level && !edges->lost && !edges->activity.thread_known)
        trail->in_lead += wall;
    *(level ? &edges->nested[level - 1] : &edges->busy) += wall;
}

static void take_task(struct edges *edges, const struct step *step)
{
    const struct activity *activity = &edges->activity;
    struct trail *coming = &edges->trails[step->context];
    if (activity->task == CONTEXT_THREAD)
        edges->tasks_since = step->time;
    else if (!edges->lost && (!activity->task_switched || activity->task_since < edges->start))
        cut_slice(edges, step->time);
    if (!coming->seen && !edges->lost)
        widen(&coming->longest.away, elapsed(edges->tasks_since, step->time));
    coming->seen = edges->trails[activity->task].seen = true;
    edges->trails[activity->task].last = step->time;
    edges->busy_before_slice = busy_so_far(edges, step->time);
}

static void take_end(struct edges *edges, const struct step *step)
{
    struct activity *activity = &edges->activity;
    cut_slice(edges, step->time);
    for (; activity->depth; activity->depth--)
        take_exit(edges, step, true);
    for (size_t context = 0; context < CONTEXT_COUNT; context++) {
        struct trail *trail = &edges->trails[context];
        trail->longest.ends_in_entry = trail->entered_late && trail->last == step->time;
        const uint64_t entered = trail->longest.ends_in_entry ? trail->before_last : trail->last;
        if (context < EXCEPTION_COUNT)
            widen(&trail->longest.period, elapsed(MAX_OF(entered, edges->resumed), step->time));
        else if (activity->task != CONTEXT_THREAD && activity->task != context)
            widen(&trail->longest.away, elapsed(MAX_OF(trail->last, edges->tasks_since), step->time));
        if (context < EXCEPTION_COUNT && entered > edges->resumed)
            trail->longest.last_period = elapsed(entered, step->time);
        if (trail->untimed.time == step->time) {
            widen(&trail->longest.self, trail->untimed.self);
            widen(&trail->longest.wall, trail->untimed.wall);
        }
    }
}

static void take_start(struct edges *edges, uint64_t now)
{
    forget_measured(edges);
    memset(edges->trails, 0, sizeof edges->trails);
    memset(edges->nested, 0, sizeof edges->nested);
    edges->start = edges->resumed = edges->tasks_since = now;
    edges->busy = edges->busy_before_slice = 0;
    edges->lead = (struct cut_lengths){0};
    edges->lost = false;
}

static void take_entry(struct edges *edges, const struct step *step)
{
    struct trail *trail = &edges->trails[step->context];
    if (edges->activity.depth < EXCEPTION_COUNT)
        edges->nested[edges->activity.depth] = 0;
    if (step->kind == STEP_INSIDE)
        return;
    if (!trail->seen && !edges->lost)
        widen(&trail->longest.period, elapsed(edges->start, step->time));
    if (trail->seen && trail->losses_at_entry == edges->losses && !trail->entered_late &&
        !(step->detail & STEP_LATE))
        histogram_add(&measured_of(edges, step->context)->period, elapsed(trail->last, step->time));
    trail->losses_at_entry = edges->losses;
    trail->seen = true;
    trail->entered_late = step->detail & STEP_LATE;
    trail->before_last = trail->last;
    trail->last = step->time;
}

static void take_step(struct edges *edges, const struct step *step)
{
    /* The first timestamp reaches back to before the capture began. */
    if (!edges->begun && step->kind != STEP_MARK && step->kind < STEP_CLOCK) {
        edges->begun = true;
        edges->start = edges->resumed = step->time;
    }
    const bool ends_lead = step->kind == STEP_THREAD || step->kind == STEP_LOSS;
    if (ends_lead && !edges->lost && !edges->activity.thread_known) {
        edges->lead.wall = elapsed(edges->start, step->time);
        edges->lead.self = elapsed(busy_so_far(edges, step->time), edges->lead.wall);
    }

    if (step->kind == STEP_ENTER || step->kind == STEP_INSIDE) {
        take_entry(edges, step);
    } else if (step->kind == STEP_EXIT && edges->activity.depth) {
        take_exit(edges, step, false);
    } else if (step->kind == STEP_TASK) {
        take_task(edges, step);
    } else if (step->kind == STEP_START) {
        take_start(edges, step->time);
    } else if (step->kind == STEP_LOSS) {
        if (step->value == LOSS_END)
            take_end(edges, step);
        edges->lost = true;
        edges->losses++;
        edges->resumed = step->time;
    }
    activity_follow(&edges->activity, step);
}

static void take_steps(void *context, const struct step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take_step(context, &steps[i]);
}

struct edges *edges_follow(struct pipeline_options *options)
{
    struct edges *edges = must_calloc(1, sizeof *edges);
    options->step_sink = (struct step_sink){take_steps, edges};
    return edges;
}

void edges_free(struct edges *edges)
{
    forget_measured(edges);
    free(edges);
}

const struct measured_times *edges_measured(const struct edges *edges, uint16_t number)
{
    return edges->measured[number];
}

static bool has_unmeasured_run(const struct interrupt_figures *row)
{
    return row->self.max.certainty == FIGURE_AT_LEAST;
}

/* No step tells of the exit from a run that the trace began in, but the figures count it as unmeasured. */
static bool may_have_begun_in(const struct edges *edges, const struct figures *total,
                              const struct interrupt_figures *row)
{
    if (total->losses.events || !has_unmeasured_run(row))
        return false;
    double measured = 0, explained = 0;
    for (const struct interrupt_figures *other = total->interrupts;
         other < total->interrupts + total->interrupt_count; other++) {
        const uint64_t told = edges->trails[other->number].unmeasured;
        measured += (double)other->measured;
        explained += (double)MAX_OF(told, other != row && has_unmeasured_run(other));
    }
    return measured / total->timed_runs.value - measured > explained + 0.5;
}

/* What it preempts elsewhere cannot have been nested in it, and so came after its exit. */
static uint64_t wall_in_lead(const struct edges *edges, const struct figures *total, uint16_t number)
{
    uint64_t after = 0;
    for (size_t i = 0; i < total->preemption_count; i++)
        if (total->preemptions[i].interrupt == number)
            after += edges->trails[total->preemptions[i].victim].in_lead;
    return elapsed(after, edges->lead.wall);
}

struct cut_lengths edges_of(const struct edges *edges, const struct figures *total, uint16_t context)
{
    struct cut_lengths cut = edges->trails[context].longest;
    const struct interrupt_figures *row = figures_interrupt(total, context);
    if (row && may_have_begun_in(edges, total, row)) {
        widen(&cut.self, edges->lead.self);
        widen(&cut.wall, wall_in_lead(edges, total, context));
    }
    cut.self = MIN_OF(cut.self, total->unknown_cycles); /* a kernel may idle in a handler */
    return cut;
}

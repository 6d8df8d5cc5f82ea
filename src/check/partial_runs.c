#include "src/check/partial_runs.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct partial_runs {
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

static uint64_t wall_so_far(const struct partial_runs *partial_runs, unsigned level, uint64_t now)
{
    return elapsed(MAX_OF(partial_runs->activity.runs[level].since, partial_runs->start), now);
}

static uint64_t busy_so_far(const struct partial_runs *partial_runs, uint64_t now)
{
    return partial_runs->busy + (partial_runs->activity.depth ? wall_so_far(partial_runs, 0, now) : 0);
}

static void cut_slice(struct partial_runs *partial_runs, uint64_t now)
{
    const uint64_t since = MAX_OF(partial_runs->activity.task_since, partial_runs->start);
    widen(&partial_runs->trails[partial_runs->activity.task].longest.slice,
          elapsed(elapsed(partial_runs->busy_before_slice, busy_so_far(partial_runs, now)),
                  elapsed(since, now)));
}

static struct measured_times *measured_of(struct partial_runs *partial_runs, uint16_t number)
{
    if (!partial_runs->measured[number])
        partial_runs->measured[number] = must_calloc(1, sizeof(struct measured_times));
    return partial_runs->measured[number];
}

static void forget_measured(struct partial_runs *partial_runs)
{
    for (size_t number = 0; number < EXCEPTION_COUNT; number++) {
        free(partial_runs->measured[number]);
        partial_runs->measured[number] = NULL;
    }
}

static void take_exit(struct partial_runs *partial_runs, const struct step *step, bool at_end)
{
    const unsigned level = partial_runs->activity.depth - 1;
    const struct open_run *run = &partial_runs->activity.runs[level];
    struct trail *trail = &partial_runs->trails[run->number];
    const uint64_t wall = wall_so_far(partial_runs, level, step->time),
                   self = elapsed(partial_runs->nested[level], wall);
    if (at_end || (!partial_runs->lost && run->since < partial_runs->start)) {
        widen(&trail->longest.self, self);
        widen(&trail->longest.wall, wall);
    } else if (step->detail & STEP_LATE) {
        trail->untimed.time = step->time;
        trail->untimed.self = self;
        trail->untimed.wall = wall;
    }
    if (!partial_runs->lost && run->kind == STEP_INSIDE) {
        const uint64_t since_start = elapsed(partial_runs->start, step->time);
        widen(&trail->longest.wall, since_start);
        widen(&trail->longest.self, elapsed(partial_runs->busy + partial_runs->nested[level], since_start));
    }
    if (at_end && run->counts_as == run->number)
        trail->longest.last_wall = run->kind == STEP_ENTER ? wall : 0;
    if (!at_end && step->detail & STEP_MEASURED) {
        histogram_add(&measured_of(partial_runs, run->number)->self,
                      step->value < UINT32_MAX ? step->value : self);
        histogram_add(&measured_of(partial_runs, run->number)->wall, wall);
    }
    trail->unmeasured += !(step->detail & STEP_MEASURED);
    if (!level && !partial_runs->lost && !partial_runs->activity.thread_known)
        trail->in_lead += wall;
    *(level ? &partial_runs->nested[level - 1] : &partial_runs->busy) += wall;
}

static void take_task(struct partial_runs *partial_runs, const struct step *step)
{
    const struct activity *activity = &partial_runs->activity;
    struct trail *coming = &partial_runs->trails[step->context];
    if (activity->task == CONTEXT_THREAD)
        partial_runs->tasks_since = step->time;
    else if (!partial_runs->lost && (!activity->task_switched || activity->task_since < partial_runs->start))
        cut_slice(partial_runs, step->time);
    if (!coming->seen && !partial_runs->lost)
        widen(&coming->longest.away, elapsed(partial_runs->tasks_since, step->time));
    coming->seen = partial_runs->trails[activity->task].seen = true;
    partial_runs->trails[activity->task].last = step->time;
    partial_runs->busy_before_slice = busy_so_far(partial_runs, step->time);
}

static void take_end(struct partial_runs *partial_runs, const struct step *step)
{
    struct activity *activity = &partial_runs->activity;
    cut_slice(partial_runs, step->time);
    for (; activity->depth; activity->depth--)
        take_exit(partial_runs, step, true);
    for (size_t context = 0; context < CONTEXT_COUNT; context++) {
        struct trail *trail = &partial_runs->trails[context];
        trail->longest.ends_in_entry = trail->entered_late && trail->last == step->time;
        const uint64_t entered = trail->longest.ends_in_entry ? trail->before_last : trail->last;
        if (context < EXCEPTION_COUNT)
            widen(&trail->longest.period, elapsed(MAX_OF(entered, partial_runs->resumed), step->time));
        else if (activity->task != CONTEXT_THREAD && activity->task != context)
            widen(&trail->longest.away, elapsed(MAX_OF(trail->last, partial_runs->tasks_since), step->time));
        if (context < EXCEPTION_COUNT && entered > partial_runs->resumed)
            trail->longest.last_period = elapsed(entered, step->time);
        if (trail->untimed.time == step->time) {
            widen(&trail->longest.self, trail->untimed.self);
            widen(&trail->longest.wall, trail->untimed.wall);
        }
    }
}

static void take_start(struct partial_runs *partial_runs, uint64_t now)
{
    forget_measured(partial_runs);
    memset(partial_runs->trails, 0, sizeof partial_runs->trails);
    memset(partial_runs->nested, 0, sizeof partial_runs->nested);
    partial_runs->start = partial_runs->resumed = partial_runs->tasks_since = now;
    partial_runs->busy = partial_runs->busy_before_slice = 0;
    partial_runs->lead = (struct cut_lengths){0};
    partial_runs->lost = false;
}

static void take_entry(struct partial_runs *partial_runs, const struct step *step)
{
    struct trail *trail = &partial_runs->trails[step->context];
    if (partial_runs->activity.depth < EXCEPTION_COUNT)
        partial_runs->nested[partial_runs->activity.depth] = 0;
    if (step->kind == STEP_INSIDE)
        return;
    if (!trail->seen && !partial_runs->lost)
        widen(&trail->longest.period, elapsed(partial_runs->start, step->time));
    if (trail->seen && trail->losses_at_entry == partial_runs->losses && !trail->entered_late &&
        !(step->detail & STEP_LATE))
        histogram_add(&measured_of(partial_runs, step->context)->period, elapsed(trail->last, step->time));
    trail->losses_at_entry = partial_runs->losses;
    trail->seen = true;
    trail->entered_late = step->detail & STEP_LATE;
    trail->before_last = trail->last;
    trail->last = step->time;
}

static void take_step(struct partial_runs *partial_runs, const struct step *step)
{
    /* The first timestamp reaches back to before the capture began. */
    if (!partial_runs->begun && step_has(step, STEP_IN_TRACE)) {
        partial_runs->begun = true;
        partial_runs->start = partial_runs->resumed = step->time;
    }
    const bool ends_lead = step->kind == STEP_THREAD || step->kind == STEP_LOSS;
    if (ends_lead && !partial_runs->lost && !partial_runs->activity.thread_known) {
        partial_runs->lead.wall = elapsed(partial_runs->start, step->time);
        partial_runs->lead.self = elapsed(busy_so_far(partial_runs, step->time), partial_runs->lead.wall);
    }

    if (step->kind == STEP_ENTER || step->kind == STEP_INSIDE) {
        take_entry(partial_runs, step);
    } else if (step->kind == STEP_EXIT && partial_runs->activity.depth) {
        take_exit(partial_runs, step, false);
    } else if (step->kind == STEP_TASK) {
        take_task(partial_runs, step);
    } else if (step->kind == STEP_START) {
        take_start(partial_runs, step->time);
    } else if (step->kind == STEP_LOSS) {
        if (step->value == LOSS_END)
            take_end(partial_runs, step);
        partial_runs->lost = true;
        partial_runs->losses++;
        partial_runs->resumed = step->time;
    }
    activity_follow(&partial_runs->activity, step);
}

static void take_steps(void *context, const struct step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take_step(context, &steps[i]);
}

struct partial_runs *partial_runs_follow(struct pipeline_options *options)
{
    struct partial_runs *partial_runs = must_calloc(1, sizeof *partial_runs);
    options->step_sink = (struct step_sink){take_steps, partial_runs};
    return partial_runs;
}

void partial_runs_free(struct partial_runs *partial_runs)
{
    forget_measured(partial_runs);
    free(partial_runs);
}

const struct measured_times *partial_runs_measured(const struct partial_runs *partial_runs, uint16_t number)
{
    return partial_runs->measured[number];
}

static bool has_unmeasured_run(const struct interrupt_figures *row)
{
    return row->self.max.certainty == FIGURE_AT_LEAST;
}

/* No step tells of the exit from a run that the trace began in, but the figures count it as unmeasured. */
static bool may_have_begun_in(const struct partial_runs *partial_runs, const struct figures *total,
                              const struct interrupt_figures *row)
{
    if (total->losses.events || !has_unmeasured_run(row))
        return false;
    double measured = 0, explained = 0;
    for (const struct interrupt_figures *other = total->interrupts;
         other < total->interrupts + total->interrupt_count; other++) {
        const uint64_t told = partial_runs->trails[other->number].unmeasured;
        measured += (double)other->measured;
        explained += (double)MAX_OF(told, other != row && has_unmeasured_run(other));
    }
    return measured / total->timed_runs.value - measured > explained + 0.5;
}

/* What it preempts elsewhere cannot have been nested in it, and so came after its exit. */
static uint64_t wall_in_lead(const struct partial_runs *partial_runs, const struct figures *total,
                             uint16_t number)
{
    uint64_t after = 0;
    for (size_t i = 0; i < total->preemption_count; i++)
        if (total->preemptions[i].interrupt == number)
            after += partial_runs->trails[total->preemptions[i].victim].in_lead;
    return elapsed(after, partial_runs->lead.wall);
}

struct cut_lengths partial_runs_of(const struct partial_runs *partial_runs, const struct figures *total,
                                   uint16_t context)
{
    struct cut_lengths cut = partial_runs->trails[context].longest;
    const struct interrupt_figures *row = figures_interrupt(total, context);
    if (row && may_have_begun_in(partial_runs, total, row)) {
        widen(&cut.self, partial_runs->lead.self);
        widen(&cut.wall, wall_in_lead(partial_runs, total, context));
    }
    cut.self = MIN_OF(cut.self, total->unknown_cycles); /* a kernel may idle in a handler */
    return cut;
}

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

    struct context_state {
        struct cut_lengths longest;
        bool seen;
        uint64_t unmeasured, in_lead; /* runs; the wall time of its outermost ones */
        uint64_t last, before_last;   /* entry, or switch away */
        bool entered_late;
        uint64_t losses_at_entry;
        struct {
            uint64_t time, self, wall;
        } untimed; /* the last exit that had no timestamp on time */
    } states[CONTEXT_COUNT];
};

static void widen(uint64_t *longest, uint64_t length)
{
    *longest = MAX_OF(*longest, length);
}

static uint64_t elapsed(uint64_t from, uint64_t to)
{
    return to - MIN_OF(from, to);
}

static uint64_t wall_so_far(const struct partial_runs *runs, unsigned level, uint64_t now)
{
    return elapsed(MAX_OF(runs->activity.runs[level].since, runs->start), now);
}

static uint64_t busy_so_far(const struct partial_runs *runs, uint64_t now)
{
    return runs->busy + (runs->activity.depth ? wall_so_far(runs, 0, now) : 0);
}

static void cut_slice(struct partial_runs *runs, uint64_t now)
{
    const uint64_t since = MAX_OF(runs->activity.task_since, runs->start);
    widen(&runs->states[runs->activity.task].longest.slice,
          elapsed(elapsed(runs->busy_before_slice, busy_so_far(runs, now)), elapsed(since, now)));
}

static struct measured_times *measured_of(struct partial_runs *runs, uint16_t number)
{
    if (!runs->measured[number])
        runs->measured[number] = must_calloc(1, sizeof(struct measured_times));
    return runs->measured[number];
}

static void forget_measured(struct partial_runs *runs)
{
    for (size_t number = 0; number < EXCEPTION_COUNT; number++) {
        free(runs->measured[number]);
        runs->measured[number] = NULL;
    }
}

static void take_exit(struct partial_runs *runs, const struct step *step, bool at_end)
{
    const unsigned level = runs->activity.depth - 1;
    const struct open_run *run = &runs->activity.runs[level];
    struct context_state *state = &runs->states[run->number];
    const uint64_t wall = wall_so_far(runs, level, step->time), self = elapsed(runs->nested[level], wall);
    if (at_end || (!runs->lost && run->since < runs->start)) {
        widen(&state->longest.self, self);
        widen(&state->longest.wall, wall);
    } else if (step->detail & STEP_LATE) {
        state->untimed.time = step->time;
        state->untimed.self = self;
        state->untimed.wall = wall;
    }
    if (!runs->lost && run->kind == STEP_INSIDE) {
        const uint64_t since_start = elapsed(runs->start, step->time);
        widen(&state->longest.wall, since_start);
        widen(&state->longest.self, elapsed(runs->busy + runs->nested[level], since_start));
    }
    if (at_end && run->counts_as == run->number)
        state->longest.last_wall = run->kind == STEP_ENTER ? wall : 0;
    if (!at_end && step->detail & STEP_MEASURED) {
        histogram_add(&measured_of(runs, run->number)->self, step->value < UINT32_MAX ? step->value : self);
        histogram_add(&measured_of(runs, run->number)->wall, wall);
    }
    state->unmeasured += !(step->detail & STEP_MEASURED);
    if (!level && !runs->lost && !runs->activity.thread_known)
        state->in_lead += wall;
    *(level ? &runs->nested[level - 1] : &runs->busy) += wall;
}

static void take_task(struct partial_runs *runs, const struct step *step)
{
    const struct activity *activity = &runs->activity;
    struct context_state *coming = &runs->states[step->context];
    if (activity->task == CONTEXT_THREAD)
        runs->tasks_since = step->time;
    else if (!runs->lost && (!activity->task_switched || activity->task_since < runs->start))
        cut_slice(runs, step->time);
    if (!coming->seen && !runs->lost)
        widen(&coming->longest.away, elapsed(runs->tasks_since, step->time));
    coming->seen = runs->states[activity->task].seen = true;
    runs->states[activity->task].last = step->time;
    runs->busy_before_slice = busy_so_far(runs, step->time);
}

static void take_end(struct partial_runs *runs, const struct step *step)
{
    struct activity *activity = &runs->activity;
    cut_slice(runs, step->time);
    for (; activity->depth; activity->depth--)
        take_exit(runs, step, true);
    for (size_t context = 0; context < CONTEXT_COUNT; context++) {
        struct context_state *state = &runs->states[context];
        state->longest.ends_in_entry = state->entered_late && state->last == step->time;
        const uint64_t entered = state->longest.ends_in_entry ? state->before_last : state->last;
        if (context < EXCEPTION_COUNT)
            widen(&state->longest.period, elapsed(MAX_OF(entered, runs->resumed), step->time));
        else if (activity->task != CONTEXT_THREAD && activity->task != context)
            widen(&state->longest.away, elapsed(MAX_OF(state->last, runs->tasks_since), step->time));
        if (context < EXCEPTION_COUNT && entered > runs->resumed)
            state->longest.last_period = elapsed(entered, step->time);
        if (state->untimed.time == step->time) {
            widen(&state->longest.self, state->untimed.self);
            widen(&state->longest.wall, state->untimed.wall);
        }
    }
}

static void take_start(struct partial_runs *runs, uint64_t now)
{
    forget_measured(runs);
    memset(runs->states, 0, sizeof runs->states);
    memset(runs->nested, 0, sizeof runs->nested);
    runs->start = runs->resumed = runs->tasks_since = now;
    runs->busy = runs->busy_before_slice = 0;
    runs->lead = (struct cut_lengths){0};
    runs->lost = false;
}

static void take_entry(struct partial_runs *runs, const struct step *step)
{
    struct context_state *state = &runs->states[step->context];
    if (runs->activity.depth < EXCEPTION_COUNT)
        runs->nested[runs->activity.depth] = 0;
    if (step->kind == STEP_INSIDE)
        return;
    if (!state->seen && !runs->lost)
        widen(&state->longest.period, elapsed(runs->start, step->time));
    if (state->seen && state->losses_at_entry == runs->losses && !state->entered_late &&
        !(step->detail & STEP_LATE))
        histogram_add(&measured_of(runs, step->context)->period, elapsed(state->last, step->time));
    state->losses_at_entry = runs->losses;
    state->seen = true;
    state->entered_late = step->detail & STEP_LATE;
    state->before_last = state->last;
    state->last = step->time;
}

static void take_step(struct partial_runs *runs, const struct step *step)
{
    /* The first timestamp reaches back to before the capture began. */
    if (!runs->begun && step_has(step, STEP_IN_TRACE)) {
        runs->begun = true;
        runs->start = runs->resumed = step->time;
    }
    const bool ends_lead = step->kind == STEP_THREAD || step->kind == STEP_LOSS;
    if (ends_lead && !runs->lost && !runs->activity.thread_known) {
        runs->lead.wall = elapsed(runs->start, step->time);
        runs->lead.self = elapsed(busy_so_far(runs, step->time), runs->lead.wall);
    }

    if (step->kind == STEP_ENTER || step->kind == STEP_INSIDE) {
        take_entry(runs, step);
    } else if (step->kind == STEP_EXIT && runs->activity.depth) {
        take_exit(runs, step, false);
    } else if (step->kind == STEP_TASK) {
        take_task(runs, step);
    } else if (step->kind == STEP_START) {
        take_start(runs, step->time);
    } else if (step->kind == STEP_LOSS) {
        if (step->value == LOSS_END)
            take_end(runs, step);
        runs->lost = true;
        runs->losses++;
        runs->resumed = step->time;
    }
    activity_follow(&runs->activity, step);
}

static void take_steps(void *context, const struct step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take_step(context, &steps[i]);
}

struct partial_runs *partial_runs_follow(struct pipeline_options *options)
{
    struct partial_runs *runs = must_calloc(1, sizeof *runs);
    options->step_sink = (struct step_sink){take_steps, runs};
    return runs;
}

void partial_runs_free(struct partial_runs *runs)
{
    forget_measured(runs);
    free(runs);
}

const struct measured_times *partial_runs_measured(const struct partial_runs *runs, uint16_t number)
{
    return runs->measured[number];
}

static bool has_unmeasured_run(const struct interrupt_figures *row)
{
    return row->self.max.certainty == FIGURE_AT_LEAST;
}

/* No step tells of the exit from a run that the trace began in, but the figures count it as unmeasured. */
static bool may_have_begun_in(const struct partial_runs *runs, const struct figures *total,
                              const struct interrupt_figures *row)
{
    if (total->losses.events || !has_unmeasured_run(row))
        return false;
    double measured = 0, explained = 0;
    for (const struct interrupt_figures *other = total->interrupts;
         other < total->interrupts + total->interrupt_count; other++) {
        const uint64_t told = runs->states[other->number].unmeasured;
        measured += (double)other->measured;
        explained += (double)MAX_OF(told, other != row && has_unmeasured_run(other));
    }
    return measured / total->timed_runs.value - measured > explained + 0.5;
}

/* A handler that this interrupt preempts elsewhere cannot have preempted it, and so ran after its exit. */
static uint64_t wall_in_lead(const struct partial_runs *runs, const struct figures *total, uint16_t number)
{
    uint64_t after = 0;
    for (size_t i = 0; i < total->preemption_count; i++)
        if (total->preemptions[i].interrupt == number)
            after += runs->states[total->preemptions[i].victim].in_lead;
    return elapsed(after, runs->lead.wall);
}

struct cut_lengths partial_runs_of(const struct partial_runs *runs, const struct figures *total,
                                   uint16_t context)
{
    struct cut_lengths cut = runs->states[context].longest;
    const struct interrupt_figures *row = figures_interrupt(total, context);
    if (row && may_have_begun_in(runs, total, row)) {
        widen(&cut.self, runs->lead.self);
        widen(&cut.wall, wall_in_lead(runs, total, context));
    }
    cut.self = MIN_OF(cut.self, total->unknown_cycles); /* a kernel may idle in a handler */
    return cut;
}

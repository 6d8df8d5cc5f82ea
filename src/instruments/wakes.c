/* Times each wake of a task, from the writes to its state. docs/tasks.md has the rules. */
#include "probe/base/memory.h"
#include "src/instruments/instrument.h"
#include "src/profile/coverage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* So much trace, from before the comparator was set, may follow the message that tells of it. */
#define START_SECONDS 0.1
#define EXCEPTION_SVCALL 11

struct wake {
    uint64_t time, delay;
    uint16_t waker;
};

struct wake_sums {
    uint64_t wakes, polls;
    uint64_t missed;                /* wakes with no true delay */
    uint64_t doubts;                /* overflows, and writes that may have been wakes */
    uint64_t gaps;                  /* other losses, and times that the comparator was set again */
    uint64_t starts;                /* times that it was set */
    uint64_t cycles_on, cycles_off; /* since it was first set */
    uint64_t open;                  /* so far, of a delay that has not ended */
    uint64_t rounding;              /* cycles by which each delay may be off */
    uint64_t by_waker[CONTEXT_COUNT];
    struct wake worst[WORST_RUN_LIMIT];
    struct histogram delays;
};

struct wake_row {
    uint16_t context, build;
    bool is_async;
    struct wake_sums sums[PART_COUNT];
};

struct wakes {
    struct wake_row *rows[WAKE_ROW_LIMIT];
    size_t count;
    uint64_t now, settled, clock_hz;

    /* Of the task that is traced now. */
    struct wake_row *row; /* NULL if there is none */
    struct wake_trace trace;
    uint64_t serial; /* see struct traced_task */
    enum readiness readiness;
    bool is_pending, is_late; /* `pending` awaits the core; its timestamp was late */
    struct wake pending;
};

static void settle(struct wakes *all)
{
    for (size_t i = 0; i < all->count; i++) {
        struct wake_sums *sums = &all->rows[i]->sums[OPEN];
        *(all->rows[i] == all->row ? &sums->cycles_on : &sums->cycles_off) += all->now - all->settled;
    }
    all->settled = all->now;
}

static void lose_track(struct wakes *all)
{
    if (all->row)
        all->row->sums[OPEN].missed += all->is_pending;
    all->is_pending = false;
    all->readiness = READINESS_UNKNOWN;
}

static void stop(struct wakes *all)
{
    settle(all);
    lose_track(all);
    all->row = NULL;
}

/* A task has a row for each build. With no room, the oldest gives way. */
static struct wake_row *row_for(struct wakes *all, const struct traced_task *task)
{
    for (size_t i = 0; i < all->count; i++) {
        struct wake_row *row = all->rows[i];
        if (row->context != task->context)
            continue;
        if (row->build != task->build)
            *row = (struct wake_row){.context = task->context, .build = task->build};
        else
            row->sums[OPEN].gaps++;
        return row;
    }
    if (all->count == WAKE_ROW_LIMIT) {
        free(all->rows[0]);
        memmove((void *)all->rows, (void *)(all->rows + 1), --all->count * sizeof(struct wake_row *));
    }
    struct wake_row *row = all->rows[all->count++] = must_calloc(1, sizeof *row);
    row->context = task->context;
    row->build = task->build;
    return row;
}

static void follow_comparator(struct wakes *all, const struct instrument_context *env)
{
    const struct traced_task *task = &env->waking;
    if (task->serial == all->serial && (!all->row || task->build == env->build))
        return;
    stop(all);
    all->serial = task->serial;
    all->trace = task->trace;
    if (!task->trace.rule.size || task->context < CONTEXT_FIRST_TASK || task->build != env->build)
        return;
    all->row = row_for(all, task);
    all->row->is_async = task->trace.flags & WAKES_OF_ASYNC_TASK;
    all->row->sums[OPEN].starts++;
    all->readiness = task->trace.flags & WAKES_FOUND_WAITING ? READINESS_WAITS : READINESS_UNKNOWN;
}

static void rank(struct wake_sums *sums, struct wake wake)
{
    size_t place = WORST_RUN_LIMIT;
    while (place && wake.delay > sums->worst[place - 1].delay)
        place--;
    if (place == WORST_RUN_LIMIT)
        return;
    memmove(&sums->worst[place + 1], &sums->worst[place], (WORST_RUN_LIMIT - 1 - place) * sizeof wake);
    sums->worst[place] = wake;
}

static void keep_worst_in_timeline(const struct wakes *all, struct instrument_findings *findings)
{
    findings->wake_range_count = 0;
    for (size_t i = 0; i < all->count * 2; i++) {
        const struct wake *worst = all->rows[i / 2]->sums[i % 2 ? OPEN : TOTAL].worst;
        for (const struct wake *it = worst; it < worst + WORST_RUN_LIMIT && it->delay; it++)
            findings->wake_ranges[findings->wake_range_count++] =
                (struct cycle_range){it->time, it->time + it->delay};
    }
}

static void end_delay(struct wakes *all, const struct instrument_context *env, bool is_late)
{
    struct wake_sums *sums = &all->row->sums[OPEN];
    const uint64_t prescaler = settings_get(env->settings, SETTING_PRESCALER, 1);
    if (!all->is_pending)
        return;
    all->is_pending = false;
    all->pending.delay = all->now - all->pending.time;
    if (is_late || all->is_late || !all->pending.delay) {
        sums->missed++;
        return;
    }
    sums->rounding = MAX_OF(sums->rounding, prescaler > 1 ? MIN_OF(prescaler, 64) : 0);
    histogram_add(&sums->delays, all->pending.delay);
    if (all->pending.delay <= sums->worst[WORST_RUN_LIMIT - 1].delay)
        return;
    rank(sums, all->pending);
    keep_worst_in_timeline(all, env->findings);
}

/* A call into the kernel by SVC is the calling task's own doing. */
static uint16_t find_waker(const struct instrument_context *env)
{
    const struct activity *activity = &env->activity;
    if (activity->is_monitored || settings_get(env->settings, SETTING_TURN, TURN_TIMED) != TURN_TIMED)
        return CONTEXT_UNKNOWN;
    const uint16_t running = activity_running(activity);
    return running == EXCEPTION_SVCALL && activity->depth == 1 && activity->task != CONTEXT_THREAD
               ? activity->task
               : running;
}

static void count_wake(struct wakes *all, const struct instrument_context *env)
{
    all->row->sums[OPEN].wakes++;
    all->row->sums[OPEN].by_waker[find_waker(env)]++;
}

static void begin_delay(struct wakes *all, const struct instrument_context *env, bool is_late)
{
    all->is_pending = true;
    all->is_late = is_late;
    all->pending = (struct wake){.time = all->now, .waker = find_waker(env)};
}

/* Each wake sets the flag, also while it is set. The delay is from the first. */
static void take_flag(struct wakes *all, const struct instrument_context *env, enum readiness next,
                      bool is_late)
{
    if (next == READINESS_WAITS) {
        all->row->sums[OPEN].polls++;
        end_delay(all, env, is_late);
        return;
    }
    count_wake(all, env);
    if (all->readiness == READINESS_WAITS)
        begin_delay(all, env, is_late);
}

static void take_state(struct wakes *all, const struct instrument_context *env, enum readiness next,
                       bool is_late)
{
    struct wake_sums *sums = &all->row->sums[OPEN];
    const bool is_current = env->activity.task == all->row->context;
    if (next == READINESS_WAITS) {
        all->is_pending = false; /* it was suspended before it ran, so there is no delay */
    } else if (all->readiness == READINESS_UNKNOWN) {
        sums->doubts += !is_current;
    } else if (all->readiness == READINESS_WAITS) {
        count_wake(all, env);
        if (!is_current)
            begin_delay(all, env, is_late);
    }
}

static void take_write(struct wakes *all, const struct instrument_context *env, const struct step *step)
{
    const unsigned size = step_data_size(step);
    if (size < all->trace.rule.size) {
        all->row->sums[OPEN].doubts++;
        lose_track(all);
        return;
    }
    /* A wider write covers its neighbours too. */
    const uint32_t bits = step->value >> 8 * (all->trace.address & (size - 1) & 3);
    const enum readiness next =
        wake_rule_apply(all->trace.rule, bits & UINT32_MAX >> (32 - 8 * all->trace.rule.size));
    if (next == READINESS_UNKNOWN)
        return;
    (all->row->is_async ? take_flag : take_state)(all, env, next, step->detail & DATA_LATE);
    all->readiness = next;
}

static void take_switch(struct wakes *all, const struct instrument_context *env, const struct step *step)
{
    if (step->context == CONTEXT_THREAD) {
        lose_track(all);
    } else if (step->value == all->trace.task && step->context != all->row->context) {
        stop(all); /* another task has its control block */
    } else if (step->context == all->row->context) {
        /* The first switch that is seen is not marked as one, and nor is a task that a poll has found. */
        end_delay(all, env, step->detail & STEP_LATE || !(step->detail & STEP_MEASURED));
    }
}

static bool take(void *state, const struct instrument_context *env, const struct step *step)
{
    struct wakes *all = state;
    all->now = MAX_OF(all->now, step->time);
    if (step->kind == STEP_CLOCK) {
        all->clock_hz = env->epoch.clock_hz;
        follow_comparator(all, env);
    } else if (step->kind == STEP_START) {
        all->settled = all->now;
        all->is_pending = false;
        env->findings->wake_range_count = 0;
        for (size_t i = 0; i < all->count; i++)
            memset(all->rows[i]->sums, 0, sizeof all->rows[i]->sums);
    } else if (!all->row) {
        return false;
    } else if (step->kind == STEP_DATA) {
        if ((step->detail & 0xf) == DATA_WRITE && step->context == all->trace.comparator)
            take_write(all, env, step);
    } else if (step->kind == STEP_TASK && !all->row->is_async) {
        take_switch(all, env, step);
    } else if (step->kind == STEP_LOSS && step->value == LOSS_END) {
        all->row->sums[OPEN].open = all->is_pending && !all->is_late ? all->now - all->pending.time : 0;
        all->is_pending = false;
        all->readiness = READINESS_UNKNOWN;
    } else if (step->kind == STEP_LOSS) {
        ++*(step->value == LOSS_OVERFLOW ? &all->row->sums[OPEN].doubts : &all->row->sums[OPEN].gaps);
        lose_track(all);
    }
    return false;
}

static void merge(struct wake_sums *sums, const struct wake_sums *later)
{
    sums->wakes += later->wakes;
    sums->polls += later->polls;
    sums->missed += later->missed;
    sums->doubts += later->doubts;
    sums->gaps += later->gaps;
    sums->starts += later->starts;
    sums->cycles_on += later->cycles_on;
    sums->cycles_off += later->cycles_off;
    sums->open = later->open;
    sums->rounding = MAX_OF(sums->rounding, later->rounding);
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        sums->by_waker[context] += later->by_waker[context];
    for (size_t place = 0; place < WORST_RUN_LIMIT; place++)
        rank(sums, later->worst[place]);
    histogram_merge(&sums->delays, &later->delays);
}

static void close_window(void *state, const struct instrument_context *env, uint64_t now)
{
    struct wakes *all = state;
    (void)env;
    all->now = MAX_OF(all->now, now);
    settle(all);
    if (all->row && all->is_pending && !all->is_late)
        all->row->sums[OPEN].open = all->now - all->pending.time;
    for (size_t i = 0; i < all->count; i++) {
        struct wake_sums *sums = all->rows[i]->sums;
        merge(&sums[TOTAL], &sums[OPEN]);
        sums[CLOSED] = sums[OPEN];
        memset(&sums[OPEN], 0, sizeof sums[OPEN]);
    }
}

/* The time in which the comparator was set. Where the clock stops, cycles tell only whether that is all. */
static struct duration traced_length(const struct wake_sums *sums, const struct figures *figures,
                                     double clock_hz)
{
    if (!sums->starts && !sums->cycles_off)
        return figures->length;
    if (figures_clock_stops(figures) || clock_hz <= 0)
        return (struct duration){.seconds = -1};
    const double cycles = (double)sums->cycles_on;
    const struct duration length = {cycles, cycles / clock_hz, FIGURE_ESTIMATE,
                                    (double)MAX_OF(sums->starts, 1) * START_SECONDS * clock_hz};
    return duration_allowing(length, figures->clock_error);
}

static struct figure rate_of(const struct wake_sums *sums, const struct figures *figures,
                             struct duration length)
{
    const double wakes = (double)sums->wakes, doubts = (double)sums->doubts;
    if (!length.certainty || length.certainty == FIGURE_AT_LEAST || length.seconds <= 0 ||
        length.cycles <= 0 || figures->clock_may_stop)
        return (struct figure){0};
    const double rate = wakes / length.seconds;
    const double blur = fmax(length.error / length.cycles, figures->length_error / length.seconds);
    if (length.certainty == FIGURE_EXACT && !sums->gaps)
        return (struct figure){rate, sums->doubts ? FIGURE_AT_LEAST : FIGURE_EXACT, 0};
    if (blur > 0.5)
        return (struct figure){0};
    /* One overflow may hide many wakes. */
    if (doubts * doubts > wakes)
        return (struct figure){rate / (1 + blur), FIGURE_AT_LEAST, 0};
    const double unsure = 1 + 2 * (doubts + (double)sums->gaps) + (sums->gaps ? 3 * sqrt(wakes) : 0);
    return (struct figure){rate, FIGURE_ESTIMATE, (rate * blur + unsure / length.seconds) / (1 - blur)};
}

static void list_wakers(struct wake_figures *row, const struct wake_sums *sums)
{
    const enum certainty certainty = sums->by_waker[CONTEXT_UNKNOWN] ? FIGURE_AT_LEAST : row->count.certainty;
    for (uint16_t context = 0; context < (uint16_t)CONTEXT_COUNT; context++) {
        const double count = (double)sums->by_waker[context];
        size_t place = row->waker_count;
        while (place && count > row->wakers[place - 1].count.value)
            place--;
        if (!sums->by_waker[context] || context == CONTEXT_UNKNOWN || place == WAKER_LIMIT)
            continue;
        row->waker_count = MIN_OF(row->waker_count + 1, WAKER_LIMIT);
        memmove(&row->wakers[place + 1], &row->wakers[place],
                (row->waker_count - 1 - place) * sizeof *row->wakers);
        row->wakers[place] = (struct waker){context, {count, certainty, 0}};
    }
}

static void share_row(const struct wake_sums *sums, const struct figures *figures, double clock_hz,
                      struct wake_figures *row)
{
    const bool has_gaps = sums->gaps || sums->cycles_off;
    const enum certainty certainty = has_gaps || sums->doubts ? FIGURE_AT_LEAST : FIGURE_EXACT;
    if (!sums->cycles_on && !sums->wakes)
        return;
    row->traced = traced_length(sums, figures, clock_hz);
    row->count = (struct figure){(double)sums->wakes, certainty, 0};
    row->polls = (struct figure){(double)sums->polls, row->is_async ? certainty : FIGURE_UNKNOWN, 0};
    row->rate = rate_of(sums, figures, row->traced);
    row->missed = sums->missed + sums->doubts + has_gaps;
    const struct coverage coverage = {(double)(sums->missed + sums->doubts), has_gaps, false, sums->open,
                                      (double)sums->rounding};
    row->delay = coverage_mark(coverage, &sums->delays, clock_hz, figures->clock_error, &row->bins);
    list_wakers(row, sums);
    for (const struct wake *it = sums->worst; it < sums->worst + WORST_RUN_LIMIT && it->delay; it++) {
        const double cycles = (double)it->delay;
        const struct duration delay = {cycles, clock_hz > 0 ? cycles / clock_hz : -1,
                                       sums->rounding ? FIGURE_ESTIMATE : FIGURE_EXACT,
                                       (double)sums->rounding};
        row->worst[row->worst_count++] = (struct worst_wake){duration_allowing(delay, figures->clock_error),
                                                             it->time, it->time + it->delay, it->waker};
    }
}

static void share(const void *state, enum part part, struct figures *figures)
{
    const struct wakes *all = state;
    struct wake_figures *rows = must_calloc(all->count + 1, sizeof *rows);
    const double clock_hz = figures->mixed_clocks || figures->host_clock_hz > 0 ? 0 : (double)all->clock_hz;
    for (size_t i = 0; i < all->count; i++) {
        const struct wake_row *row = all->rows[i];
        rows[i] = (struct wake_figures){
            .context = row->context, .is_on = row == all->row, .is_async = row->is_async};
        share_row(&row->sums[part], figures, clock_hz, &rows[i]);
    }
    figures->measurements.wakes = rows;
    figures->measurements.wake_count = all->count;
}

static void close_rows(void *state)
{
    struct wakes *all = state;
    for (size_t i = 0; i < all->count; i++)
        free(all->rows[i]);
}

const struct instrument_type wake_instrument = {.size = sizeof(struct wakes),
                                                .close = close_rows,
                                                .take = take,
                                                .close_window = close_window,
                                                .share = share};

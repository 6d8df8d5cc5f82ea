/* The wraps of the DWT's event counters, each over the time that it was on, and the PMU's overflows. */
#include "probe/base/memory.h"
#include "src/instruments/instrument.h"

#include <math.h>

#define UNCOUNTED_DIFFERENCE 0.1 /* as a part of the share */

struct counter_sums {
    uint64_t wraps[EVENT_COUNTER_COUNT], cycles_on[EVENT_COUNTER_COUNT];
    uint64_t pmu_overflows[PMU_COUNTER_COUNT];
};

struct counters {
    bool is_told; /* the records say which are on; else only a wrap shows that one is */
    uint8_t on, ever_on;
    uint64_t settled;
    struct counter_sums open, closed, total;
};

static void settle(struct counters *counters, uint64_t time)
{
    for (size_t i = 0; i < EVENT_COUNTER_COUNT; i++)
        if (counters->on >> i & 1)
            counters->open.cycles_on[i] += time - MIN_OF(counters->settled, time);
    counters->settled = MAX_OF(counters->settled, time);
}

static void count_bits(uint64_t *counts, size_t count, uint32_t bits)
{
    for (size_t i = 0; i < count; i++)
        counts[i] += bits >> i & 1;
}

static bool take(void *state, const struct instrument_context *env, const struct step *step)
{
    struct counters *counters = state;
    if (step->kind == STEP_COUNTER) {
        const uint8_t wrapped =
            (uint8_t)(step->value & (counters->is_told ? counters->on : ALL_EVENT_COUNTERS));
        count_bits(counters->open.wraps, EVENT_COUNTER_COUNT, wrapped);
        counters->ever_on |= wrapped;
    } else if (step->kind == STEP_PMU) {
        count_bits(counters->open.pmu_overflows, PMU_COUNTER_COUNT, step->value);
    } else if (step->kind == STEP_CLOCK) {
        settle(counters, step->time);
        counters->is_told = settings_has(env->settings, SETTING_COUNTERS);
        counters->on = settings_get(env->settings, SETTING_COUNTERS, 0) & ALL_EVENT_COUNTERS;
        counters->ever_on |= counters->on;
    } else if (step->kind == STEP_START) {
        counters->settled = step->time;
        counters->open = (struct counter_sums){0};
    }
    return false;
}

static void close_window(void *state, const struct instrument_context *env, uint64_t now)
{
    struct counters *counters = state;
    (void)env;
    settle(counters, now);
    for (size_t i = 0; i < EVENT_COUNTER_COUNT; i++) {
        counters->total.wraps[i] += counters->open.wraps[i];
        counters->total.cycles_on[i] += counters->open.cycles_on[i];
    }
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++)
        counters->total.pmu_overflows[i] += counters->open.pmu_overflows[i];
    counters->closed = counters->open;
    counters->open = (struct counter_sums){0};
}

static struct counter_figures figures_of(uint64_t wraps, uint64_t cycles_on, bool is_told,
                                         const struct figures *figures)
{
    const double count = (double)wraps * COUNTS_IN_A_WRAP;
    const uint64_t cycles = is_told ? cycles_on : figures->cycles;
    const bool in_part = cycles < figures->cycles;
    const bool time_lost = figures->losses.events > figures->losses.overflows;
    const enum certainty certainty =
        is_told && figures->timed && !in_part && !figures->losses.events ? FIGURE_EXACT : FIGURE_AT_LEAST;
    struct counter_figures row = {0};
    if (wraps || cycles_on)
        row.count = (struct figure){count, certainty, 0};
    if (!row.count.certainty || !figures->timed || !cycles)
        return row;
    /* The time that was not counted may differ from the rest, and each loss may have cost a packet or two. */
    const double share = fmin(count / (double)cycles, 1);
    const double error =
        share * UNCOUNTED_DIFFERENCE + (4 * sqrt((double)wraps) + 1 + 2 * (double)figures->losses.events) *
                                           COUNTS_IN_A_WRAP / (double)cycles;
    row.share = in_part || time_lost ? (struct figure){share, FIGURE_ESTIMATE, fmin(error, 1)}
                                     : (struct figure){share, certainty, 0};
    if (is_told)
        row.time_on = (struct figure){fmin((double)cycles / (double)figures->cycles, 1), FIGURE_EXACT, 0};
    return row;
}

/* Each cycle that no counter claims begins an instruction, and a folded instruction needs none. */
static struct figure cycles_per_instruction(const struct counter_figures *rows, const struct figures *figures)
{
    struct figure asleep = rows[COUNTER_SLEEP].share;
    if (!asleep.certainty && figures->sleep_load.certainty && !figures_clock_stops(figures))
        asleep = (struct figure){figures->sleep_load.value, FIGURE_ESTIMATE, figures->sleep_load.error};
    double instructions = 1, doubt = 0;
    bool exact = true;
    for (enum event_counter counter = 0; counter < EVENT_COUNTER_COUNT; counter++) {
        const struct figure share = counter == COUNTER_SLEEP ? asleep : rows[counter].share;
        if (!share.certainty)
            return (struct figure){0};
        exact &= share.certainty == FIGURE_EXACT;
        doubt += share.certainty == FIGURE_AT_LEAST ? share.value * UNCOUNTED_DIFFERENCE : share.error;
        instructions += counter == COUNTER_FOLD ? share.value : -share.value;
    }
    /* With few instructions, what the counters held at either end outweighs them. */
    const double blur = EVENT_COUNTER_COUNT * COUNTS_IN_A_WRAP / (double)figures->cycles;
    if (instructions <= 2 * blur || asleep.value >= 1)
        return (struct figure){0};
    const double value = (1 - asleep.value) / instructions;
    if (exact && blur < instructions / 500)
        return (struct figure){value, FIGURE_EXACT, 0};
    return (struct figure){value, FIGURE_ESTIMATE, value * (doubt + blur) / instructions};
}

static void share(const void *state, enum part part, struct figures *figures)
{
    const struct counters *counters = state;
    const struct counter_sums *sums = part == TOTAL ? &counters->total : &counters->closed;
    struct measurements *measured = &figures->measurements;
    measured->has_counters = counters->ever_on;
    for (size_t i = 0; i < EVENT_COUNTER_COUNT; i++)
        measured->counters[i] = figures_of(sums->wraps[i], sums->cycles_on[i], counters->is_told, figures);
    measured->cycles_per_instruction = cycles_per_instruction(measured->counters, figures);
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++)
        if (counters->total.pmu_overflows[i])
            measured->pmu_overflows[i] = (struct figure){
                (double)sums->pmu_overflows[i], figures->losses.events ? FIGURE_AT_LEAST : FIGURE_EXACT, 0};
}

const struct instrument_type counter_instrument = {
    .size = sizeof(struct counters), .take = take, .close_window = close_window, .share = share};

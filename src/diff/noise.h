/*
 * Each figure with the range that it could have by chance alone, from the samples and from how much runs
 * vary. docs/budgets.md has the method.
 */
#ifndef ITMTOP_SRC_DIFF_NOISE_H
#define ITMTOP_SRC_DIFF_NOISE_H

#include "src/report/uncertainty.h"

/* `down` and `up` are how far the range reaches from the value; NAN if there are too few runs to tell. */
struct reading {
    struct figure figure;
    double down, up;
};

enum measure {
    MEASURE_LOAD, /* of a function, its share */
    MEASURE_RATE,
    MEASURE_MEAN, /* these four are of self time, in cycles */
    MEASURE_P50,
    MEASURE_P99,
    MEASURE_MAX,
    MEASURE_MEAN_SECONDS, /* and the same in seconds */
    MEASURE_P50_SECONDS,
    MEASURE_P99_SECONDS,
    MEASURE_MAX_SECONDS,
    MEASURE_COUNT
};

#define DURATION_MEASURES (MEASURE_MEAN_SECONDS - MEASURE_MEAN)

/* What all rows of one capture share. */
struct noise {
    const struct figures *figures;
    double samples, load_samples;
    double interrupt_variance; /* of all their load */
};

struct noise noise_of(const struct figures *figures);

void noise_read_interrupt(const struct noise *noise, const struct interrupt_figures *row,
                          struct reading readings[MEASURE_COUNT]);
void noise_read_task(const struct noise *noise, const struct task_figures *row,
                     struct reading readings[MEASURE_COUNT]);
/* Of samples that fell mostly in `context`. */
struct reading noise_read_share(const struct noise *noise, struct figure share, uint16_t context);
struct reading noise_read_interrupt_load(const struct noise *noise);
struct reading noise_read_sleep(const struct noise *noise);
struct reading noise_read_switch_rate(const struct noise *noise);

/* The largest change in that direction that chance explains, or NAN. */
double noise_between(struct reading before, struct reading after);

#endif

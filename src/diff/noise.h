/*
 * Each figure with how far it could differ in another capture of the same firmware: by its own error, and by
 * how much the work varies. docs/budgets.md has the method.
 */
#ifndef ITMTOP_SRC_DIFF_NOISE_H
#define ITMTOP_SRC_DIFF_NOISE_H

#include "src/diff/stretches.h"
#include "src/query/hotspots.h"

/* That two captures of the same firmware differ in no figure by more than its noise. */
#define CONFIDENCE 0.99

struct reading {
    struct figure figure;
    double margin;   /* either way; those of two captures add as squares. NAN if there are too few runs. */
    double down, up; /* beyond that; these add in full */
    bool unbounded;  /* the truth may be higher by any amount */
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
    const struct stretches *stretches, *windows; /* NULL if it has none */
    double share_of_time;                        /* of both captures together */
    double excess;                               /* see series_margin() */
    double loads[CONTEXT_COUNT];
    double variations[CONTEXT_COUNT]; /* how far chance may move each load, as a share of it */
};

/* The length in seconds of the windows that its polled figures need, or 0 if they need none. */
double noise_window_length(const struct figures *figures);
/* `stretches` are of its steps, and `windows` of those windows. `other` is what it will be compared with. */
struct noise noise_of(const struct figures *figures, const struct stretches *stretches,
                      const struct stretches *windows, const struct figures *other);

void noise_read_interrupt(const struct noise *noise, const struct interrupt_figures *row,
                          struct reading readings[MEASURE_COUNT]);
void noise_read_task(const struct noise *noise, const struct task_figures *row,
                     struct reading readings[MEASURE_COUNT]);
/* The load of an interrupt, or of a task that is not the idle one, whose load may hold unsampled sleep. */
struct reading noise_read_context(const struct noise *noise, uint16_t context);
/* `every_context` tells whether the row has the samples of all contexts. */
struct reading noise_read_function(const struct noise *noise, const struct hot_function *row,
                                   bool every_context);
struct reading noise_read_cpu_load(const struct noise *noise);
struct reading noise_read_interrupt_load(const struct noise *noise);
struct reading noise_read_sleep(const struct noise *noise);
struct reading noise_read_switch_rate(const struct noise *noise);

/* The largest change in that direction that chance explains, or NAN. */
double noise_between(struct reading before, struct reading after);

#endif

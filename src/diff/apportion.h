/*
 * A function's share as a part of the timed load of the interrupts and tasks that it runs in. Samples then
 * only divide that load, and so err far less than as a share of all the time.
 */
#ifndef ITMTOP_SRC_DIFF_APPORTION_H
#define ITMTOP_SRC_DIFF_APPORTION_H

#include "src/diff/noise.h"

/* Of the samples. A polled address that the trace has not seen goes to its function's main context. */
struct context_weights {
    double placed[CONTEXT_COUNT];
    double unplaced; /* of the functions that have none */
};

/* `hot` has the samples of all contexts. */
struct context_weights apportion_weigh(const struct figures *figures, const struct hot_functions *hot);
/* The figure is unknown unless each context of the function has a load with an upper bound. */
struct reading apportion_share(const struct noise *noise, const struct context_weights *all,
                               const struct hot_functions *hot, const struct hot_function *row);
/* Keeps only the share's error in the direction of `other`. That error is chance, and so adds to the
 * margin as a square. */
struct reading apportion_towards(struct reading share, struct reading other);

#endif

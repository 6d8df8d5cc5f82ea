/*
 * What the two ends of a capture cut off. A run, period, slice or time away that is not whole enters no
 * figure, yet the part that was seen may be too long already: a handler that hangs, or a task that starves.
 */
#ifndef ITMTOP_SRC_CHECK_PARTIAL_RUNS_H
#define ITMTOP_SRC_CHECK_PARTIAL_RUNS_H

#include "src/pipeline/pipeline.h"
#include "src/snapshot/histogram.h"

/* The longest cut-off length of each kind, in cycles, or 0. */
struct cut_lengths {
    uint64_t self, wall, period; /* of an interrupt */
    uint64_t slice, away;        /* of a task */
    uint64_t last_period;        /* from its last entry to the end, if nothing was lost between */
    uint64_t last_wall;          /* of a run that is open at the end */
    bool ends_in_entry;          /* the capture ends between an entry and its timestamp */
};

/* The whole runs and periods of an interrupt, also where the figures withhold their statistics. */
struct measured_times {
    struct histogram self, wall, period;
};

struct partial_runs;

/* Takes the options' step sink. */
struct partial_runs *partial_runs_follow(struct pipeline_options *options);
void partial_runs_free(struct partial_runs *partial_runs);
/* These are for after the input has ended. The first is NULL if the interrupt has none. */
const struct measured_times *partial_runs_measured(const struct partial_runs *partial_runs, uint16_t number);
struct cut_lengths partial_runs_of(const struct partial_runs *partial_runs, const struct figures *total,
                                   uint16_t context);

#endif

/*
 * What the two ends of a capture cut off. A run, period, slice or time away that is not whole enters no
 * figure, yet the part that was seen may be too long already: a handler that hangs, or a task that starves.
 */
#ifndef ITMTOP_SRC_CHECK_EDGES_H
#define ITMTOP_SRC_CHECK_EDGES_H

#include "src/session/pipeline.h"

/* The longest that was seen of each, in cycles, or 0. */
struct cut_lengths {
    uint64_t self, wall, period; /* of an interrupt */
    uint64_t slice, away;        /* of a task */
    uint64_t last_period;        /* from its last entry to the end, if nothing was lost between */
    bool ends_in_entry;          /* the capture ends between an entry and its timestamp */
};

struct edges;

/* Takes the options' step sink. To be freed with free(). */
struct edges *edges_follow(struct pipeline_options *options);
/* Once the input has ended. */
struct cut_lengths edges_of(const struct edges *edges, const struct figures *total, uint16_t context);

#endif

/* A heap's free bytes over all the time, and whether they fall steadily. */
#ifndef ITMTOP_SRC_PROFILE_HEAP_HISTORY_H
#define ITMTOP_SRC_PROFILE_HEAP_HISTORY_H

#include "src/snapshot/kernel_figures.h"

/* All zeros is an empty one. When the points run out, neighbours merge and the step doubles. */
struct heap_history {
    double step, filled; /* seconds in a point, and so far in the last */
    size_t count;
    uint64_t readings;
    struct heap_point {
        uint32_t least, most; /* free bytes */
    } points[HEAP_HISTORY_LENGTH];
};

/* A reading, so many seconds after the one before. */
void heap_history_add(struct heap_history *history, double seconds, uint32_t free_bytes);
/* Fills in the history and the trend. */
void heap_history_share(const struct heap_history *history, struct heap_figures *heap);

#endif

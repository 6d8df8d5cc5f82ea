/* Where a percentile or an extreme of some lengths of time could lie in another capture. */
#ifndef ITMTOP_SRC_DIFF_RANKS_H
#define ITMTOP_SRC_DIFF_RANKS_H

#include "src/diff/noise.h"

/* In cycles. Two figures differ by more than chance if their intervals do not overlap. */
struct interval {
    double low, high;
};

/* The self times, wall times or periods of an interrupt, or the slices or times away of a task. */
struct distribution {
    enum quantity quantity;
    uint16_t context;
    const struct spread *spread;        /* NULL for times away */
    const struct bins *bins;            /* NULL unless its runs may be taken to be independent */
    const struct length_series *series; /* NULL without stretches */
};

/* `cycles` is the statistic's value, and `sigmas` the standard errors whose chance the test may have. Both
 * ends are NAN if the capture does not show how the statistic varies. */
struct interval rank_interval(const struct noise *noise, const struct distribution *distribution,
                              enum statistic statistic, double cycles, double sigmas);

#endif

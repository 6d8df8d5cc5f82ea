/* Where the percentiles and the maximum of an interrupt's self times could lie in another capture. */
#ifndef ITMTOP_SRC_DIFF_RANKS_H
#define ITMTOP_SRC_DIFF_RANKS_H

#include "src/diff/noise.h"

/* In cycles. Two figures differ by more than chance if their intervals do not overlap. */
struct rank_intervals {
    struct interval {
        double low, high;
    } p50, p99, max;
};

struct rank_intervals ranks_of(const struct noise *noise, const struct interrupt_figures *row);

#endif

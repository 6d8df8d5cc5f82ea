/* A value at even steps of time. When the points run out, every other one goes, and the steps double. */
#ifndef ITMTOP_SRC_INSTRUMENTS_PLOT_H
#define ITMTOP_SRC_INSTRUMENTS_PLOT_H

#include "src/snapshot/measurements.h"

struct plot {
    uint64_t start, step; /* in cycles */
    size_t count;
    double points[PLOT_LENGTH];
};

void plot_start(struct plot *plot, uint64_t time);
/* The value held until that time. One that is not finite leaves a gap. */
void plot_extend(struct plot *plot, uint64_t time, double value);
/* Fills the row's plot. The scale takes in `least` and `most` too, if they are finite. */
void plot_share(const struct plot *plot, double least, double most, struct variable_figures *row);

#endif

/*
 * How much a context's figures vary by chance, from its histograms alone, as renewal theory has it. This is
 * for a saved snapshot, and for a clock that stops in sleep: neither has stretches of equal time.
 */
#ifndef ITMTOP_SRC_DIFF_RENEWAL_H
#define ITMTOP_SRC_DIFF_RENEWAL_H

#include "src/snapshot/snapshot.h"

/* Fewer say too little of how much they vary. */
#define FEW_RUNS 10

/* How far chance may move each figure, as a share of it. */
struct variation {
    double load, rate, mean;
};

struct variation renewal_of_interrupt(const struct figures *figures, const struct interrupt_figures *row);
struct variation renewal_of_task(const struct figures *figures, const struct task_figures *row);

#endif

/* From raw sums to figures, each marked with how far the trace proves it. */
#ifndef ITMTOP_SRC_PROFILE_FIGURES_H
#define ITMTOP_SRC_PROFILE_FIGURES_H

#include "src/profile/tally.h"
#include "src/profile/task_roster.h"
#include "src/snapshot/diagnostics.h"

/* The rows that a struct figures points to, while they can still be written. */
struct figure_rows {
    struct interrupt_figures *interrupts;
    struct task_figures *tasks;
};

/* `span` is `total`, or a window in it. Fills all but the histories, the diagnostics and a window's worst
 * cases. */
struct figure_rows figures_compute(struct figures *figures, const struct tally *span,
                                   const struct tally *total, const struct task_roster *roster,
                                   const struct settings *settings);
/* After a change of clock, takes a total's times and loads from `scaled`, and keeps its counts of cycles. */
struct figure_rows figures_retime(struct figures *figures, const struct tally *scaled,
                                  const struct task_roster *roster, const struct settings *settings);

/* Adds the diagnostics that the figures call for. */
void diagnostics_examine(struct diagnostic_list *list, const struct figures *figures,
                         const struct figures *total, const struct trace_facts *facts,
                         const struct settings *settings);

#endif

/* From raw sums to figures, each marked with how far the trace proves it. */
#ifndef ITMTOP_SRC_PROFILE_FIGURES_H
#define ITMTOP_SRC_PROFILE_FIGURES_H

#include "src/profile/tally.h"
#include "src/profile/task_roster.h"

/* The arrays that a struct figures points to, while they can still be written. */
struct figure_rows {
    struct interrupt_figures *interrupts;
    struct preemption *preemptions;
    struct task_figures *tasks;
    struct sample_count *samples;
};

/* `span` is `total`, or a window in it. Fills all but the histories, the diagnostics and a window's worst
 * cases. */
struct figure_rows figures_compute(struct figures *figures, const struct tally *span,
                                   const struct tally *total, const struct task_roster *roster,
                                   const struct settings *settings);
/* The last step of figures_compute(). */
void figures_add_details(struct figures *figures, struct figure_rows *rows, const struct tally *span);
/* Replaces the times and loads in a total by those of `scaled`, its twin in time. The counts of cycles stay.
 */
void figures_retime(struct figures *figures, struct figure_rows *rows, const struct tally *scaled,
                    const struct task_roster *roster, const struct settings *settings);
void figure_rows_free(const struct figure_rows *rows);

#endif

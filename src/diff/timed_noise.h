/* The noise of a timed function's figures, from its histograms alone, as for a saved snapshot's interrupts.
 */
#ifndef ITMTOP_SRC_DIFF_TIMED_NOISE_H
#define ITMTOP_SRC_DIFF_TIMED_NOISE_H

#include "src/diff/noise.h"

/* A judged metric of a row of timed_metrics. A duration is read in cycles. */
struct reading timed_noise_read(const struct noise *noise, const struct metric *metric,
                                const struct metric_row *row);
/* The same for a task's metric of wakes. */
struct reading timed_noise_read_wakes(const struct noise *noise, const struct metric *metric,
                                      const struct metric_row *row);

#endif

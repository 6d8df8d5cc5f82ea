/* How far chance and the histogram's buckets may have moved a figure. */
#ifndef ITMTOP_SRC_REPORT_UNCERTAINTY_H
#define ITMTOP_SRC_REPORT_UNCERTAINTY_H

#include "src/profile/snapshot.h"

#define CONFIDENCE 0.999
#define CONFIDENCE_SIGMAS 3.29

struct range {
    double low, high;
};

/* Wilson's score interval, which holds also for a share of 0 or 1. */
struct range uncertainty_of_share(double share, double samples);
/* How many samples of equal weight would tell as much as these do. */
double uncertainty_sample_count(const struct figures *figures);
/* The same for loads that are estimates, which may come from polling. */
double uncertainty_load_sample_count(const struct figures *figures);
/* The most by which a percentile of so many cycles is off, as a share of it. */
double uncertainty_of_percentile(const struct figures *figures, double cycles);

#endif

#include "src/report/uncertainty.h"

#include "src/profile/histogram.h"

#include <math.h>

struct range uncertainty_of_share(double share, double samples)
{
    if (!(samples > 0))
        return (struct range){0, 1};
    const double p = fmin(fmax(share, 0), 1), prior = CONFIDENCE_SIGMAS * CONFIDENCE_SIGMAS / samples;
    const double middle = (p + prior / 2) / (1 + prior);
    const double half = sqrt(prior * p * (1 - p) + prior * prior / 4) / (1 + prior);
    return (struct range){p > 0 ? fmax(middle - half, 0) : 0, p < 1 ? fmin(middle + half, 1) : 1};
}

/* Kish's formula. */
double uncertainty_sample_count(const struct figures *figures)
{
    double squares = 0;
    for (size_t i = 0; i < figures->sample_rows; i++) {
        const struct sample_count *row = &figures->samples[i];
        squares += row->count ? pow((double)row->weight, 2) / (double)row->count : 0;
    }
    return squares > 0 ? pow((double)figures->sample_weight, 2) / squares : 0;
}

double uncertainty_load_sample_count(const struct figures *figures)
{
    const double traced = uncertainty_sample_count(figures), polled = (double)figures->polled_contexts;
    return traced > 0 && polled > 0 ? fmin(traced, polled) : traced + polled;
}

double uncertainty_of_percentile(const struct figures *figures, double cycles)
{
    const double narrow_buckets = 2 << HISTOGRAM_PRECISION; /* each of these holds one value */
    if (figures->mixed_clocks)
        return 2 / (narrow_buckets - 2);
    return cycles < narrow_buckets ? 0 : 1 / (narrow_buckets - 1);
}

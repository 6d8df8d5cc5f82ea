#include "src/snapshot/histogram.h"

#include "probe/base/memory.h"

#include <math.h>
#include <stdlib.h>

static unsigned bucket_shift(unsigned bucket)
{
    const unsigned octave = MIN_OF(bucket, HISTOGRAM_BUCKETS - 1) >> HISTOGRAM_PRECISION;
    return octave ? octave - 1 : 0;
}

uint64_t histogram_bucket_start(unsigned bucket)
{
    const unsigned shift = bucket_shift(bucket);
    return (uint64_t)(bucket - (shift << HISTOGRAM_PRECISION)) << shift;
}

static uint64_t bucket_middle(unsigned bucket)
{
    return histogram_bucket_start(bucket) + (UINT64_C(1) << bucket_shift(bucket) >> 1);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    return histogram_ranked(histogram,
                            histogram->count / 100 * percent + (histogram->count % 100 * percent + 99) / 100);
}

double histogram_error(const struct histogram *histogram, uint64_t value)
{
    const uint64_t half_bucket = UINT64_C(1) << bucket_shift(histogram_bucket(value)) >> 1;
    return (double)MIN_OF(half_bucket, histogram->max - histogram_min(histogram));
}

uint64_t histogram_ranked(const struct histogram *histogram, uint64_t rank)
{
    const uint64_t min = histogram_min(histogram);
    if (rank >= histogram->count)
        return histogram->max;
    if (rank <= 1)
        return min;
    unsigned bucket = histogram_bucket(min);
    for (; rank > histogram->buckets[bucket]; bucket++)
        rank -= histogram->buckets[bucket];
    return MIN_OF(MAX_OF(bucket_middle(bucket), min), histogram->max);
}

double histogram_variance(const struct histogram *histogram)
{
    if (histogram->count < 2)
        return 0;
    const uint64_t min = histogram_min(histogram);
    const double mean = (double)histogram->total / (double)histogram->count;
    double squares = 0;
    for (unsigned bucket = histogram_bucket(min); bucket <= histogram_bucket(histogram->max); bucket++)
        squares += (double)histogram->buckets[bucket] *
                   pow((double)MIN_OF(MAX_OF(bucket_middle(bucket), min), histogram->max) - mean, 2);
    return squares / (double)(histogram->count - 1);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (unsigned bucket = histogram_bucket(histogram_min(from)); bucket <= histogram_bucket(from->max);
         bucket++)
        into->buckets[bucket] += from->buckets[bucket];
    into->count += from->count;
    into->total += from->total;
    into->max = MAX_OF(into->max, from->max);
    into->min_complement = MAX_OF(into->min_complement, from->min_complement);
}

static uint64_t times(uint64_t value, double factor)
{
    return (uint64_t)fmin((double)value * factor, 1e19);
}

void histogram_scale(struct histogram *histogram, double factor)
{
    if (!histogram->count)
        return;
    struct histogram *old = must_copy(histogram, 1, sizeof *old);
    const uint64_t min = times(histogram_min(old), factor), max = times(old->max, factor);
    histogram_clear(histogram);
    for (unsigned bucket = histogram_bucket(histogram_min(old)); bucket <= histogram_bucket(old->max);
         bucket++) {
        const uint64_t value = times(bucket_middle(bucket), factor);
        histogram->buckets[histogram_bucket(MIN_OF(MAX_OF(value, min), max))] += old->buckets[bucket];
    }
    histogram->count = old->count;
    histogram->total = times(old->total, factor);
    histogram->min_complement = ~min;
    histogram->max = max;
    free(old);
}

void histogram_clear(struct histogram *histogram)
{
    const unsigned last = histogram_bucket(histogram->max);
    for (unsigned bucket = histogram_bucket(histogram_min(histogram)); bucket <= last; bucket++)
        histogram->buckets[bucket] = 0;
    histogram->count = histogram->total = histogram->max = histogram->min_complement = 0;
}

/* A distribution in fixed memory. Buckets widen with the value, so a percentile is within 0.8%. */
#ifndef ITMTOP_SRC_SNAPSHOT_HISTOGRAM_H
#define ITMTOP_SRC_SNAPSHOT_HISTOGRAM_H

#include <float.h>
#include <stdint.h>

#define HISTOGRAM_PRECISION 6 /* bits below the leading one that a bucket keeps */
#define HISTOGRAM_BUCKETS ((65 - HISTOGRAM_PRECISION) << HISTOGRAM_PRECISION)

/* All zeros is an empty one. The count, the total and the extremes are exact. */
struct histogram {
    uint64_t count, total, max;
    uint64_t min_complement; /* so that zero stands for no minimum yet */
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline unsigned histogram_bucket(uint64_t value)
{
    const uint64_t least = 1U << HISTOGRAM_PRECISION;
    /* A double's leading bits are the bucket, and on AMD processors come sooner than a count of zeros. */
    if (__builtin_expect(value - least < INT32_MAX, 1)) {
        const union {
            double real;
            uint64_t bits;
        } number = {.real = (double)(int64_t)value};
        return (unsigned)(number.bits >> (DBL_MANT_DIG - 1 - HISTOGRAM_PRECISION)) -
               ((DBL_MAX_EXP - 2 + HISTOGRAM_PRECISION) << HISTOGRAM_PRECISION);
    }
    const unsigned shift = 63 - HISTOGRAM_PRECISION - (unsigned)__builtin_clzll(value | least);
    return (shift << HISTOGRAM_PRECISION) + (unsigned)(value >> shift);
}

uint64_t histogram_bucket_start(unsigned bucket);

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->count++;
    histogram->total += value;
    if (__builtin_expect(value > histogram->max, 0))
        histogram->max = value;
    if (__builtin_expect(~value > histogram->min_complement, 0))
        histogram->min_complement = ~value;
    histogram->buckets[histogram_bucket(value)]++;
}

static inline void histogram_add_many(struct histogram *histogram, uint64_t value, uint64_t count)
{
    if (!count)
        return;
    histogram_add(histogram, value);
    histogram->count += count - 1;
    histogram->total += (count - 1) * value;
    histogram->buckets[histogram_bucket(value)] += count - 1;
}

static inline uint64_t histogram_min(const struct histogram *histogram)
{
    return histogram->count ? ~histogram->min_complement : 0;
}

/* The least value that `percent` percent of the values do not exceed. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
/* The value of that rank, from 1 for the least. */
uint64_t histogram_ranked(const struct histogram *histogram, uint64_t rank);
/* The most by which a percentile or a ranked value that came out as `value` may be off. */
double histogram_error(const struct histogram *histogram, uint64_t value);
/* From the middles of the buckets; 0 with fewer than two values. */
double histogram_variance(const struct histogram *histogram);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* Multiplies every value. The error of a percentile doubles. */
void histogram_scale(struct histogram *histogram, double factor);
void histogram_clear(struct histogram *histogram);

#endif

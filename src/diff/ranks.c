#include "src/diff/ranks.h"

#include "probe/base/memory.h"
#include "src/snapshot/histogram.h"

#include <math.h>
#include <stdlib.h>

/* Intervals that must not overlap can each be narrower than margins that add as squares. */
#define OVERLAP_FACTOR 0.75
/* What one more preemption adds to a run's self time. */
#define UNSTACKING_CYCLES 24
/* A capture has at least so many groups of stretches for each moment that a test asks for. */
#define GROUPS_PER_MOMENT 3

/* The runs that lasted about equally long. */
struct run_class {
    struct interval cycles;
    double runs;
    const struct series *series; /* NULL without stretches */
};

struct classes {
    struct run_class rows[HISTOGRAM_BUCKETS]; /* the shortest first */
    size_t count;
    double runs;
    const struct series *all;
};

static void add_class(struct classes *classes, struct run_class row)
{
    if (row.runs > 0)
        classes->rows[classes->count++] = row;
    classes->runs += row.runs;
}

static void collect(struct classes *classes, const struct noise *noise,
                    const struct distribution *distribution)
{
    const struct spread *spread = distribution->spread;
    const struct bins *bins = noise->figures->mixed_clocks ? NULL : distribution->bins;
    if (distribution->series && distribution->series->has_buckets)
        classes->all = &distribution->series->count;
    for (unsigned bucket = 0; classes->all && bucket + 1 < HISTOGRAM_BUCKETS; bucket++) {
        const struct series *series =
            stretches_bucket(noise->stretches, distribution->quantity, distribution->context, bucket);
        const struct interval cycles = {(double)histogram_bucket_start(bucket),
                                        (double)histogram_bucket_start(bucket + 1) - 1};
        add_class(classes, (struct run_class){cycles, series_total(series), series});
    }
    for (size_t bin = 0; !classes->all && bins && bin < bins->count; bin++)
        add_class(classes, (struct run_class){{bins->edges[bin].cycles, bins->edges[bin + 1].cycles},
                                              (double)bins->runs[bin],
                                              NULL});
    if (!classes->count)
        add_class(classes, (struct run_class){{spread->min.cycles, spread->max.cycles},
                                              fmax((double)spread->count, 1),
                                              NULL});
}

/* The classes up to which that share of all runs may lie. Slow runs that come in bursts widen it. */
static struct interval of_percentile(const struct classes *classes, double share, double excess,
                                     double sigmas)
{
    struct interval interval = {NAN, classes->rows[classes->count - 1].cycles.high};
    struct series shorter = {0};
    double runs = 0;
    for (const struct run_class *row = classes->rows; row < classes->rows + classes->count; row++) {
        series_add(&shorter, row->series);
        runs += row->runs;
        const double seen = runs / classes->runs;
        const double variance = fmax(seen * (1 - seen), share * (1 - share)) * excess / classes->runs;
        const double margin =
            OVERLAP_FACTOR * sigmas / CHANCE_SIGMAS *
            fmax(CHANCE_SIGMAS * sqrt(variance), series_margin(&shorter, classes->all, excess));
        if (isnan(interval.low) && seen + margin >= share)
            interval.low = row->cycles.low;
        if (seen - margin >= share)
            return (struct interval){interval.low, row->cycles.high};
    }
    return interval;
}

/* The most extreme lengths of both captures may all lie in this one by chance, unless they are this many. */
static double moments_needed(const struct noise *noise, double sigmas)
{
    return ceil(log(erfc(sigmas / M_SQRT2)) / log(noise->share_of_time));
}

static int greatest_first(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/*
 * The greatest length that is reached at `moments` separate moments, or with a `sign` of -1 the least.
 * Lengths in one group of stretches count as one moment, since they may have one cause. NAN if too few
 * groups have a length.
 */
static double often_reached(const struct length_series *series, double moments, double sign)
{
    const size_t group_size = (size_t)fmax(STRETCH_LIMIT / 2.0 / GROUPS_PER_MOMENT / moments, 1);
    const double *lengths = sign > 0 ? series->most.sums : series->least.sums;
    double extremes[STRETCH_LIMIT];
    size_t groups = 0;
    for (size_t i = 0, next = 0; i < STRETCH_LIMIT; i++) {
        if (!(series->count.sums[i] > 0))
            continue;
        if (!groups || i >= next) {
            extremes[groups++] = -INFINITY;
            next = (i / group_size + 1) * group_size;
        }
        extremes[groups - 1] = fmax(extremes[groups - 1], sign * lengths[i]);
    }
    qsort(extremes, groups, sizeof *extremes, greatest_first);
    return moments >= 1 && (double)groups >= moments ? sign * extremes[(size_t)moments - 1] : NAN;
}

/* How low the maximum could be in another capture. Without stretches, each run counts as a moment. */
static double least_maximum(const struct distribution *distribution, const struct classes *classes,
                            double maximum, double moments)
{
    double reached = 0, runs = 0;
    if (distribution->series) {
        /* The steps do not tell of a switch that came late, and so may show a length above the figure's. */
        const double surplus = fmax(often_reached(distribution->series, 1, 1) - maximum, 0);
        reached = (double)histogram_bucket_start(
            histogram_bucket(whole_part(often_reached(distribution->series, moments, 1) - surplus)));
    }
    for (size_t i = classes->count; !distribution->series && runs < moments && i-- > 0;) {
        runs += classes->rows[i].runs;
        reached = runs >= moments ? classes->rows[i].cycles.low : 0;
    }
    return fmax(reached - UNSTACKING_CYCLES, 0);
}

static struct interval interval_of(const struct noise *noise, const struct distribution *distribution,
                                   const struct classes *classes, enum statistic statistic, double cycles,
                                   double sigmas)
{
    const struct length_series *series = distribution->series;
    const double moments = moments_needed(noise, sigmas);
    if (statistic == STATISTIC_MAX)
        return (struct interval){least_maximum(distribution, classes, cycles, moments), cycles};
    if (statistic == STATISTIC_RANGE) {
        const double range = often_reached(series, moments, 1) - often_reached(series, moments, -1);
        return (struct interval){fmax(range - 2 * UNSTACKING_CYCLES, 0), cycles};
    }
    if (statistic == STATISTIC_MIN) {
        const double reached = series ? often_reached(series, moments, -1) : distribution->spread->max.cycles;
        return (struct interval){cycles, reached + UNSTACKING_CYCLES};
    }
    if (statistic == STATISTIC_MEAN)
        return (struct interval){distribution->spread->min.cycles, distribution->spread->max.cycles};
    struct interval interval =
        of_percentile(classes, statistic == STATISTIC_P50 ? 0.5 : 0.99, noise->excess, sigmas);
    if (statistic == STATISTIC_P99)
        interval.low = fmin(interval.low,
                            least_maximum(distribution, classes, distribution->spread->max.cycles, moments));
    return interval;
}

struct interval rank_interval(const struct noise *noise, const struct distribution *distribution,
                              enum statistic statistic, double cycles, double sigmas)
{
    const bool needs_classes =
        !distribution->series || statistic == STATISTIC_P50 || statistic == STATISTIC_P99;
    if (needs_classes && (!distribution->spread || statistic == STATISTIC_RANGE))
        return (struct interval){NAN, NAN};
    struct classes *classes = must_calloc(1, sizeof *classes);
    if (needs_classes)
        collect(classes, noise, distribution);
    const struct interval interval = interval_of(noise, distribution, classes, statistic, cycles, sigmas);
    free(classes);
    return interval;
}

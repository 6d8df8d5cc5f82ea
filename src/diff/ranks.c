#include "src/diff/ranks.h"

#include "probe/base/memory.h"
#include "src/snapshot/histogram.h"

#include <math.h>
#include <stdlib.h>

/* Intervals that must not overlap can each be narrower than margins that add as squares. */
#define OVERLAP_FACTOR 0.75
/* What one more preemption adds to a run's self time. */
#define UNSTACKING_CYCLES 24
/* So many groups of stretches for each that must hold a long run. */
#define GROUPS_PER_WITNESS 3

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

static void collect(struct classes *classes, const struct noise *noise, const struct interrupt_figures *row)
{
    const struct bins *bins = &row->self_bins;
    classes->all = noise->stretches ? stretches_sum(noise->stretches, SUM_RUNS, row->number) : NULL;
    for (unsigned bucket = 0; classes->all && bucket <= histogram_bucket(UINT32_MAX); bucket++) {
        const struct series *series = stretches_bucket(noise->stretches, row->number, bucket);
        const struct interval cycles = {(double)histogram_bucket_start(bucket),
                                        (double)histogram_bucket_start(bucket + 1) - 1};
        add_class(classes, (struct run_class){cycles, series_total(series), series});
    }
    for (size_t bin = 0; !classes->all && !noise->figures->mixed_clocks && bin < bins->count; bin++)
        add_class(classes, (struct run_class){{bins->edges[bin].cycles, bins->edges[bin + 1].cycles},
                                              (double)bins->runs[bin],
                                              NULL});
    if (!classes->count)
        add_class(classes, (struct run_class){
                               {row->self.min.cycles, row->self.max.cycles}, (double)row->self.count, NULL});
}

/* The classes up to which that share of all runs may lie. Slow runs that come in bursts widen it. */
static struct interval of_percentile(const struct classes *classes, double share, double excess)
{
    struct interval interval = {NAN, classes->rows[classes->count - 1].cycles.high};
    struct series shorter = {0};
    double runs = 0;
    for (const struct run_class *row = classes->rows; row < classes->rows + classes->count; row++) {
        series_add(&shorter, row->series);
        runs += row->runs;
        const double seen = runs / classes->runs;
        const double variance = fmax(seen * (1 - seen), share * (1 - share)) * excess / classes->runs;
        const double margin = OVERLAP_FACTOR * fmax(CHANCE_SIGMAS * sqrt(variance),
                                                    series_margin(&shorter, classes->all, excess));
        if (isnan(interval.low) && seen + margin >= share)
            interval.low = row->cycles.low;
        if (seen - margin >= share)
            return (struct interval){interval.low, row->cycles.high};
    }
    return interval;
}

static double filled_groups(const struct series *series, size_t group_size)
{
    double filled = 0;
    for (size_t i = 0, next = 0; i < STRETCH_LIMIT; i++) {
        if (series->sums[i] > 0 && i >= next) {
            filled++;
            next = (i / group_size + 1) * group_size;
        }
    }
    return filled;
}

/*
 * The longest runs of both captures may all lie in this one by chance, unless they are many. Returns the
 * length that enough of them reach. Those that come close together count as one.
 */
static double length_often_reached(const struct classes *classes, double share_of_time)
{
    const double needed = ceil(log(erfc(CHANCE_SIGMAS / M_SQRT2)) / log(share_of_time));
    const size_t group_size = (size_t)fmax(STRETCH_LIMIT / 2.0 / GROUPS_PER_WITNESS / needed, 1);
    struct series longer = {0};
    double runs = 0;
    for (size_t i = classes->count; i-- > 0;) {
        series_add(&longer, classes->rows[i].series);
        runs += classes->rows[i].runs;
        if ((classes->all ? filled_groups(&longer, group_size) : runs) >= needed)
            return fmax(classes->rows[i].cycles.low - UNSTACKING_CYCLES, 0);
    }
    return 0;
}

struct rank_intervals ranks_of(const struct noise *noise, const struct interrupt_figures *row)
{
    struct classes *classes = must_calloc(1, sizeof *classes);
    collect(classes, noise, row);
    struct rank_intervals intervals = {
        of_percentile(classes, 0.5, noise->excess),
        of_percentile(classes, 0.99, noise->excess),
        {length_often_reached(classes, noise->share_of_time), row->self.max.cycles}};
    intervals.p99.low = fmin(intervals.p99.low, intervals.max.low);
    free(classes);
    return intervals;
}

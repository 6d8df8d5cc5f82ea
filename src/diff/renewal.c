#include "src/diff/renewal.h"

#include "src/diff/series.h"

#include <math.h>

/* Where the ends of a capture fall moves a count by one. */
#define EDGE_VARIANCE 0.25

static double square(double value)
{
    return value * value;
}

/* Bhatia and Davis: no distribution with these extremes and this mean varies more. */
static double most_variance(double min, double mean, double max)
{
    return fmax(max - mean, 0) * fmax(mean - min, 0);
}

static double variance_of_bins(const struct spread *spread, const struct bins *bins)
{
    const double most = most_variance(spread->min.cycles, spread->mean.cycles, spread->max.cycles);
    double sum = 0;
    for (size_t bin = 0; bin < bins->count; bin++) {
        const double low = bins->edges[bin].cycles, high = bins->edges[bin + 1].cycles;
        sum += (double)bins->runs[bin] *
               (square((low + high) / 2 - spread->mean.cycles) + square(high - low) / 12);
    }
    return bins->count ? fmin(sum / (double)spread->count, most) : most;
}

/* As a share of the mean's square. Without enough runs it is that of random arrivals. */
static double relative_variance(const struct figures *figures, const struct spread *spread,
                                const struct bins *bins)
{
    if (spread->count < FEW_RUNS || spread->mean.cycles <= 0)
        return 1;
    return variance_of_bins(spread, figures->mixed_clocks ? &(struct bins){0} : bins) /
           square(spread->mean.cycles);
}

/* Of the count, as a share of its square; by renewal theory. */
static double count_variance(const struct figures *figures, const struct interrupt_figures *row)
{
    const double count = fmax((double)row->entries, 1);
    return relative_variance(figures, &row->period, &row->period_bins) / count +
           EDGE_VARIANCE / square(count);
}

static double margin_of(double variance, double runs)
{
    return chance_sigmas(fmax(runs, FEW_RUNS) - 1) * sqrt(variance);
}

struct variation renewal_of_interrupt(const struct figures *figures, const struct interrupt_figures *row)
{
    if (!row->entries)
        return (struct variation){0};
    const double runs = (double)row->entries, of_count = count_variance(figures, row),
                 of_self = relative_variance(figures, &row->self, &row->self_bins);
    return (struct variation){.load = margin_of(of_count + of_self / runs, runs),
                              .rate = margin_of(of_count, runs),
                              .mean = margin_of(of_self / fmax((double)row->self.count, 1), runs)};
}

/* The worst case is far off for a long tail, which reaches at least three deviations beyond the mean. */
static double variance_by_extremes(double min, double mean, double max)
{
    return fmin(most_variance(min, mean, max), fmax(square(mean), square((max - mean) / 3)));
}

/* A task runs and is away in turn. */
struct variation renewal_of_task(const struct figures *figures, const struct task_figures *row)
{
    const double turns = row->switches.value;
    if (turns < 1)
        return (struct variation){0};
    const double present =
        figures->thread_cycles ? (double)row->cycles / (double)figures->thread_cycles : row->load.value;
    const double away = (1 - present) * (double)figures->cycles / turns;
    const struct spread *slice = &row->slice;
    double of_slice = 1, of_away = 1;
    if (slice->count >= FEW_RUNS && slice->mean.cycles > 0)
        of_slice = variance_by_extremes(slice->min.cycles, slice->mean.cycles, slice->max.cycles) /
                   square(slice->mean.cycles);
    if (turns >= FEW_RUNS && row->away.certainty && away > 0)
        of_away = variance_by_extremes(0, away, row->away.cycles) / square(away);
    const double edge = EDGE_VARIANCE / square(turns);
    return (struct variation){
        .load = margin_of(square(1 - present) * ((of_slice + of_away) / turns + edge), turns),
        .rate =
            margin_of((square(present) * of_slice + square(1 - present) * of_away) / turns + edge, turns)};
}

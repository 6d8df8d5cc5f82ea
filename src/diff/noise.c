#include "src/diff/noise.h"

#include <math.h>

/* Fewer say too little of how much they vary. */
#define FEW_RUNS 10
/* Where the ends of a capture fall moves a count by one. */
#define EDGE_VARIANCE 0.25
/* The longest run may grow by so many times the span of the FEW_RUNS + 1 longest. */
#define TAIL_SPANS 3
/* What one more preemption adds to a run's self time. */
#define UNSTACKING_CYCLES 24

static double square(double value)
{
    return value * value;
}

/* Student's t, by the first terms of its series. */
static double sigmas_for(double count)
{
    const double z = CONFIDENCE_SIGMAS, freedom = fmax(count, FEW_RUNS) - 1;
    return z * (1 + (z * z + 1) / (4 * freedom) + (5 * pow(z, 4) + 16 * z * z + 3) / (96 * square(freedom)));
}

static struct reading symmetric(struct figure figure, double margin)
{
    return (struct reading){figure, margin, margin};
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
static double relative_variance(const struct noise *noise, const struct spread *spread,
                                const struct bins *bins)
{
    if (spread->count < FEW_RUNS || spread->mean.cycles <= 0)
        return 1;
    return variance_of_bins(spread, noise->figures->mixed_clocks ? &(struct bins){0} : bins) /
           square(spread->mean.cycles);
}

/* Of the count, as a share of its square; by renewal theory. */
static double count_variance(const struct noise *noise, const struct interrupt_figures *row)
{
    const double count = fmax((double)row->entries, 1);
    return relative_variance(noise, &row->period, &row->period_bins) / count + EDGE_VARIANCE / square(count);
}

static double interrupt_variance(const struct noise *noise, const struct interrupt_figures *row)
{
    if (!row->entries)
        return 0;
    return square(row->load.value) *
           (count_variance(noise, row) +
            relative_variance(noise, &row->self, &row->self_bins) / (double)row->entries);
}

/* The worst case is far off for a long tail, which reaches at least three deviations beyond the mean. */
static double variance_by_extremes(double min, double mean, double max)
{
    return fmin(most_variance(min, mean, max), fmax(square(mean), square((max - mean) / 3)));
}

/* A task runs and is away in turn. Both results are shares of the figure's square. */
struct task_variance {
    double load, count;
};

static struct task_variance task_variance(const struct noise *noise, const struct task_figures *row)
{
    const struct figures *figures = noise->figures;
    const double turns = fmax(row->switches.value, 1);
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
    return (struct task_variance){
        .load = square(1 - present) * ((of_slice + of_away) / turns + edge) + noise->interrupt_variance,
        .count = (square(present) * of_slice + square(1 - present) * of_away) / turns + edge};
}

struct noise noise_of(const struct figures *figures)
{
    struct noise noise = {figures, uncertainty_sample_count(figures), uncertainty_load_sample_count(figures),
                          0};
    for (size_t i = 0; i < figures->interrupt_count; i++)
        noise.interrupt_variance += interrupt_variance(&noise, &figures->interrupts[i]);
    return noise;
}

static struct reading sampled(struct figure share, double samples, double margin)
{
    const struct range range = uncertainty_of_share(share.value, samples);
    return (struct reading){share, hypot(share.value - range.low, margin),
                            hypot(range.high - share.value, margin)};
}

static struct reading read_load(const struct noise *noise, struct figure load, double variance, double runs)
{
    const double margin = sigmas_for(runs) * sqrt(variance);
    return load.certainty == FIGURE_ESTIMATE && noise->load_samples > 0
               ? sampled(load, noise->load_samples, margin)
               : symmetric(load, margin);
}

static struct reading read_rate(const struct noise *noise, struct figure rate, double count, double variance)
{
    const double seconds = noise->figures->length.seconds, z = CONFIDENCE_SIGMAS;
    if (count >= FEW_RUNS || seconds <= 0)
        return symmetric(rate, sigmas_for(count) * rate.value * sqrt(variance));
    /* The score interval of a Poisson count, which holds also for none. */
    const double half = z * sqrt(count + z * z / 4);
    return (struct reading){rate, (half - z * z / 2) / seconds, (half + z * z / 2) / seconds};
}

/* Where the run of that rank lies between the shortest, 0, and the longest, 1. */
static double place_of_rank(const struct bins *bins, double rank)
{
    const double min = bins->edges[0].seconds >= 0 ? bins->edges[0].seconds : bins->edges[0].cycles;
    double edges[BIN_LIMIT + 1];
    for (size_t bin = 0; bin <= bins->count; bin++)
        edges[bin] =
            (bins->edges[bin].seconds >= 0 ? bins->edges[bin].seconds : bins->edges[bin].cycles) - min;
    rank = fmax(rank, 0);
    for (size_t bin = 0; bin < bins->count && edges[bins->count] > 0; bin++) {
        const double runs = (double)bins->runs[bin];
        if (runs > 0 && rank <= runs)
            return (edges[bin] + (edges[bin + 1] - edges[bin]) * rank / runs) / edges[bins->count];
        rank -= runs;
    }
    return 1;
}

/* Between the runs whose ranks chance allows, whatever the distribution. */
static struct reading read_percentile(const struct noise *noise, const struct interrupt_figures *row,
                                      struct duration percentile, double share, double beyond_max)
{
    const double count = (double)row->self.count, min = row->self.min.cycles,
                 span = row->self.max.cycles - min;
    const struct range ranks = uncertainty_of_share(share, count);
    const double place = place_of_rank(&row->self_bins, share * count);
    const double blur = percentile.cycles * uncertainty_of_percentile(noise->figures, percentile.cycles);
    const double down = span * (place - place_of_rank(&row->self_bins, floor(ranks.low * count)));
    const double up = ceil(ranks.high * count) >= count
                          ? row->self.max.cycles + beyond_max - percentile.cycles
                          : span * (place_of_rank(&row->self_bins, ceil(ranks.high * count)) - place);
    return (struct reading){{percentile.cycles, percentile.certainty, 0}, down + blur, up + blur};
}

static void read_durations(const struct noise *noise, const struct interrupt_figures *row,
                           struct reading *readings)
{
    const struct spread *self = &row->self;
    const double count = (double)self->count;
    const double deviation =
        self->mean.cycles * sqrt(relative_variance(noise, self, &row->self_bins) / count);
    const double beyond_max =
        UNSTACKING_CYCLES + TAIL_SPANS * (self->max.cycles - self->min.cycles) *
                                (1 - place_of_rank(&row->self_bins, count - FEW_RUNS - 1));
    readings[MEASURE_MEAN] =
        symmetric((struct figure){self->mean.cycles, self->mean.certainty, 0}, sigmas_for(count) * deviation);
    readings[MEASURE_P50] = read_percentile(noise, row, self->p50, 0.5, beyond_max);
    readings[MEASURE_P99] = read_percentile(noise, row, self->p99, 0.99, beyond_max);
    /* A run that long did happen, so a maximum has no noise downwards. */
    readings[MEASURE_MAX] = (struct reading){{self->max.cycles, self->max.certainty, 0}, 0, beyond_max};

    const struct duration durations[DURATION_MEASURES] = {self->mean, self->p50, self->p99, self->max};
    for (size_t i = 0; i < DURATION_MEASURES; i++) {
        struct reading *cycles = &readings[MEASURE_MEAN + i];
        if (count < FEW_RUNS)
            cycles->down = cycles->up = NAN;
        const double scale = durations[i].cycles > 0 ? durations[i].seconds / durations[i].cycles : 0;
        if (durations[i].seconds >= 0)
            readings[MEASURE_MEAN_SECONDS + i] = (struct reading){
                {durations[i].seconds, durations[i].certainty, 0}, cycles->down * scale, cycles->up * scale};
    }
}

void noise_read_interrupt(const struct noise *noise, const struct interrupt_figures *row,
                          struct reading readings[MEASURE_COUNT])
{
    const double count = (double)row->entries;
    readings[MEASURE_LOAD] = read_load(noise, row->load, interrupt_variance(noise, row), count);
    readings[MEASURE_RATE] = read_rate(noise, row->rate, count, count_variance(noise, row));
    if (row->self.count)
        read_durations(noise, row, readings);
}

void noise_read_task(const struct noise *noise, const struct task_figures *row,
                     struct reading readings[MEASURE_COUNT])
{
    const struct task_variance variance = task_variance(noise, row);
    readings[MEASURE_LOAD] =
        read_load(noise, row->load, square(row->load.value) * variance.load, row->switches.value);
    readings[MEASURE_RATE] = read_rate(noise, row->switch_rate, row->switches.value, variance.count);
}

/* Samples come in clusters, a slice or a run at a time, so a share varies with its context's load too. */
struct reading noise_read_share(const struct noise *noise, struct figure share, uint16_t context)
{
    const struct interrupt_figures *interrupt = figures_interrupt(noise->figures, context);
    const struct task_figures *task = figures_task(noise->figures, context);
    double variance = noise->interrupt_variance;
    if (task)
        variance = task_variance(noise, task).load;
    else if (interrupt && interrupt->load.value > 0)
        variance = interrupt_variance(noise, interrupt) / square(interrupt->load.value);
    return sampled(share, noise->samples > 0 ? noise->samples : noise->load_samples,
                   CONFIDENCE_SIGMAS * share.value * sqrt(variance));
}

struct reading noise_read_interrupt_load(const struct noise *noise)
{
    return read_load(noise, noise->figures->interrupt_load, noise->interrupt_variance, INFINITY);
}

struct reading noise_read_sleep(const struct noise *noise)
{
    const struct figures *figures = noise->figures;
    const struct sample_count *most = NULL;
    for (const struct sample_count *row = figures->samples; row < figures->samples + figures->sample_rows;
         row++)
        if (row->address == ADDRESS_SLEEP && (!most || row->weight > most->weight))
            most = row;
    if (noise->load_samples <= 0)
        return symmetric(figures->sleep_load, NAN);
    return noise_read_share(noise, figures->sleep_load, most ? most->context : CONTEXT_UNKNOWN);
}

/* The tasks' counts are not independent, so their margins add up in full. */
struct reading noise_read_switch_rate(const struct noise *noise)
{
    struct reading sum = {noise->figures->switch_rate, 0, 0};
    for (size_t i = 0; i < noise->figures->task_count; i++) {
        struct reading readings[MEASURE_COUNT];
        noise_read_task(noise, &noise->figures->tasks[i], readings);
        sum.down += readings[MEASURE_RATE].down;
        sum.up += readings[MEASURE_RATE].up;
    }
    return sum;
}

/* Newcombe's method: the margins that face each other, added as squares. */
double noise_between(struct reading before, struct reading after)
{
    return after.figure.value >= before.figure.value ? hypot(before.up, after.down)
                                                     : hypot(before.down, after.up);
}

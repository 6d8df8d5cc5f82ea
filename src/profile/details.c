/* The finer figures of interrupts: histograms to draw, worst runs, and who preempted whom. */
#include "probe/base/memory.h"
#include "src/profile/figures.h"

#include <stdlib.h>

static struct duration exact_duration(double clock_hz, uint64_t cycles)
{
    return (struct duration){(double)cycles, clock_hz > 0 ? (double)cycles / clock_hz : -1, FIGURE_EXACT, 0};
}

/* Each bin is some whole buckets, so that its count is exact. Buckets widen with the value, and so do bins.
 */
static void fill_bins(struct bins *bins, double clock_hz, const struct histogram *histogram)
{
    if (!histogram->count)
        return;
    const unsigned first = histogram_bucket(histogram_min(histogram)),
                   last = histogram_bucket(histogram->max);
    const unsigned step = (last - first) / BIN_LIMIT + 1;
    bins->count = (last - first) / step + 1;
    for (unsigned bucket = first; bucket <= last; bucket++)
        bins->runs[(bucket - first) / step] += histogram->buckets[bucket];
    for (unsigned bin = 1; bin < bins->count; bin++)
        bins->edges[bin] = exact_duration(clock_hz, histogram_bucket_start(first + bin * step));
    bins->edges[0] = exact_duration(clock_hz, histogram_min(histogram));
    bins->edges[bins->count] = exact_duration(clock_hz, histogram->max);
}

static void fill_worst_runs(struct interrupt_figures *row, double clock_hz,
                            const struct interrupt_tally *interrupt)
{
    for (const struct run_record *run = interrupt->worst;
         run < interrupt->worst + WORST_RUN_LIMIT && run->self; run++)
        row->worst_runs[row->worst_run_count++] =
            (struct worst_run){exact_duration(clock_hz, run->self), exact_duration(clock_hz, run->wall),
                               run->entered, run->exited};
}

static int commonest_first(const void *left, const void *right)
{
    const struct preemption *a = left, *b = right;
    if (a->count.value != b->count.value)
        return a->count.value < b->count.value ? 1 : -1;
    return a->interrupt != b->interrupt ? a->interrupt - b->interrupt : a->victim - b->victim;
}

void figures_add_details(struct figures *figures, struct figure_rows *rows, const struct tally *span)
{
    const double clock_hz = figures->host_clock_hz > 0 ? 0 : (double)span->clock_hz;
    size_t capacity = 0;
    rows->preemptions = must_reserve(NULL, &capacity, 0, sizeof *rows->preemptions);
    for (struct interrupt_figures *row = rows->interrupts; row < rows->interrupts + figures->interrupt_count;
         row++) {
        const struct interrupt_tally *interrupt = span->interrupts[row->number];
        if (!interrupt)
            continue;
        fill_bins(&row->self_bins, clock_hz, &interrupt->self);
        if (row->period.count)
            fill_bins(&row->period_bins, clock_hz, &interrupt->period);
        fill_worst_runs(row, clock_hz, interrupt);
        for (size_t victim = 0; victim < CONTEXT_COUNT; victim++) {
            if (!interrupt->preempted[victim])
                continue;
            rows->preemptions = must_reserve(rows->preemptions, &capacity, figures->preemption_count + 1,
                                             sizeof *rows->preemptions);
            rows->preemptions[figures->preemption_count++] =
                (struct preemption){row->number,
                                    (uint16_t)victim,
                                    {(double)interrupt->preempted[victim], row->count.certainty, 0}};
        }
    }
    qsort(rows->preemptions, figures->preemption_count, sizeof *rows->preemptions, commonest_first);
    figures->preemptions = rows->preemptions;
}

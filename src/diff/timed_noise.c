#include "src/diff/timed_noise.h"

#include "src/diff/ranks.h"
#include "src/diff/renewal.h"
#include "src/snapshot/timed_function.h"
#include "src/snapshot/wake_figures.h"

#include <math.h>

/* Its calls, as if they were the runs of an interrupt that comes at random. */
static struct variation vary(const struct noise *noise, const struct timed_function *function, bool of_wall)
{
    const struct interrupt_figures runs = {.entries = whole_part(function->count.value),
                                           .self = of_wall ? function->wall : function->self,
                                           .self_bins = of_wall ? function->wall_bins : function->self_bins};
    const struct variation variation = renewal_of_interrupt(noise->figures, &runs);
    const double scale = sqrt(noise->excess) * STRICT_SIGMAS / CHANCE_SIGMAS;
    return (struct variation){.rate = variation.rate * scale, .mean = variation.mean * scale};
}

struct reading timed_noise_read(const struct noise *noise, const struct metric *metric,
                                const struct metric_row *row)
{
    const struct timed_function *function = row->data;
    const struct figure figure = metric_get(&timed_metrics, metric, row).figure;
    const bool of_wall = metric->quantity == QUANTITY_WALL;
    const struct spread *spread = of_wall ? &function->wall : &function->self;
    const struct variation variation = vary(noise, function, of_wall);
    struct reading reading = {figure, figure.error, .unbounded = figure.certainty == FIGURE_AT_LEAST};
    if (metric->quantity == QUANTITY_RATE) {
        reading.margin = hypot(figure.error, figure.value * variation.rate);
    } else if (!figure.certainty || spread->count < FEW_RUNS || !spread->mean.certainty) {
        reading.margin = NAN;
        reading.has_few_runs = spread->count < FEW_RUNS;
    } else if (metric->statistic == STATISTIC_MEAN) {
        reading.margin = hypot(figure.error, figure.value * hypot(variation.mean, DRIFT));
    } else {
        const struct distribution distribution = {metric->quantity, CONTEXT_ANY, spread,
                                                  of_wall ? &function->wall_bins : &function->self_bins,
                                                  NULL};
        const struct interval interval =
            rank_interval(noise, &distribution, metric->statistic, figure.value, STRICT_SIGMAS);
        reading.down = fmax(figure.value - interval.low, 0) + DRIFT * figure.value;
        reading.up = fmax(interval.high - figure.value, 0) + DRIFT * figure.value;
    }
    return reading;
}

/* The delays vary as a function's times do. Counts are over stretches of any length, so they get no verdict.
 */
struct reading timed_noise_read_wakes(const struct noise *noise, const struct metric *metric,
                                      const struct metric_row *row)
{
    const struct wake_figures *wakes = figures_wakes(noise->figures, row->context);
    if (!wakes || metric->quantity == QUANTITY_OTHER)
        return (struct reading){metric_get(&task_metrics, metric, row).figure, .margin = NAN};
    const struct timed_function calls = {.count = wakes->count,
                                         .rate = wakes->rate,
                                         .self = wakes->delay,
                                         .wall = wakes->delay,
                                         .self_bins = wakes->bins,
                                         .wall_bins = wakes->bins};
    const struct metric *same = timed_metrics.metrics;
    while (same->quantity != metric->quantity || same->statistic != metric->statistic)
        same++;
    return timed_noise_read(noise, same, &(struct metric_row){row->source, 0, &calls, CONTEXT_ANY});
}

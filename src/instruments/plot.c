#include "src/instruments/plot.h"

#include <math.h>

void plot_start(struct plot *plot, uint64_t time)
{
    *plot = (struct plot){.start = time, .step = 1};
}

void plot_extend(struct plot *plot, uint64_t time, double value)
{
    while (time > plot->start && (time - plot->start) / plot->step > plot->count) {
        if (plot->count < PLOT_LENGTH) {
            plot->points[plot->count++] = value;
            continue;
        }
        plot->count /= 2;
        plot->step *= 2;
        for (size_t i = 0; i < plot->count; i++)
            plot->points[i] = plot->points[2 * i + 1];
    }
}

void plot_share(const struct plot *plot, double least, double most, struct variable_figures *row)
{
    least = isfinite(least) ? least : INFINITY;
    most = isfinite(most) ? most : -INFINITY;
    for (const double *point = plot->points; point < plot->points + plot->count; point++) {
        least = isfinite(*point) ? fmin(least, *point) : least;
        most = isfinite(*point) ? fmax(most, *point) : most;
    }
    row->plot_count = plot->count;
    for (size_t i = 0; i < plot->count; i++)
        row->plot[i] = !isfinite(plot->points[i]) ? -1
                       : most > least             ? (float)((plot->points[i] - least) / (most - least))
                                                  : 0.5F;
}

/* Meters, which draw shares as a bar in the first row of a canvas, and sparklines, which draw a history. */
#ifndef ITMTOP_UI_WIDGETS_CHART_H
#define ITMTOP_UI_WIDGETS_CHART_H

#include "src/snapshot/snapshot.h"
#include "ui/widgets/canvas.h"

struct segment {
    double share;
    enum role role;
    const char *symbol; /* differs between neighbours, so that colour is not needed */
};

/* Segments end to end, on a track. */
void meter_draw(struct canvas canvas, const struct segment *segments, size_t count);
/* One share, to half a cell. */
void meter_bar(struct canvas canvas, double share, enum role role);

/* Fills the canvas, with the newest load at the right. `top` is the load of a full column. An unknown load
 * leaves a gap. */
void sparkline_draw(struct canvas canvas, const struct history *history, double top, enum role role);

/* A snapshot's load from 0 to 100%, with interrupts at the bottom of each column. */
void load_history_draw(struct canvas canvas, const struct snapshot *snapshot);

/* So that a load of 0.1% does not fill the height. */
#define SPARKLINE_LEAST_TOP 0.05

/* The greater of `top` and the history's peak, for sparklines that share a scale. */
double sparkline_top(const struct history *history, double top);

#endif

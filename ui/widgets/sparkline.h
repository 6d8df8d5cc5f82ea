/* A history as columns, the newest at the right. */
#ifndef ITMTOP_UI_WIDGETS_SPARKLINE_H
#define ITMTOP_UI_WIDGETS_SPARKLINE_H

#include "src/snapshot/snapshot.h"
#include "ui/widgets/canvas.h"

/* Fills the canvas, however high. `top` is the load of a full column. An unknown load leaves a gap. */
void sparkline_draw(struct canvas canvas, const struct history *history, double top, enum role role);

/* So that a load of 0.1% does not fill the height. */
#define SPARKLINE_LEAST_TOP 0.05

/* The greater of `top` and the history's peak, for sparklines that share a scale. */
double sparkline_top(const struct history *history, double top);

#endif

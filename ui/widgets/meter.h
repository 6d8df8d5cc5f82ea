/* Shares as horizontal bars. Each fills the first row of its canvas. */
#ifndef ITMTOP_UI_WIDGETS_METER_H
#define ITMTOP_UI_WIDGETS_METER_H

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

#endif

#include "ui/widgets/meter.h"

#include <math.h>

static int steps_of(double share, int steps)
{
    return (int)lround(fmin(fmax(share, 0), 1) * steps);
}

void meter_draw(struct canvas canvas, const struct segment *segments, size_t count)
{
    double sum = 0;
    int x = 0;
    for (size_t i = 0; i < count; i++) {
        sum += segments[i].share;
        x = canvas_repeat(canvas, x, 0, segments[i].role, segments[i].symbol,
                          steps_of(sum, canvas.width) - x);
    }
    canvas_repeat(canvas, x, 0, ROLE_BORDER, canvas.symbols->track, canvas.width - x);
}

void meter_bar(struct canvas canvas, double share, enum role role)
{
    const int halves = steps_of(share, canvas.width * 2);
    const int x = canvas_repeat(canvas, 0, 0, role, canvas.symbols->bar, halves / 2);
    canvas_repeat(canvas, x, 0, role, canvas.symbols->half_bar, halves % 2);
}

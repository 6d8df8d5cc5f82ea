#include "ui/widgets/chart.h"
#include "probe/base/memory.h"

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

void sparkline_draw(struct canvas canvas, const struct history *history, double top, enum role role)
{
    for (int age = 0; age < MIN_OF(canvas.width, HISTORY_LENGTH); age++) {
        const double load = history->load[HISTORY_LENGTH - 1 - age];
        if (!(load >= 0))
            continue;
        const double share = load > 0 ? fmin(load / top, 1) : 0;
        int steps = (int)fmax(round(share * canvas.height * SYMBOL_STEPS), 1);
        for (int y = canvas.height - 1; steps > 0; y--, steps -= SYMBOL_STEPS)
            canvas_text(canvas, canvas.width - 1 - age, y, load > 0 ? role : ROLE_BORDER,
                        canvas.symbols->rising[MIN_OF(steps, SYMBOL_STEPS) - 1]);
    }
    for (int age = 0; age < MIN_OF(canvas.width, HISTORY_LENGTH); age++) {
        const char letter[] = {history->mark[HISTORY_LENGTH - 1 - age], '\0'};
        canvas_text(canvas, canvas.width - 1 - age, 0, ROLE_WARNING, letter);
    }
}

void load_history_draw(struct canvas canvas, const struct snapshot *snapshot)
{
    sparkline_draw(canvas, &snapshot->history, 1, ROLE_TASK);
    for (int age = 0; age < MIN_OF(canvas.width, HISTORY_LENGTH); age++) {
        const double whole = snapshot->history.load[HISTORY_LENGTH - 1 - age];
        const double part = snapshot->interrupt_history.load[HISTORY_LENGTH - 1 - age];
        const int steps = whole > 0 ? MAX_OF(steps_of(whole, canvas.height * SYMBOL_STEPS), 1) : 0;
        /* A cell has one colour, which is that of the kind that fills more of it. */
        for (int row = 0; row * SYMBOL_STEPS < steps; row++) {
            const int filled = MIN_OF(steps - row * SYMBOL_STEPS, SYMBOL_STEPS);
            const bool is_interrupts =
                part * canvas.height * SYMBOL_STEPS >= row * SYMBOL_STEPS + filled / 2.0;
            const int y = canvas.height - 1 - row;
            if (y || !snapshot->history.mark[HISTORY_LENGTH - 1 - age])
                canvas_text(canvas, canvas.width - 1 - age, y, is_interrupts ? ROLE_INTERRUPT : ROLE_TASK,
                            !is_interrupts && filled == SYMBOL_STEPS && canvas.height > 1
                                ? canvas.symbols->shaded
                                : canvas.symbols->rising[filled - 1]);
        }
    }
}

double sparkline_top(const struct history *history, double top)
{
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        top = fmax(top, history->load[i]);
    return top;
}

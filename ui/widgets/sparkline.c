#include "ui/widgets/sparkline.h"

#include "probe/base/memory.h"

#include <math.h>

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

double sparkline_top(const struct history *history, double top)
{
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        top = fmax(top, history->load[i]);
    return top;
}

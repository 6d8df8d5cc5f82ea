#include "ui/widgets/border.h"

enum {
    INSET = 2
};

static void draw_label(struct canvas canvas, int x, int y, const char *text)
{
    x = canvas_text(canvas, x, y, ROLE_DIM, " ");
    x = canvas_text(canvas, x, y, ROLE_DIM, text);
    canvas_text(canvas, x, y, ROLE_DIM, " ");
}

/* Returns where it starts. It is left out unless it fits whole after column `taken`. */
static int draw_right_label(struct canvas canvas, int taken, int y, const char *text)
{
    const int x = canvas.width - INSET - canvas_measure(canvas, text) - 2;
    if (!*text || x <= taken)
        return canvas.width - INSET;
    draw_label(canvas, x, y, text);
    return x;
}

struct canvas border_draw(struct canvas canvas, struct border border)
{
    const struct symbols *symbols = canvas.symbols;
    const enum role role = border.focused ? ROLE_FOCUS : ROLE_BORDER;
    const int right = canvas.width - 1;
    const int bottom = canvas.height - 1;
    canvas_repeat(canvas, 0, 0, role, symbols->horizontal, right);
    canvas_repeat(canvas, 0, bottom, role, symbols->horizontal, right);
    for (int y = 1; y < bottom; y++) {
        canvas_text(canvas, 0, y, role, symbols->vertical);
        canvas_text(canvas, right, y, role, symbols->vertical);
    }
    canvas_text(canvas, 0, bottom, role, symbols->bottom_left);
    canvas_text(canvas, right, bottom, role, symbols->bottom_right);
    canvas_text(canvas, 0, 0, role, symbols->top_left);
    canvas_text(canvas, right, 0, role, symbols->top_right);

    int x = canvas_text(canvas, INSET, 0, role, " ");
    if (border.key)
        x = canvas_print(canvas, x, 0, ROLE_KEY, "%c ", border.key);
    x = canvas_fit(canvas, x, 0, right - INSET, ROLE_STRONG, border.title);
    x = canvas_text(canvas, x, 0, role, " ");
    draw_right_label(canvas, x, 0, border.note ? border.note : "");
    return canvas_part(canvas, (struct rect){1, 1, canvas.width - 2, canvas.height - BORDER_HEIGHT});
}

void border_footer(struct canvas canvas, const char *left, const char *right)
{
    const int end = draw_right_label(canvas, INSET, canvas.height - 1, right);
    if (*left && INSET + canvas_measure(canvas, left) + 2 < end)
        draw_label(canvas, INSET, canvas.height - 1, left);
}

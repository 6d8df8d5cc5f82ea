/* The border of a pane, with its title and notes. */
#ifndef ITMTOP_UI_WIDGETS_BORDER_H
#define ITMTOP_UI_WIDGETS_BORDER_H

#include "ui/widgets/canvas.h"

/* The rows that a border takes. */
#define BORDER_HEIGHT 2

struct border {
    char key; /* that shows this pane, or 0 */
    const char *title;
    const char *note; /* at the top right if there is room; may be NULL */
    bool focused;
};

/* Returns the inside. */
struct canvas border_draw(struct canvas canvas, struct border border);
/* Text in the bottom border, at the left and at the right. */
void border_footer(struct canvas canvas, const char *left, const char *right);

#endif

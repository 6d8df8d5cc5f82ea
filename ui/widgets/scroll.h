/* A place among rows, of which a page is in sight. */
#ifndef ITMTOP_UI_WIDGETS_SCROLL_H
#define ITMTOP_UI_WIDGETS_SCROLL_H

#include "ui/base/keys.h"
#include "ui/widgets/canvas.h"

struct scroll {
    int count, page, top, cursor;
};

/* These return whether the action is a movement. The first moves the cursor; the second, text that has
 * none. */
bool scroll_move(struct scroll *scroll, enum action action);
bool scroll_pan(struct scroll *scroll, enum action action);
/* The same for long lines, of which `*skip` columns, up to `most`, are out of sight at the left. */
bool scroll_sideways(int *skip, int most, enum action action);

/* After any change: brings the cursor among the rows, and into sight. */
void scroll_settle(struct scroll *scroll);

/* "1-20 of 54", or nothing if all is in sight. */
struct scroll_text {
    char text[48];
};
struct scroll_text scroll_describe(const struct scroll *scroll);

#endif

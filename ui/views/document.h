/* The shared part of views that are only scrolling text. */
#ifndef ITMTOP_UI_VIEWS_DOCUMENT_H
#define ITMTOP_UI_VIEWS_DOCUMENT_H

#include "ui/views/view.h"

struct document {
    struct view view;
    struct scroll scroll;
};

/* `write` starts at row `y`, which may be above the canvas, and returns the row after its last. */
void document_draw(struct view *view, struct canvas canvas, bool focused,
                   int (*write)(struct canvas canvas, int y, const struct view *view));
struct view_result document_act(struct view *view, enum action action);

#endif

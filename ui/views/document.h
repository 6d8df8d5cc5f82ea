/* The shared part of views that are only scrolling text. */
#ifndef ITMTOP_UI_VIEWS_DOCUMENT_H
#define ITMTOP_UI_VIEWS_DOCUMENT_H

#include "ui/views/view.h"

struct document {
    struct view view;
    struct scroll scroll;
};

void document_draw(struct view *view, struct canvas canvas, bool focused);
struct view_result document_act(struct view *view, enum action action);

#endif

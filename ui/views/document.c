#include "ui/views/document.h"

#include "ui/widgets/border.h"

void document_draw(struct view *view, struct canvas canvas, bool focused)
{
    struct scroll *scroll = &((struct document *)view)->scroll;
    const struct canvas inside =
        canvas_inset(border_draw(canvas, (struct border){0, view->type->name, NULL, focused}));
    /* A canvas without rows only measures. */
    scroll->count = view->type->write(canvas_below(inside, inside.height), 0, view);
    scroll->page = inside.height;
    scroll_pan(scroll, ACTION_NONE);
    view->type->write(inside, -scroll->top, view);
    border_footer(canvas, scroll_describe(scroll).text,
                  scroll->top + scroll->page < scroll->count ? "Space for more" : "");
}

struct view_result document_act(struct view *view, enum action action)
{
    return (struct view_result){.handled = scroll_pan(&((struct document *)view)->scroll, action)};
}

/* The lines at the top of the overview that say what is wrong. Enter goes to each. */
#include "src/query/concerns.h"
#include "probe/base/memory.h"
#include "ui/views/view.h"

struct concerns_view {
    struct view view;
    struct concerns concerns;
    size_t cursor;
};

static void refresh(struct view *view)
{
    struct concerns_view *self = (struct concerns_view *)view;
    concerns_find(&self->concerns, view->scene->snapshot, view->scene->store, view->scene->style);
    self->cursor = self->cursor < self->concerns.count ? self->cursor : 0;
    view->wanted_height = (int)self->concerns.count;
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct concerns_view *self = (struct concerns_view *)view;
    const size_t rows = (size_t)canvas.height, first = self->cursor + 1 - MIN_OF(self->cursor + 1, rows);
    canvas = canvas_inset(canvas);
    for (size_t i = first; i < MIN_OF(first + rows, self->concerns.count); i++) {
        const struct concern *row = &self->concerns.rows[i];
        const size_t more = i + 1 == first + rows ? self->concerns.count - i - 1 : 0;
        const int y = (int)(i - first), end = canvas.width - (more ? 4 : 0);
        int x = canvas_print(canvas, 0, y, row->kind < CONCERN_LATE ? ROLE_BADGE_FAULT : ROLE_BADGE_WAITING,
                             " %s ", row->badge);
        if (focused && i == self->cursor)
            x = canvas_text(canvas, x + 1, y, ROLE_KEY, "Enter");
        canvas_fit(canvas, x + 1, y, end, focused && i == self->cursor ? ROLE_STRONG : ROLE_TEXT, row->text);
        if (more)
            canvas_print(canvas, end + 1, y, ROLE_DIM, "+%zu", more);
    }
}

static struct view_result open_row(const struct concerns_view *self)
{
    const struct concern *row = &self->concerns.rows[self->cursor];
    return (struct view_result){.handled = true,
                                .open = row->kind == CONCERN_FAULT ? &faults_view
                                        : row->context             ? &detail_view
                                                                   : &health_view,
                                .subject.context = row->context ? row->context : CONTEXT_ANY};
}

static struct view_result act(struct view *view, enum action action)
{
    struct concerns_view *self = (struct concerns_view *)view;
    if (action == ACTION_OPEN && self->concerns.count)
        return open_row(self);
    if (action == ACTION_UP)
        self->cursor -= self->cursor > 0;
    else if (action == ACTION_DOWN && self->cursor + 1 < self->concerns.count)
        self->cursor++;
    else
        return (struct view_result){0};
    return (struct view_result){.handled = true};
}

const struct view_type concerns_view = {
    .name = "What is wrong",
    .size = sizeof(struct concerns_view),
    .actions = {ACTION_OPEN},
    .refresh = refresh,
    .draw = draw,
    .act = act,
};

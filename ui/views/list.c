/* The list of views, to pick one from. It is the only way to a view that has no digit. */
#include "probe/base/memory.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"

enum {
    KEY,
    NAME,
    SUMMARY
};

static const struct column columns[] = {
    [KEY] = {"KEY", COLUMN_ORDINAL, SLOT_PINNED, 3, 0},
    [NAME] = {"VIEW", COLUMN_TEXT, SLOT_PINNED, 10, 12},
    [SUMMARY] = {"SHOWS", COLUMN_TEXT, 1, 12, 60},
};

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct top_view *top = &top_views[row];
    (void)data;
    if (column == KEY)
        field_print(field, ROLE_KEY, "%c", view_key(top->type) ? view_key(top->type) : ' ');
    else
        field_text(field, column == NAME ? ROLE_TEXT : ROLE_DIM,
                   column == NAME ? top->type->name : top->summary);
}

static const struct table_model model = {
    .columns = columns, .column_count = COUNT_OF(columns), .sort_column = TABLE_UNSORTED, .fill = fill};

static void open_list(struct view *view)
{
    table_update(view->table, top_view_count, 0);
    table_select(view->table, view->subject.top);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    table_draw(view->table, border_draw(canvas, (struct border){0, view->type->name, NULL, focused}),
               focused);
    table_draw_footer(view->table, canvas);
}

static struct view_result act(struct view *view, enum action action)
{
    size_t row;
    const bool chosen = action == ACTION_OPEN && table_choose(view->table, &row);
    return (struct view_result){.handled = chosen, .top = chosen ? &top_views[row] : NULL};
}

const struct view_type list_view = {
    .name = "Views",
    .size = sizeof(struct view),
    .actions = {ACTION_OPEN},
    .model = &model,
    .open = open_list,
    .draw = draw,
    .act = act,
};

/* The list of views, to pick one from. */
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

/* These open over another view, by a key of their own. */
static const struct {
    struct top_view row;
    enum action action;
} others[] = {
    {{&timed_view, "the calls of functions that comparators time"}, ACTION_TIME},
    {{&faults_view, "the cause and the backtrace of each fault"}, ACTION_FAULTS},
    {{&health_view, "warnings, losses, link use and settings"}, ACTION_HEALTH},
};

static int key_of(size_t row)
{
    if (row < VIEW_DIGITS)
        return view_key(top_views[row].type);
    const enum action action = row >= top_view_count                    ? others[row - top_view_count].action
                               : top_views[row].type == &call_tree_view ? ACTION_CALL_TREE
                               : top_views[row].type == &flame_view     ? ACTION_FLAME
                                                                        : ACTION_STEPS;
    return keys_binding(action, SCOPE_EVERYWHERE)->keys[0];
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct top_view *top = row < top_view_count ? &top_views[row] : &others[row - top_view_count].row;
    (void)data;
    if (column == KEY)
        field_print(field, ROLE_KEY, "%c", key_of(row));
    else
        field_text(field, column == NAME ? ROLE_TEXT : ROLE_DIM,
                   column == NAME ? top->type->name : top->summary);
}

static const struct table_model model = {
    .columns = columns, .column_count = COUNT_OF(columns), .sort_column = TABLE_UNSORTED, .fill = fill};

static void open_list(struct view *view)
{
    table_update(view->table, top_view_count + COUNT_OF(others), 0);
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
    if (action != ACTION_OPEN || !table_choose(view->table, &row))
        return (struct view_result){0};
    return row < top_view_count ? (struct view_result){.handled = true, .top = &top_views[row]}
                                : (struct view_result){.handled = true,
                                                       .open = others[row - top_view_count].row.type,
                                                       .subject = EVERYTHING};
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

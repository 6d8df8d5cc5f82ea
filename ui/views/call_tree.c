/* Call stacks as a tree of rows: from the top down, or from one function up through its callers. */
#include "probe/base/memory.h"
#include "ui/views/stack_view.h"

#include <stdlib.h>

#define LEAST_OPEN_SHARE 0.005 /* of all that is shown; a smaller branch starts closed */
#define OPEN_CALLERS 3         /* levels, so that all direct callers are in sight */

enum {
    TOTAL,
    SELF,
    PART,
    BAR,
    ERROR,
    NAME
};

static const struct column columns[] = {
    [TOTAL] = {"TOTAL", COLUMN_NUMBER, 1, 7, 0}, [SELF] = {"SELF", COLUMN_NUMBER, 2, 7, 0},
    [PART] = {"OF IT", COLUMN_NUMBER, 2, 7, 0},  [BAR] = {"", COLUMN_BAR, 4, 5, 20},
    [ERROR] = {"ERROR", COLUMN_NUMBER, 5, 6, 0}, [NAME] = {"FUNCTION", COLUMN_TEXT, SLOT_PINNED, 24, 160},
};

struct call_tree_view {
    struct stack_view stacks;
    struct row {
        size_t node, parent;
        bool is_closed;
    } * rows;
    size_t count, capacity;
    uint64_t most;     /* of the totals at the top */
    uint64_t *toggled; /* the identities of the branches that are not as they start */
    size_t toggled_count, toggled_capacity;
};

static const struct stack_node *node_at(const struct call_tree_view *self, size_t row)
{
    return &self->stacks.tree.nodes[self->rows[row].node];
}

static uint64_t identify(const void *data, size_t row)
{
    const struct call_tree_view *self = data;
    return self->stacks.identities[self->rows[row].node];
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    static const enum role roles[] = {
        [FRAME_INTERRUPT] = ROLE_INTERRUPT, [FRAME_TASK] = ROLE_TASK, [FRAME_NO_CODE] = ROLE_DIM};
    const struct call_tree_view *self = data;
    const struct stack_node *node = node_at(self, row);
    const struct figure share = stack_tree_share(&self->stacks.tree, node, column == SELF);
    if (column == TOTAL || (column == SELF && node->self))
        field_load(field, share, self->stacks.view.scene->style);
    else if (column == PART && node->depth > 1 && share.certainty)
        field_load(field,
                   (struct figure){(double)node->total / (double)MAX_OF(self->most, 1), FIGURE_ESTIMATE, 0},
                   self->stacks.view.scene->style);
    else if (column == BAR)
        field_bar(field, node->kind == FRAME_NO_CODE ? ROLE_BORDER : theme_heat(share.value),
                  (double)node->total / (double)MAX_OF(self->most, 1));
    else if (column == ERROR)
        field_print(field, ROLE_DIM, "%s", format_share_error(share).text);
    else if (column == NAME)
        field_symbol(field, roles[node->kind], node->name);
    if (column == ERROR)
        field->value = share.error;
}

static size_t parent_of(const void *data, size_t row)
{
    return ((const struct call_tree_view *)data)->rows[row].parent;
}

static bool is_closed(const void *data, size_t row)
{
    return ((const struct call_tree_view *)data)->rows[row].is_closed;
}

static bool can_start(const void *data, size_t row)
{
    return node_at(data, row)->kind != FRAME_NO_CODE;
}

static const struct table_tree_ops tree_ops = {parent_of, is_closed, can_start};
static const struct table_model model = {columns, COUNT_OF(columns), TOTAL, identify, fill, NULL, &tree_ops};

static size_t find_toggled(const struct call_tree_view *self, uint64_t identity)
{
    size_t at = 0;
    while (at < self->toggled_count && self->toggled[at] != identity)
        at++;
    return at;
}

static void list_rows(struct call_tree_view *self)
{
    const struct stack_tree *tree = &self->stacks.tree;
    size_t *rows = must_calloc(tree->tree.count, sizeof *rows); /* of each open node, plus one */
    self->count = 0;
    self->most = 0;
    for (size_t node = tree->nodes->first_child; node; node = tree->nodes[node].next_sibling)
        self->most = MAX_OF(self->most, tree->nodes[node].total);
    for (size_t index = 1; index < tree->tree.count; index++) {
        const struct stack_node *node = &tree->nodes[index];
        if (!node->total || (node->parent && !rows[node->parent]))
            continue;
        const bool is_toggled = find_toggled(self, self->stacks.identities[index]) < self->toggled_count;
        const bool starts_open = self->stacks.view.type == &callers_view
                                     ? node->depth < OPEN_CALLERS
                                     : (double)node->total >= LEAST_OPEN_SHARE * (double)self->most;
        const bool is_open = starts_open != is_toggled;
        APPEND(self->rows, self->count, self->capacity,
               (struct row){index, node->parent ? rows[node->parent] - 1 : OUTLINE_ROOT,
                            node->first_child && !is_open});
        rows[index] = is_open ? self->count : 0;
    }
    free(rows);
    table_update(self->stacks.view.table, self->count,
                 (self->stacks.view.subject.of_waits ? COLUMN_BIT(ERROR) : 0) |
                     COLUMN_BIT(self->stacks.view.type == &callers_view ? SELF : PART));
}

static void refresh(struct view *view)
{
    stack_view_refresh((struct stack_view *)view, view->type == &callers_view);
    list_rows((struct call_tree_view *)view);
}

static void release(struct view *view)
{
    struct call_tree_view *self = (struct call_tree_view *)view;
    stack_view_release(view);
    free(self->rows);
    free(self->toggled);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct canvas inside = stack_view_draw_border((struct stack_view *)view, canvas, focused);
    if (!inside.height)
        return;
    table_draw(view->table, inside, focused);
    table_draw_footer(view->table, canvas);
}

static void toggle(struct call_tree_view *self, size_t row)
{
    const size_t at = find_toggled(self, identify(self, row));
    if (at < self->toggled_count)
        self->toggled[at] = self->toggled[--self->toggled_count];
    else
        APPEND(self->toggled, self->toggled_count, self->toggled_capacity, identify(self, row));
    table_select(self->stacks.view.table, row);
    list_rows(self);
}

static struct view_result act(struct view *view, enum action action)
{
    struct call_tree_view *self = (struct call_tree_view *)view;
    const bool is_about_a_row = action == ACTION_OPEN || action == ACTION_CALLERS ||
                                action == ACTION_EXPAND || action == ACTION_COLLAPSE;
    size_t row;
    if (!is_about_a_row || !table_choose(view->table, &row))
        return stack_view_act(view, NULL, action);
    /* On a row with nothing to close, it closes the branch that the row is in. */
    if (action == ACTION_COLLAPSE && (self->rows[row].is_closed || !node_at(self, row)->first_child))
        row = self->rows[row].parent;
    if (action == ACTION_COLLAPSE ? row != OUTLINE_ROOT
                                  : action == ACTION_EXPAND && self->rows[row].is_closed)
        toggle(self, row);
    return action == ACTION_EXPAND || action == ACTION_COLLAPSE
               ? (struct view_result){.handled = true}
               : stack_view_act(view, node_at(self, row), action);
}

const struct view_type call_tree_view = {
    .name = "Call tree",
    .size = sizeof(struct call_tree_view),
    .actions = {ACTION_OPEN, ACTION_EXPAND, ACTION_CALLERS, ACTION_FLAME, ACTION_GROUP},
    .scope = SCOPE_STACKS,
    .model = &model,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};

const struct view_type callers_view = {
    .name = "Callers",
    .size = sizeof(struct call_tree_view),
    .actions = {ACTION_OPEN, ACTION_EXPAND, ACTION_CALLERS, ACTION_CALL_TREE, ACTION_FLAME},
    .scope = SCOPE_STACKS,
    .model = &model,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};

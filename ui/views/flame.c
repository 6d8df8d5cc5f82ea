/* Call stacks as a flame graph, with the outermost frames at the top. A box is as wide as its time. */
#include "probe/base/memory.h"
#include "ui/views/stack_view.h"

#include <math.h>
#include <stdlib.h>

#define CAPTION_HEIGHT 2

struct flame {
    struct stack_view stacks;
    uint64_t chosen, zoomed; /* identities; 0 is the root */
    struct box {
        int x, width; /* in columns, as last drawn; 0 wide if it is out of sight */
    } * boxes;        /* by node */
    struct canvas area;
    size_t top; /* the depth in the first row */
};

static size_t find_node(const struct flame *self, uint64_t identity)
{
    size_t node = self->stacks.tree.tree.count - 1;
    while (node && self->stacks.identities[node] != identity)
        node--;
    return node;
}

static void refresh(struct view *view)
{
    struct flame *self = (struct flame *)view;
    stack_view_refresh(&self->stacks, false);
    free(self->boxes);
    self->boxes = must_calloc(self->stacks.tree.tree.count, sizeof *self->boxes);
}

static void release(struct view *view)
{
    stack_view_release(view);
    free(((struct flame *)view)->boxes);
}

/* The zoomed node fills the width, and so do those above it. */
static void lay_out(struct flame *self, int width)
{
    const struct stack_tree *tree = &self->stacks.tree;
    const size_t zoomed = find_node(self, self->zoomed);
    const double scale = width / fmax((double)tree->nodes[zoomed].total, 1);
    uint64_t *starts = must_calloc(tree->tree.count, sizeof *starts);
    for (size_t node = 0; node < tree->tree.count; node++)
        self->boxes[node] = (struct box){0};
    for (size_t node = zoomed; node; node = tree->nodes[node].parent)
        self->boxes[node] = (struct box){0, width};
    self->boxes[0] = (struct box){0, width};
    for (size_t node = zoomed; node < tree->tree.count; node++) {
        uint64_t start = starts[node];
        for (size_t child = tree->nodes[node].first_child; child && self->boxes[node].width;
             child = tree->nodes[child].next_sibling) {
            const int x = (int)lround((double)start * scale);
            starts[child] = start;
            start += tree->nodes[child].total;
            self->boxes[child] = (struct box){x, (int)lround((double)start * scale) - x};
        }
    }
    free(starts);
}

static size_t find_chosen(const struct flame *self)
{
    size_t node = find_node(self, self->chosen);
    while (node && !self->boxes[node].width)
        node = self->stacks.tree.nodes[node].parent;
    return node;
}

static enum role role_of(const struct stack_node *node)
{
    if (node->kind == FRAME_INTERRUPT || node->kind == FRAME_TASK)
        return node->kind == FRAME_TASK ? ROLE_BOX_TASK : ROLE_BOX_INTERRUPT;
    unsigned hash = 0;
    for (const char *at = node->name; *at; at++)
        hash = hash * 31 + (uint8_t)*at;
    return node->kind == FRAME_FUNCTION ? (enum role)(ROLE_BOX_FUNCTION + hash % 3) : ROLE_BOX_OTHER;
}

static void draw_caption(const struct flame *self, struct canvas row, const struct stack_node *node)
{
    const struct format_style style = self->stacks.view.scene->style;
    const struct figure total = stack_tree_share(&self->stacks.tree, node, false);
    int x = 0;
    if (node->depth) {
        x = canvas_print(row, 0, 0, ROLE_STRONG, "%s", format_percent(total, style).text);
        if (total.error > 0)
            x = canvas_print(row, x + 1, 0, ROLE_DIM, "%s%s", format_plus_minus(style),
                             format_share_error(total).text);
        x = canvas_print(row, x, 0, ROLE_DIM, " of the time, self %s  ",
                         format_percent(stack_tree_share(&self->stacks.tree, node, true), style).text);
    }
    canvas_fit(row, x, 0, row.width, node->depth ? ROLE_TEXT : ROLE_DIM,
               node->depth ? node->name : "The arrows choose a box.");
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    struct flame *self = (struct flame *)view;
    const struct stack_tree *tree = &self->stacks.tree;
    const struct canvas inside = canvas_inset(stack_view_draw_border(&self->stacks, canvas, focused));
    if (inside.height <= CAPTION_HEIGHT)
        return;
    const struct canvas area = self->area = canvas_below(inside, CAPTION_HEIGHT);
    lay_out(self, area.width);
    const size_t chosen = find_chosen(self), depth = tree->nodes[chosen].depth;
    self->top = depth - MIN_OF(depth, (size_t)area.height - 1);
    draw_caption(self, canvas_row(inside, 0), &tree->nodes[chosen]);
    for (size_t index = 0; index < tree->tree.count; index++) {
        const struct stack_node *node = &tree->nodes[index];
        const struct box box = self->boxes[index];
        if (!box.width || node->depth < self->top || node->depth - self->top >= (size_t)area.height)
            continue;
        const int y = (int)(node->depth - self->top);
        const enum role role = index == chosen ? ROLE_SELECTED : role_of(node);
        canvas_repeat(area, box.x, y, role, " ", box.width);
        canvas_text(area, box.x, y, role, index == chosen ? area.symbols->right : area.symbols->edge);
        if (box.width > 2)
            canvas_fit(area, box.x + 1, y, box.x + box.width, role, node->name);
    }
}

/* Of the boxes in a row, the nearest that lies on that side of a column; for 0, the one that holds it. */
static size_t find_box(const struct flame *self, size_t depth, int x, int side)
{
    size_t found = SIZE_MAX;
    for (size_t node = 0; node < self->stacks.tree.tree.count; node++) {
        const struct box box = self->boxes[node];
        const bool fits = side ? (box.x - x) * side > 0 : box.x <= x && x < box.x + box.width;
        if (box.width && self->stacks.tree.nodes[node].depth == depth && fits &&
            (found == SIZE_MAX || abs(box.x - x) < abs(self->boxes[found].x - x)))
            found = node;
    }
    return found;
}

static size_t find_widest_child(const struct flame *self, size_t parent)
{
    const struct stack_node *nodes = self->stacks.tree.nodes;
    size_t widest = SIZE_MAX;
    for (size_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
        if (self->boxes[child].width > (widest == SIZE_MAX ? 0 : self->boxes[widest].width))
            widest = child;
    return widest;
}

static struct view_result choose(struct flame *self, size_t node)
{
    if (node != SIZE_MAX)
        self->chosen = self->stacks.identities[node];
    return (struct view_result){.handled = true};
}

static struct view_result act(struct view *view, enum action action)
{
    struct flame *self = (struct flame *)view;
    const struct stack_node *nodes = self->stacks.tree.nodes;
    lay_out(self, MAX_OF(self->area.width, 1));
    const size_t chosen = find_chosen(self);
    switch (action) {
    case ACTION_UP:
        return choose(self, nodes[chosen].parent);
    case ACTION_DOWN:
        return choose(self, find_widest_child(self, chosen));
    case ACTION_LEFT:
    case ACTION_RIGHT:
        return choose(
            self, find_box(self, nodes[chosen].depth, self->boxes[chosen].x, action == ACTION_LEFT ? -1 : 1));
    case ACTION_EXPAND:
    case ACTION_COLLAPSE:
        self->zoomed = action == ACTION_EXPAND ? self->stacks.identities[chosen] : 0;
        return choose(self, chosen);
    default:
        return stack_view_act(view, &nodes[chosen], action);
    }
}

static struct view_result click(struct view *view, int key, struct point point)
{
    struct flame *self = (struct flame *)view;
    if (key != PRESS_CLICK || point.y < self->area.y)
        return (struct view_result){0};
    return choose(self,
                  find_box(self, self->top + (size_t)(point.y - self->area.y), point.x - self->area.x, 0));
}

const struct view_type flame_view = {
    .name = "Flame graph",
    .size = sizeof(struct flame),
    .actions = {ACTION_OPEN, ACTION_EXPAND, ACTION_CALLERS, ACTION_CALL_TREE, ACTION_GROUP},
    .scope = SCOPE_STACKS,
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
    .click = click,
};

/* What the views of call stacks share. */
#ifndef ITMTOP_UI_VIEWS_STACK_VIEW_H
#define ITMTOP_UI_VIEWS_STACK_VIEW_H

#include "src/query/stack_tree.h"
#include "ui/views/view.h"

/* The first member of each one's own struct. */
struct stack_view {
    struct view view;
    bool contexts[CONTEXT_COUNT];
    struct stack_tree tree;
    uint64_t *identities; /* of each node, the same from one snapshot to the next */
};

/* Makes the tree for the view's subject; with `of_callers`, that of its function upside down. */
void stack_view_refresh(struct stack_view *self, bool of_callers);
void stack_view_release(struct view *view);
/* Returns the inside, which has no height if there is nothing to show and a notice says why. */
struct canvas stack_view_draw_border(const struct stack_view *self, struct canvas canvas, bool focused);
/* Enter, and the keys that lead from one of these views to another. `node` may be NULL. */
struct view_result stack_view_act(struct view *view, const struct stack_node *node, enum action action);

#endif

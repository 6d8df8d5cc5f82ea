/* What the views of a function's source and of its instructions share. */
#ifndef ITMTOP_UI_VIEWS_CODE_H
#define ITMTOP_UI_VIEWS_CODE_H

#include "ui/views/view.h"

#define HEAT_ACTIONS (ACTION_BIT(ACTION_HOTTEST) | ACTION_BIT(ACTION_NEXT_MATCH))

/* The subject's row, or NULL if it has no samples. */
const struct hot_function *code_find(const struct hot_functions *hot, struct subject subject);

/* Moves the cursor for H, n and N, through the rows that have weight. Returns whether it was one of them. */
bool code_walk(struct view *view, enum action action, size_t rows,
               uint64_t (*weigh)(const struct view *view, size_t row));

/* Takes at most half of the canvas for a text, which may be NULL, and returns the rest. */
struct canvas code_draw_above(struct canvas canvas, enum role role, const char *text);

#endif

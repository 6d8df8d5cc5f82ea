/* What the views of a function's source and of its instructions share. */
#ifndef ITMTOP_UI_VIEWS_CODE_H
#define ITMTOP_UI_VIEWS_CODE_H

#include "ui/views/view.h"

#define HEAT_ACTIONS ACTION_HOTTEST, ACTION_NEXT_MATCH

/*
 * With this, source_view opens at the innermost line of a sampled address, whether or not its line is known
 * yet, and whether or not the figures on show have a sample there.
 */
struct view_subject code_subject_at(struct image_store *store, uint16_t context, uint16_t build,
                                    uint32_t address);

/* The subject's row, or NULL if it has no samples. */
const struct hot_function *code_find(const struct hot_functions *hot, struct view_subject subject);

/* Moves the cursor for H, n and N, through the rows that have weight. Returns whether it was one of them. */
bool code_walk(struct view *view, enum action action, size_t rows,
               uint64_t (*weigh)(const struct view *view, size_t row));

/* Takes at most half of the canvas for a text, which may be NULL, and returns the rest. */
struct canvas code_draw_above(struct canvas canvas, enum role role, const char *text);

#endif

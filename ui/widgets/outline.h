/* The rows of a table as a tree: their order, what a filter keeps, and the lines that join them. */
#ifndef ITMTOP_UI_WIDGETS_OUTLINE_H
#define ITMTOP_UI_WIDGETS_OUTLINE_H

#include "ui/widgets/canvas.h"

/* In `parents`, which has an item for each row. A parent is an earlier row than its children. */
#define OUTLINE_ROOT SIZE_MAX

struct branch {
    uint32_t depth;    /* 0 for a root */
    uint64_t followed; /* bit 0: a sibling comes later; bit 1: one of its parent's does; and so on */
};

struct outline_item {
    size_t index; /* in the order given */
    struct branch branch;
};

/* Marks the ancestors and descendants of each kept row as kept too. */
void outline_keep_relatives(const size_t *parents, size_t rows, bool *kept);

/*
 * Takes `count` rows in sorted order, each with its parent among them, and puts them under their parents.
 * Siblings keep their order. Free the result.
 */
struct outline_item *outline_arrange(const size_t *parents, size_t rows, const size_t *order, size_t count);

int outline_width(struct branch branch);
/* Leaves out the outer levels that do not fit in `room`. Returns the column after the lines. */
int outline_draw(struct canvas canvas, struct branch branch, int room);

#endif

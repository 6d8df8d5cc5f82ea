#include "ui/widgets/outline.h"

#include "probe/base/memory.h"

#include <stdlib.h>

#define NONE SIZE_MAX

enum {
    LEVEL_WIDTH = 3,
    LEVEL_LIMIT = 64, /* the bits of `followed` */
};

void outline_keep_relatives(const size_t *parents, size_t rows, bool *kept)
{
    /* Downwards first, or the siblings of a kept row would come in with its parent. */
    for (size_t row = 0; row < rows; row++)
        kept[row] |= parents[row] != OUTLINE_ROOT && kept[parents[row]];
    for (size_t row = rows; row-- > 0;)
        if (kept[row] && parents[row] != OUTLINE_ROOT)
            kept[parents[row]] = true;
}

/* Of a row. Its relatives are rows too. */
struct node {
    size_t first_child, next_sibling;
    struct outline_item item;
};

/* The row that is shown next. */
static size_t step(const struct node *nodes, const size_t *parents, size_t row)
{
    if (nodes[row].first_child != NONE)
        return nodes[row].first_child;
    while (nodes[row].next_sibling == NONE && parents[row] != OUTLINE_ROOT)
        row = parents[row];
    return nodes[row].next_sibling;
}

struct outline_item *outline_arrange(const size_t *parents, size_t rows, const size_t *order, size_t count)
{
    struct node *nodes = must_calloc(rows + 1, sizeof *nodes);
    for (size_t row = 0; row < rows; row++)
        nodes[row].first_child = NONE;
    size_t first_root = NONE;
    for (size_t i = count; i-- > 0;) {
        const size_t row = order[i];
        size_t *first = parents[row] == OUTLINE_ROOT ? &first_root : &nodes[parents[row]].first_child;
        nodes[row].item.index = i;
        nodes[row].next_sibling = *first;
        *first = row;
    }

    struct outline_item *items = must_calloc(count + 1, sizeof *items);
    for (size_t row = first_root, shown = 0; row != NONE; row = step(nodes, parents, row)) {
        struct node *node = &nodes[row];
        if (parents[row] != OUTLINE_ROOT) {
            const struct branch above = nodes[parents[row]].item.branch;
            node->item.branch =
                (struct branch){above.depth + 1, above.followed << 1 | (node->next_sibling != NONE)};
        }
        items[shown++] = node->item;
    }
    free(nodes);
    return items;
}

int outline_width(struct branch branch)
{
    return LEVEL_WIDTH * (int)MIN_OF(branch.depth, LEVEL_LIMIT);
}

int outline_draw(struct canvas canvas, struct branch branch, int room)
{
    const int levels = MIN_OF(outline_width(branch), MAX_OF(room, LEVEL_WIDTH)) / LEVEL_WIDTH;
    for (int level = 0; level < levels; level++) {
        const bool followed = branch.followed >> level & 1;
        const char *own = followed ? canvas.symbols->branch : canvas.symbols->last_branch;
        const char *passing = followed ? canvas.symbols->vertical : "";
        canvas_text(canvas, (levels - 1 - level) * LEVEL_WIDTH, 0, ROLE_BORDER, level ? passing : own);
    }
    return levels * LEVEL_WIDTH;
}

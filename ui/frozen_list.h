/* The snapshots that have been frozen, to step through. */
#ifndef ITMTOP_UI_FROZEN_LIST_H
#define ITMTOP_UI_FROZEN_LIST_H

#include "src/snapshot/snapshot.h"

#define FROZEN_LIST_LIMIT 9

/* It starts as zeros. */
struct frozen_list {
    size_t count;
    struct frozen_list_page {
        const struct snapshot *snapshot;
        bool triggered;
    } pages[FROZEN_LIST_LIMIT]; /* the oldest first */
};

/* Retains the snapshot, and returns its number in the list, from 1. A full list drops its oldest. */
size_t frozen_list_keep(struct frozen_list *list, const struct snapshot *snapshot, bool triggered);
void frozen_list_clear(struct frozen_list *list);

#endif

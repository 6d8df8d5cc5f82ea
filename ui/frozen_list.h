/* The snapshots that have been frozen, to step through. */
#ifndef ITMTOP_UI_FROZEN_LIST_H
#define ITMTOP_UI_FROZEN_LIST_H

#include "src/snapshot/snapshot.h"

#define ALBUM_LIMIT 9

/* All zeros is an empty one. */
struct album {
    size_t count;
    struct album_page {
        const struct snapshot *snapshot;
        bool triggered;
    } pages[ALBUM_LIMIT]; /* the oldest first */
};

/* Returns its page's number, from 1. Past the limit the oldest goes. */
size_t album_keep(struct album *album, const struct snapshot *snapshot, bool triggered);
void album_clear(struct album *album);

#endif

#include "ui/frozen_list.h"

#include <string.h>

size_t album_keep(struct album *album, const struct snapshot *snapshot, bool triggered)
{
    for (size_t i = 0; i < album->count; i++)
        if (album->pages[i].snapshot == snapshot)
            return i + 1;
    if (album->count == ALBUM_LIMIT) {
        snapshot_release(album->pages[0].snapshot);
        memmove(album->pages, album->pages + 1, --album->count * sizeof album->pages[0]);
    }
    album->pages[album->count++] = (struct album_page){snapshot_retain(snapshot), triggered};
    return album->count;
}

void album_clear(struct album *album)
{
    while (album->count)
        snapshot_release(album->pages[--album->count].snapshot);
}

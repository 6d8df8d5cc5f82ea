#include "ui/frozen_list.h"

#include <string.h>

size_t frozen_list_keep(struct frozen_list *frozen_list, const struct snapshot *snapshot, bool triggered)
{
    for (size_t i = 0; i < frozen_list->count; i++)
        if (frozen_list->pages[i].snapshot == snapshot)
            return i + 1;
    if (frozen_list->count == FROZEN_LIST_LIMIT) {
        snapshot_release(frozen_list->pages[0].snapshot);
        memmove(frozen_list->pages, frozen_list->pages + 1,
                --frozen_list->count * sizeof frozen_list->pages[0]);
    }
    frozen_list->pages[frozen_list->count++] =
        (struct frozen_list_page){snapshot_retain(snapshot), triggered};
    return frozen_list->count;
}

void frozen_list_clear(struct frozen_list *frozen_list)
{
    while (frozen_list->count)
        snapshot_release(frozen_list->pages[--frozen_list->count].snapshot);
}

#include "ui/frozen_list.h"

#include <string.h>

size_t frozen_list_keep(struct frozen_list *list, const struct snapshot *snapshot, bool triggered)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->pages[i].snapshot == snapshot)
            return i + 1;
    if (list->count == FROZEN_LIST_LIMIT) {
        snapshot_release(list->pages[0].snapshot);
        memmove(list->pages, list->pages + 1, --list->count * sizeof list->pages[0]);
    }
    list->pages[list->count++] = (struct frozen_list_page){snapshot_retain(snapshot), triggered};
    return list->count;
}

void frozen_list_clear(struct frozen_list *list)
{
    while (list->count)
        snapshot_release(list->pages[--list->count].snapshot);
}

/* Finds a source on this host by the path that it had where the ELF was built. */
#ifndef ITMTOP_SRC_SYMBOLS_SOURCE_SEARCH_H
#define ITMTOP_SRC_SYMBOLS_SOURCE_SEARCH_H

#include "src/symbols/source_index.h"

#include <limits.h>

#define SOURCE_HINT_LIMIT 32

struct source_map {
    const char *from, *to;
};

/* What the command line says of where sources are. */
struct source_hints {
    const char *folders[SOURCE_HINT_LIMIT];
    struct source_map maps[SOURCE_HINT_LIMIT];
    size_t folder_count, map_count;
};

struct source_places {
    const struct source_hints *hints; /* may be NULL */
    const struct source_index *index; /* of the hints' folders; NULL if there are none */
};

enum source_result {
    SOURCE_FOUND,
    SOURCE_MISSING,
    SOURCE_PENDING, /* ask again when the index is ready */
};

/*
 * Tries the maps, then `file` itself, then the longest end of it that lies under the folders, or in or above
 * the folder of `elf`, which may be NULL. Unless it is found, `error` says why, and what to do.
 */
enum source_result source_search(struct source_places places, const char *elf, const char *file,
                                 char found[PATH_MAX], struct error *error);

#endif

/* The files under some folders. A thread of its own lists them, since a large tree takes seconds. */
#ifndef ITMTOP_SRC_SYMBOLS_SOURCE_INDEX_H
#define ITMTOP_SRC_SYMBOLS_SOURCE_INDEX_H

#include "probe/base/error.h"

#include <stddef.h>

#define SOURCE_INDEX_LIMIT 500000

struct source_listing {
    char **paths;
    size_t count;
    bool cut_short; /* the folders hold more files and folders than the limit */
};

struct source_index;

/* `limit` counts files and folders together. */
struct source_index *source_index_open(const char *const *folders, size_t count, size_t limit,
                                       struct error *error);
/* NULL is allowed. */
void source_index_close(struct source_index *index);

/* A descriptor that becomes readable when the listing is complete, and stays so. */
int source_index_fd(const struct source_index *index);
/* NULL until the thread has finished. */
const struct source_listing *source_index_listing(const struct source_index *index);

#endif

/* Each function's own time, split by who called it. */
#ifndef ITMTOP_SRC_QUERY_CALLERS_H
#define ITMTOP_SRC_QUERY_CALLERS_H

#include "src/query/stack_tree.h"

struct caller {
    const char *name; /* raw; valid as long as the table */
    struct figure share;
    enum stack_origin origin;
};

struct callers {
    struct caller *rows; /* the largest first; valid until the next call */
    size_t count;
};

struct caller_table;

/* `contexts` has a flag for each, or is NULL for all. */
struct caller_table *caller_table_open(const struct figures *figures, struct image_store *store,
                                       const bool *contexts);
void caller_table_close(struct caller_table *table);
/* `function` is a row of the PC samples of the same contexts. With no sampled stack, its caller is inferred.
 */
struct callers caller_table_find(struct caller_table *table, const struct hot_function *function);

#endif

/* The interrupts and tasks that --only names. */
#ifndef ITMTOP_SRC_QUERY_SELECTION_H
#define ITMTOP_SRC_QUERY_SELECTION_H

#include "src/query/hotspots.h"

#define SELECTION_LIMIT 64

/* With no name, everything is selected. */
struct selection {
    const char *names[SELECTION_LIMIT];
    size_t count;
};

struct selected {
    bool all;
    bool contexts[CONTEXT_COUNT]; /* all true if `all` */
};

/* Adds the contexts that the name fits in the snapshot's total, and returns how many they are. */
size_t selection_find(const char *name, const struct snapshot *snapshot, struct image_store *store,
                      struct selected *selected);
/* False if a name fits nothing. */
bool selection_resolve(const struct selection *selection, const struct snapshot *snapshot,
                       struct image_store *store, struct selected *selected, struct error *error);

/* Like hot_functions_collect(), for all that is selected. */
struct hot_functions selection_functions(const struct selected *selected, const struct figures *figures,
                                         struct image_store *store);

#endif

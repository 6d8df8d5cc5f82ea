/* PC samples, address by address, as the exports and the tree of stacks take them. */
#ifndef ITMTOP_SRC_QUERY_SAMPLE_SITES_H
#define ITMTOP_SRC_QUERY_SAMPLE_SITES_H

#include "src/query/hotspots.h"

/* The samples at one address in one context. */
struct site {
    uint16_t context, build;
    uint32_t address;
    const struct hot_function *code; /* NULL if its share is withheld; valid only during the visit */
    const char *function;            /* raw; likewise */
    const struct location *location;
    /* The samples. Where the period varied, their weights are shared out, so that the sum stays the same. */
    uint64_t amount;
    uint64_t weight;
};

struct site_request {
    const struct figures *figures;
    struct image_store *store;
    const bool *contexts; /* a flag for each; NULL for all */
    bool with_lines;      /* waits for them; else no site has a location */
};

/* Context by context and function by function. Where the share of a function or of its lines is withheld, so
 * is the place of their samples. */
void sites_visit(struct site_request request, void (*visit)(void *context, const struct site *site),
                 void *context);

#endif

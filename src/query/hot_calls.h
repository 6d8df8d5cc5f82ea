/* The samples of one function, summed by the functions that are inlined in it. */
#ifndef ITMTOP_SRC_QUERY_HOT_CALLS_H
#define ITMTOP_SRC_QUERY_HOT_CALLS_H

#include "src/query/hotspots.h"

/* An inlined function, with all the calls that its parent makes to it. */
struct hot_call {
    struct inlined_call call;
    const char *name;   /* interned by the image store; may be NULL */
    size_t parent;      /* an earlier row */
    size_t first_child; /* this and the next are 0 if there is none */
    size_t next_sibling;
    uint64_t samples, weight; /* with its children's */
    uint64_t self_weight;
};

struct hot_calls {
    struct hot_call *rows; /* the first is the ELF function itself, and has no name */
    size_t count;
    uint64_t pending_weight; /* at unresolved addresses: in the first row's `weight`, and nowhere else */
};

/* These never wait for a line to be looked up. */
struct hot_calls hot_calls_collect(const struct hot_functions *functions, const struct hot_function *only,
                                   struct image_store *store);
/* Whether a sample is known to be in inlined code. */
bool hot_calls_exist(const struct hot_functions *functions, const struct hot_function *only,
                     struct image_store *store);
void hot_calls_free(struct hot_calls *calls);

#endif

/*
 * The tree of call paths, whatever they come from: hooks, samples or their names. It gives each path a node
 * number, under which its user keeps the sums. A caller's number is always lower than its callees'.
 */
#ifndef ITMTOP_SRC_SNAPSHOT_CALL_TREE_H
#define ITMTOP_SRC_SNAPSHOT_CALL_TREE_H

#include "src/snapshot/measurements.h"

/* One function, as called from the path that ends at the node `caller`. */
struct call_path {
    uint32_t caller; /* or NO_CALLER */
    uint32_t address;
    uint16_t context, build;
    const char *name; /* raw; NULL unless functions are told apart by name. The tree keeps a copy. */
};

/* All zeros is an empty tree. */
struct call_tree {
    struct call_path *paths; /* by node */
    size_t count, capacity;
    uint32_t *slots; /* a hash table of the node numbers, each plus one */
    size_t slot_count;
};

#define NO_PATH (NO_CALLER - 1)

/* The path's node, which is added if it is new. NO_PATH if that would pass `limit`, or its caller is none. */
uint32_t call_tree_find(struct call_tree *tree, struct call_path path, size_t limit);
void call_tree_free(struct call_tree *tree);

#endif

/* The sums for each path of calls. */
#ifndef ITMTOP_SRC_INSTRUMENTS_CALL_TREE_H
#define ITMTOP_SRC_INSTRUMENTS_CALL_TREE_H

#include "src/instruments/instrument.h"

#define NO_PATH (NO_CALLER - 1) /* past CALL_PATH_LIMIT */

struct call_sums {
    uint64_t calls, measured;
    uint64_t unmeasured; /* that ended so */
    bool blurred;        /* some time may belong to an interrupt instead, or the other way round */
    struct time_sum self, inclusive, longest;
};

struct call_path {
    uint32_t caller, address;
    uint16_t context, image;
};

/* All zeros is an empty one. */
struct call_tree {
    struct call_node {
        struct call_path path;
        struct call_sums open, closed, total;
    } * nodes;
    size_t count, capacity;
    uint32_t *slots; /* a hash table of the nodes, each plus one */
    size_t slot_count;
    /* Records were lost, though the trace tells of no loss. */
    bool open_has_gap, closed_has_gap, total_has_gap;
};

void call_tree_free(struct call_tree *tree);
/* Adds it if it is new. */
uint32_t call_tree_find(struct call_tree *tree, struct call_path path);
/* For the open window. */
void call_tree_add(struct call_tree *tree, uint32_t node, const struct call_sums *sums);
void call_tree_close_window(struct call_tree *tree);
void call_tree_start_over(struct call_tree *tree);
void call_tree_share(const struct call_tree *tree, bool total, struct figures *figures);

#endif

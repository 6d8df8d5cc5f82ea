/* Time as a tree: the context, and then each function under its caller. */
#ifndef ITMTOP_SRC_QUERY_STACK_TREE_H
#define ITMTOP_SRC_QUERY_STACK_TREE_H

#include "src/query/sample_sites.h"
#include "src/snapshot/call_tree.h"

enum stack_origin {
    ORIGIN_INFERRED, /* PC samples, each under the callers of which the code shows that there is just one */
    ORIGIN_MONITOR,
    ORIGIN_HALTS,
    ORIGIN_CALLS, /* of instrumented firmware; amounts are cycles */
    ORIGIN_WAITS, /* the saved stacks of tasks; amounts are milliseconds away from the core */
};

/* The best that the figures have of the first three. */
enum stack_origin stack_origin_of(const struct figures *figures);
/* As JSON spells it, and as a phrase such as "sampled by the monitor". */
const char *stack_origin_name(enum stack_origin origin);
const char *stack_origin_words(enum stack_origin origin);

enum frame_kind {
    FRAME_ROOT,
    FRAME_INTERRUPT,
    FRAME_TASK,
    FRAME_FUNCTION,
    FRAME_INLINED,
    FRAME_NO_CODE, /* sleep and its like, or an unknown context */
};

struct stack_node {
    const char *name; /* raw */
    enum frame_kind kind;
    uint32_t address; /* of a function; odd if it is none */
    uint16_t build, context;
    uint64_t self, total;
    uint64_t self_weight, weight;             /* of the PC samples in those */
    size_t parent, first_child, next_sibling; /* 0 for none; the root is its own parent */
    size_t depth;
};

struct stack_request {
    struct site_request sites; /* `with_lines` adds inlined functions, and makes one node of namesakes */
    enum stack_origin origin;
};

struct stack_tree {
    struct stack_request request;
    struct call_tree tree;
    struct stack_node *nodes; /* by the tree's node numbers; 0 is the root */
    size_t capacity;
    uint64_t masked, unfinished; /* of all the samples of stacks, whatever their context */
};

/* Siblings are in order of name. */
struct stack_tree stack_tree_make(struct stack_request request);
/*
 * The tree upside down: a function, then its callers, then theirs. `only` names the one function, whose
 * totals then include what it calls. If it is NULL, each function has its own time and its direct callers.
 */
struct stack_tree stack_tree_invert(const struct stack_tree *tree, const struct hot_function *only);
void stack_tree_free(struct stack_tree *tree);

/* The next node in depth-first order, or 0 after the last. */
size_t stack_tree_next(const struct stack_tree *tree, size_t node);
/* The share of the time that a node's self or total stands for; unknown for ORIGIN_CALLS. */
struct figure stack_tree_share(const struct stack_tree *tree, const struct stack_node *node, bool of_self);
/* The share of so many of the sampled stacks, with the error of chance alone. */
struct figure stack_share_by_chance(const struct figures *figures, uint64_t samples);

/* Figures whose PC samples are the places where the sampled stacks end. Only `samples` is to be freed. */
struct figures stack_ends_as_samples(const struct figures *figures);

#endif

/*
 * Time as a tree. From samples, which hold no call stack: the context, the function, and the functions
 * inlined in it. From instrumented firmware: the context, and the true paths of calls.
 */
#ifndef ITMTOP_SRC_EXPORT_STACKS_H
#define ITMTOP_SRC_EXPORT_STACKS_H

#include "src/export/export.h"
#include "src/query/share_words.h"
#include "src/snapshot/call_tree.h"

/* The samples at one address in one context. */
struct site {
    uint16_t context, build;
    uint32_t address;
    const char *function; /* raw; valid only during the visit */
    const struct location *location;
    /* The samples. Where the period varied, their weights are shared out, so that the sum stays the same. */
    uint64_t amount;
    uint64_t weight;
};

/* Those that are selected, context by context and function by function. Counts them in the job. Where the
 * share of a function or of its lines is withheld, so is the place of their samples. */
void sites_visit(struct export_job *job, void (*visit)(void *context, const struct site *site),
                 void *context);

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
    uint64_t self, total;
    uint64_t weight;                          /* of the samples in `total` */
    size_t parent, first_child, next_sibling; /* 0 for none; the root is its own parent */
    size_t depth;
};

struct stacks {
    const struct export_core *core;
    struct call_tree tree;
    struct stack_node *nodes; /* by the tree's node numbers; 0 is the root */
    size_t capacity;
    bool of_calls;
    enum certainty certainty; /* of the totals; counts of samples are exact */
};

/* Whether the stacks are those of calls. If so, the job's unit is cycles from now on. */
bool stacks_choose_calls(struct export_job *job);
struct share_words stacks_words(const struct export_job *job, bool of_calls);
/* Siblings are in order of name. */
struct stacks stacks_make(struct export_job *job);
void stacks_free(struct stacks *stacks);
/* The next node in depth-first order, or 0 after the last. */
size_t stacks_next(const struct stacks *stacks, size_t node);

#endif

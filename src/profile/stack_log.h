/* Counts call stacks, for the open window, the last to close and the total. */
#ifndef ITMTOP_SRC_PROFILE_STACK_LOG_H
#define ITMTOP_SRC_PROFILE_STACK_LOG_H

#include "src/snapshot/call_tree.h"

/* All zeros is an empty one. */
struct stack_log {
    struct call_tree tree;
    struct stack_counts {
        uint64_t open, closed, total;
    } * counts; /* by node */
    size_t capacity;
    struct stack_figures open, closed, total; /* with no rows */
};

/* The sample's own exception and task are ignored. */
void stack_log_add(struct stack_log *log, const struct stack_sample *sample, uint16_t context,
                   uint16_t build);
/* Forgets the open window. */
void stack_log_start_over(struct stack_log *log);
void stack_log_close_window(struct stack_log *log);
void stack_log_share(const struct stack_log *log, struct stack_figures *window, struct stack_figures *total);
void stack_log_free(struct stack_log *log);

#endif

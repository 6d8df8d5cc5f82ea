/* The figures of stacks, heaps, findings and watched variables, as rows of one shape for check and diff. */
#ifndef ITMTOP_SRC_QUERY_STATE_VALUES_H
#define ITMTOP_SRC_QUERY_STATE_VALUES_H

#include "src/snapshot/snapshot.h"

struct firmware;

enum state_kind {
    STATE_OF_KERNEL, /* the one row of findings */
    STATE_OF_MAIN_STACK,
    STATE_OF_TASK,
    STATE_OF_HEAP,
    STATE_OF_VARIABLE,
};

enum state_figure {
    STATE_NONE,
    STATE_DEADLOCKS, /* this and the next two are counts */
    STATE_INVERSIONS,
    STATE_STARVED,
    STATE_STACK_SIZE, /* from here on in bytes, but for the shares and the leak */
    STATE_STACK_USED,
    STATE_STACK_FREE,
    STATE_STACK_SHARE,
    STATE_HEAP_SIZE,
    STATE_FREE,
    STATE_LEAST_FREE,
    STATE_LEAST_SEEN,
    STATE_PEAK_SHARE,
    STATE_LEAK,  /* bytes a second; 0 for a heap that shows no trend */
    STATE_VALUE, /* this and the next two are a variable's, and an estimate if a write may be missing */
    STATE_MIN,
    STATE_MAX,
    STATE_FIGURE_COUNT
};

struct state_rows {
    struct state_row {
        enum state_kind kind;
        char name[WATCH_NAME_SIZE]; /* raw */
        struct figure values[STATE_FIGURE_COUNT];
    } * rows; /* to be freed */
    size_t count, capacity;
};

/* Only what was read has a row. `firmware` names tasks, and may be NULL. */
struct state_rows state_rows_collect(const struct snapshot *snapshot, const struct firmware *firmware);

#endif

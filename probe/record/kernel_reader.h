/*
 * What the reader thread uses to make sense of a kernel's memory. src/kernel/ knows the layouts, and gives
 * single readings, any of which may be torn. probe/inspect/kernel_watch.c decides which of them are true.
 */
#ifndef ITMTOP_PROBE_RECORD_KERNEL_READER_H
#define ITMTOP_PROBE_RECORD_KERNEL_READER_H

#include "probe/record/kernel_state.h"

#include <stdbool.h>
#include <stddef.h>

#define KERNEL_TASK_LIMIT 1024
#define KERNEL_READ_WORDS 80 /* the most in one read */
#define TASK_NAME_SIZE 64
#define NEIGHBOUR_LIMIT 3
#define KERNEL_ADVICE_LIMIT 5

/*
 * The target's RAM. A reading that runs out of time has its reads fail, is thrown away, and is made again
 * later with the same answers up to that point. So a function that takes this must have no lasting effect
 * after a failed read, and need not tell its caller of one.
 */
struct kernel_memory {
    /* Aligned words, which are zeros if it fails. The caller has checked that they lie in RAM. */
    bool (*read)(void *context, uint32_t address, uint32_t *words, size_t count);
    void *context;
};

enum verdict {
    VERDICT_ABSENT,    /* there is no such task or heap */
    VERDICT_UNSETTLED, /* the kernel was changing it, or the reading was torn */
    VERDICT_READ,
};

enum fill_kind {
    FILL_NONE,
    FILL_VALUE,
    FILL_OWN_ADDRESS,
    FILL_ANY_USUAL, /* one of the patterns that start-up code uses */
};

/* Where a stack lies, and how its unused words can be told. */
struct stack_area {
    uint32_t low, size; /* in bytes; either is 0 if it is unknown */
    uint32_t slack;     /* bytes at the top that may be an allocator's padding; the fill ends before them */
    uint32_t kind;      /* enum fill_kind */
    uint32_t fill;
    uint32_t guard; /* a value that the lowest word may hold in place of the fill */
};

enum reading_depth {
    DEPTH_IDENTITY, /* whether it is a task; its name, priority, neighbours and `stack.low` */
    DEPTH_STATE,
    DEPTH_BACKTRACE,
};

struct task_reading {
    struct task_status status; /* with no stack figures, and no STATUS_HAS_RUN */
    char name[TASK_NAME_SIZE]; /* empty if it has none */
    struct stack_area stack;
    uint32_t saved_sp;                    /* as the kernel last saved it, or 0 */
    uint32_t neighbours[NEIGHBOUR_LIMIT]; /* addresses that may be other tasks, or 0 */
    /* Sums of what changes only when the task runs: in its block, and in its saved registers. 0 if unread. */
    uint32_t activity, register_sum;
    bool rests_on_absence; /* a wait on an object that is just ending would read the same */
};

/* Addresses that may be tasks. Each is tried with read_task(). */
struct task_candidates {
    uint32_t tasks[KERNEL_TASK_LIMIT];
    size_t count;
    uint32_t expected; /* the kernel's own count of its tasks, or 0 */
};

struct heap_reading {
    struct heap_status status; /* with no index */
    bool is_counted; /* `free` is from one counter and no walk, so two readings need agree only on the size */
};

struct kernel_advice {
    const char *code, *text; /* of a notice; NULL after the last */
};

/* The first member of the implementation's own struct. It belongs to one thread. */
struct kernel_reader {
    /* These three are NULL if no tasks can be read. */
    void (*list_tasks)(struct kernel_reader *reader, const struct kernel_memory *memory,
                       struct task_candidates *candidates);
    /* `reading` starts as zeros. */
    enum verdict (*read_task)(struct kernel_reader *reader, const struct kernel_memory *memory, uint32_t task,
                              enum reading_depth depth, struct task_reading *reading);
    /* Sets `object_name` from `wait` and `object`. */
    void (*name_object)(struct kernel_reader *reader, const struct kernel_memory *memory,
                        struct task_status *status);
    /* `index` is below `heap_count`, and `reading` starts as zeros. */
    enum verdict (*read_heap)(struct kernel_reader *reader, const struct kernel_memory *memory, size_t index,
                              struct heap_reading *reading);
    void (*close)(struct kernel_reader *reader);

    size_t heap_count;
    struct stack_area main_stack;
    bool fills_each_or_none; /* one option decides for all tasks, so a stack that lacks the fill is used up */
    /* The build options that would fill stacks and tell their sizes, or NULL. */
    const char *fill_option, *size_option;
    struct kernel_advice advice[KERNEL_ADVICE_LIMIT];
};

#endif

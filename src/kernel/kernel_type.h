/*
 * How one kernel keeps its tasks and heaps. Each function makes one reading, which may be torn: it checks
 * what it can, and the reader thread asks until readings agree. See struct kernel_memory for failed reads.
 */
#ifndef ITMTOP_SRC_KERNEL_KERNEL_TYPE_H
#define ITMTOP_SRC_KERNEL_KERNEL_TYPE_H

#include "src/kernel/saved_context.h"

/* What open() tells of the build. It starts as zeros. */
struct kernel_traits {
    uint32_t block_size; /* bytes to read at a task's address, besides its name and priority */
    bool lower_is_urgent;
    size_t heap_count;
    /* As in struct kernel_reader. */
    struct stack_area main_stack;
    bool fills_each_or_none;
    const char *fill_option, *size_option;
    struct kernel_advice advice[3];
    /* The tags of the structs that tasks wait on, ending with NULL. Their variables give them names. */
    const char *const *object_tags;
};

/* `kernel` is `state_size` bytes that start as zeros. The first four functions are needed. */
struct kernel_type {
    size_t state_size;
    /* False if the file has no such kernel, or does not describe it. */
    bool (*open)(void *kernel, struct kernel_image *image, struct kernel_traits *traits);
    /* Enough addresses for the others to be reached as neighbours. False ones do no harm. */
    void (*list_tasks)(void *kernel, struct kernel_view view, struct task_candidates *candidates);
    /*
     * Whether the block is a task's. It sets the neighbours and `stack.low`. The name and priority have been
     * set from the kernel's row in kernels.c, if it has one.
     */
    enum verdict (*identify)(void *kernel, const struct block *task, struct task_reading *reading);
    /* The rest of the reading. Unless it sets `context`, any backtrace is its own. */
    enum verdict (*read_task)(void *kernel, const struct block *task, struct task_reading *reading,
                              struct saved_context *context);
    /* The name that the kernel has for the status's object, if any. */
    void (*name_object)(void *kernel, struct kernel_view view, struct task_status *status);
    enum verdict (*read_heap)(void *kernel, struct kernel_view view, size_t index,
                              struct heap_reading *reading);
    /* Also after an open() that failed. */
    void (*close)(void *kernel);
};

/* The rows of kernels.c name these. */
extern const struct kernel_type freertos_kernel, zephyr_kernel, threadx_kernel, rtx5_kernel, chibios_kernel,
    nuttx_kernel, small_kernel;

/* What a kernel's number for a state means. A task that runs counts as ready, since the pointer tells. */
struct state_meaning {
    enum task_state state;
    enum wait_kind wait;
};

/* False if the number has no meaning. */
static inline bool status_set_state(struct task_status *status, const struct state_meaning *meanings,
                                    size_t count, uint32_t number)
{
    status->state = number < count ? meanings[number].state : TASK_UNKNOWN;
    status->wait = status->state ? meanings[number].wait : WAIT_UNKNOWN;
    return status->state;
}

/* In bytes. `most_used` is 0 where the allocator does not keep it. */
static inline void heap_set_use(struct heap_reading *reading, uint32_t size, uint32_t used,
                                uint32_t most_used)
{
    struct heap_status *status = &reading->status;
    reading->is_counted = true;
    status->flags = HEAP_HAS_SIZE | (most_used || !used ? HEAP_HAS_LEAST_FREE : 0);
    status->size = size;
    status->free = size - used;
    status->least_free = most_used || !used ? size - most_used : 0;
}

static inline void candidates_add(struct task_candidates *candidates, uint32_t task)
{
    if (task && candidates->count < KERNEL_TASK_LIMIT)
        candidates->tasks[candidates->count++] = task;
}

static inline void status_set_base_priority(struct task_status *status, const struct block *task,
                                            struct member base)
{
    status->base_priority = (int32_t)block_get(task, base);
    status->flags |= base.kind ? STATUS_HAS_BASE_PRIORITY : 0;
}

static inline void status_set_wait(struct task_status *status, enum wait_kind wait, uint32_t object,
                                   bool has_timeout)
{
    status->state = TASK_BLOCKED;
    status->wait = wait;
    status->object = object;
    status->flags |= has_timeout ? STATUS_HAS_TIMEOUT : 0;
}

#endif

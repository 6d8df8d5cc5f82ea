/*
 * Reads a running kernel in rounds: its lists, each task and its stack, the main stack, and the heaps. No
 * walk of a list is believed. It only yields addresses to try, and each task's own block tells its state.
 */
#ifndef ITMTOP_PROBE_INSPECT_KERNEL_WATCH_H
#define ITMTOP_PROBE_INSPECT_KERNEL_WATCH_H

#include "probe/inspect/logged_memory.h"

struct kernel_watch;

/* What has been found since the last call. */
struct kernel_news {
    void (*name)(void *context, uint32_t task, const struct task_reading *reading);
    /* `read_at` is the host time, in ns, at which the reading of its state began, or 0. */
    void (*task)(void *context, const struct task_status *status, uint64_t read_at);
    void (*heap)(void *context, const struct heap_status *status);
    void (*round)(void *context);
    void *context;
};

/* What the last round lacked. */
struct kernel_gaps {
    bool has_no_fill, has_no_size;
    uint32_t unfound_tasks; /* of those that the kernel has counted for several rounds */
};

/* `reader` outlives it. Without `reads_tasks` it reads only the main stack and the heaps. */
struct kernel_watch *kernel_watch_new(struct kernel_reader *reader, bool reads_tasks);
/* NULL is allowed. */
void kernel_watch_free(struct kernel_watch *watch);

/* An address that may be a task. */
void kernel_watch_suggest(struct kernel_watch *watch, uint32_t task);

/* Reads until the memory pauses or a round ends. Returns whether one has ended. */
bool kernel_watch_advance(struct kernel_watch *watch, struct logged_memory *memory);
/* Whether it is reading tasks for the first time, which users wait for. */
bool kernel_watch_is_new(const struct kernel_watch *watch);
/* Whether it is finding tasks and their names. */
bool kernel_watch_is_naming(const struct kernel_watch *watch);

void kernel_watch_tell(struct kernel_watch *watch, const struct kernel_news *news);
struct kernel_gaps kernel_watch_gaps(const struct kernel_watch *watch);

#endif

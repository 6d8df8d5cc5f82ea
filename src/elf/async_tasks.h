/* The tasks of Embassy and RTIC, as DWARF describes them. Once they are found, any thread may query them. */
#ifndef ITMTOP_SRC_ELF_ASYNC_TASKS_H
#define ITMTOP_SRC_ELF_ASYNC_TASKS_H

#include "src/elf/firmware.h"

#define ASYNC_TASK_LIMIT 256
#define ASYNC_SLOT_LIMIT 64 /* of one task */
#define NO_FUTURE UINT32_MAX

/* An `await` at which a future may be parked. */
struct await_point {
    uint32_t state; /* of the future meanwhile */
    char *file;
    uint32_t line;
    uint32_t place; /* an instruction of that line, or 0 */
    uint32_t inner,
        inner_offset; /* the future that is awaited, if it is an async function's; else NO_FUTURE */
    bool is_timer;    /* it awaits embassy-time's Timer */
};

/* The type that an async function returns. */
struct async_future {
    uint64_t die;          /* its offset in DWARF */
    uint32_t state_offset; /* of a byte */
    size_t first_await, await_count;
};

/* The values of that byte below those of the awaits. */
enum {
    FUTURE_IS_NEW,
    FUTURE_HAS_RETURNED,
    FUTURE_HAS_PANICKED
};

/* A bit of a slot. The mask is 0 if it is unknown. */
struct slot_flag {
    uint32_t offset;
    uint8_t mask;
    bool is_alone; /* in its byte */
};

struct async_task {
    char *name, *path; /* "blink", and "app::blink" */
    bool is_embassy, is_async;
    uint32_t entry; /* the first address of its code, or 0 if it has none */
    /* A slot holds one instance. The count is 0 where they are not static. */
    uint32_t first_slot, slot_size, slot_count;
    struct slot_flag spawned, queued;
    uint32_t future, future_offset;
};

/* Code that is one task's own. */
struct async_range {
    uint32_t low, high;
    uint16_t task;
};

struct async_tasks {
    struct async_task tasks[ASYNC_TASK_LIMIT];
    struct async_future *futures;
    struct await_point *awaits;
    struct async_range *ranges; /* in order of address */
    size_t count, future_count, await_count, range_count;
    size_t future_capacity, await_capacity, range_capacity;
    struct async_calls *calls;
};

/* Searches one ELF file. NULL if it has no such task. */
struct async_tasks *async_tasks_find(const struct firmware *firmware, size_t file);
/* NULL is allowed. */
void async_tasks_free(struct async_tasks *found);

/* A task with several slots has the id of its code, and each slot is a task too, whose id is its address. */
static inline uint32_t async_task_id(const struct async_task *task)
{
    return task->slot_count == 1 ? task->first_slot : task->entry;
}

#endif

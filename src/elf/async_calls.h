/* Which async tasks may be running at an address, by the calls in the firmware's instructions. */
#ifndef ITMTOP_SRC_ELF_ASYNC_CALLS_H
#define ITMTOP_SRC_ELF_ASYNC_CALLS_H

#include "src/elf/async_tasks.h"

#define NO_ASYNC_TASK UINT16_MAX

struct task_set {
    uint64_t bits[ASYNC_TASK_LIMIT / 64];
};

static inline bool task_set_has(const struct task_set *set, size_t task)
{
    return set->bits[task / 64] >> task % 64 & 1;
}

struct async_callers {
    uint16_t owner;          /* the only task that runs the code, and nothing else does; or NO_ASYNC_TASK */
    struct task_set callers; /* with no owner: the tasks that may be what runs it */
};

struct async_calls *async_calls_find(const struct firmware *firmware, const struct async_tasks *found);
/* NULL is allowed. */
void async_calls_free(struct async_calls *calls);

struct async_callers async_calls_at(const struct async_tasks *found, uint32_t address);

#endif

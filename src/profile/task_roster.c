#include "src/profile/task_roster.h"

#include "probe/base/memory.h"
#include "src/util/text.h"

_Static_assert(1 << TASK_ROSTER_BITS >= 2 * TASK_LIMIT, "the search below relies on free slots");

uint16_t task_roster_context(struct task_roster *roster, uint32_t id)
{
    size_t at = (uint32_t)(id * UINT32_C(0x9e3779b1)) >> (32 - TASK_ROSTER_BITS);
    for (; roster->contexts_by_hash[at]; at = (at + 1) % COUNT_OF(roster->contexts_by_hash))
        if (roster->ids[roster->contexts_by_hash[at] - CONTEXT_FIRST_TASK] == id)
            return roster->contexts_by_hash[at];
    if (roster->count == TASK_LIMIT) {
        roster->overflowed = true;
        return CONTEXT_OTHER_TASKS;
    }
    roster->ids[roster->count] = id;
    return roster->contexts_by_hash[at] = (uint16_t)(CONTEXT_FIRST_TASK + roster->count++);
}

void task_roster_name(struct task_roster *roster, uint32_t id, const char *name)
{
    const uint16_t context = task_roster_context(roster, id);
    if (context >= CONTEXT_FIRST_TASK)
        text_copy(roster->names[context - CONTEXT_FIRST_TASK], NAME_SIZE, name);
}

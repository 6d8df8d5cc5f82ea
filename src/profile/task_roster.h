/* Gives each task id a context number, in order of first appearance, and keeps its name. */
#ifndef ITMTOP_SRC_PROFILE_TASK_ROSTER_H
#define ITMTOP_SRC_PROFILE_TASK_ROSTER_H

#include "src/profile/snapshot.h"

#define TASK_ROSTER_BITS 11

/* All zeros is an empty one. */
struct task_roster {
    size_t count;
    bool overflowed;
    uint32_t ids[TASK_LIMIT];
    char names[TASK_LIMIT][NAME_SIZE];
    uint16_t contexts_by_hash[1 << TASK_ROSTER_BITS];
};

/* Past TASK_LIMIT, a new id gets CONTEXT_OTHER_TASKS. */
uint16_t task_roster_context(struct task_roster *roster, uint32_t id);
void task_roster_name(struct task_roster *roster, uint32_t id, const char *name);

#endif

/* Gives each task id a context number, in order of first appearance, and keeps its name. */
#ifndef ITMTOP_SRC_PROFILE_TASK_ROSTER_H
#define ITMTOP_SRC_PROFILE_TASK_ROSTER_H

#include "src/snapshot/snapshot.h"

#define TASK_ROSTER_BITS 11

enum task_presence {
    TASK_PRESENT,
    TASK_EXPECTED, /* known from an earlier build, and not yet seen in this one */
    TASK_RETURNED, /* seen again, but its name is still the earlier build's */
    TASK_RETIRED,  /* its id means something else now */
};

/* All zeros is an empty one. */
struct task_roster {
    size_t count;
    bool overflowed;
    bool is_doubted; /* the ids may be of any variable, so no task is shown */
    bool expects;    /* the build has changed */
    uint32_t ids[TASK_LIMIT];
    char names[TASK_LIMIT][NAME_SIZE];
    struct task_priority {
        bool known;
        int32_t value;
    } priorities[TASK_LIMIT];
    bool is_in_idle_block[TASK_LIMIT]; /* by the ELF file, its id is a kernel's idle task's */
    uint16_t successors[TASK_LIMIT]; /* the context of the task found in its control block under another name,
                                        or 0 */
    uint8_t statuses[TASK_LIMIT];    /* enum task_presence */

    /* Of the build that runs. */
    uint16_t contexts_by_hash[1 << TASK_ROSTER_BITS];
    uint32_t seen[TASK_LIMIT]; /* ids, in order of first appearance */
    size_t seen_count;
};

/* Past TASK_LIMIT, a new id gets CONTEXT_OTHER_TASKS. */
uint16_t task_roster_context(struct task_roster *roster, uint32_t id);
/* A new name means another task in the same control block, and so another context. */
void task_roster_name(struct task_roster *roster, uint32_t id, const char *name);
void task_roster_prioritize(struct task_roster *roster, uint32_t id, int32_t priority);

/* Whether it is a kernel's idle task, by its name or its control block. */
bool task_roster_is_idle(const struct task_roster *roster, size_t index);
/* Another build runs. Until the next look-up, the caller may change `ids` to where the tasks lie in it. */
void task_roster_expect_all(struct task_roster *roster);
/* The task keeps its figures, and is called `name` unless the target gave it a name. */
void task_roster_retire(struct task_roster *roster, size_t index, const char *name);

#endif

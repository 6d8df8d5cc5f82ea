/*
 * Decides from a few readings in a row what is true of a task. A reading takes several transfers, and the
 * task may change during any of them, so one alone may join parts of two states.
 */
#ifndef ITMTOP_PROBE_INSPECT_TASK_AGREEMENT_H
#define ITMTOP_PROBE_INSPECT_TASK_AGREEMENT_H

#include "probe/record/kernel_reader.h"

#define AGREEMENT_TRIES 8

/* It starts as zeros, but for `is_hasty`. */
struct task_agreement {
    bool is_hasty; /* lately the task went from one wait to another between readings in a row */
    struct task_reading readings[AGREEMENT_TRIES];
    size_t count, tries, absences;
    bool saw_two_waits;
};

enum agreement {
    AGREEMENT_PENDING,
    AGREEMENT_REACHED,
    AGREEMENT_ABSENT, /* no reading found a task */
    AGREEMENT_FAILED,
};

bool task_has_same_wait(const struct task_status *one, const struct task_status *other);

/* `known` is the status that was last agreed on, or NULL. `agreed` is set with AGREEMENT_REACHED. */
enum agreement task_agreement_add(struct task_agreement *agreement, enum verdict verdict,
                                  const struct task_reading *reading, const struct task_reading *known,
                                  struct task_reading *agreed);

#endif

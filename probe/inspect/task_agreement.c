#include "probe/inspect/task_agreement.h"

#include <string.h>

/* Equal readings that are needed. */
enum {
    FOR_STATE = 2,
    FOR_OWNER = 3,
    FOR_BACKTRACE = 4, /* and for a state that rests on an absence */
};

static bool waits(const struct task_status *status)
{
    return status->state == TASK_BLOCKED || status->state == TASK_SLEEPING || status->state == TASK_SUSPENDED;
}

bool task_has_same_wait(const struct task_status *one, const struct task_status *other)
{
    return one->state == other->state && one->wait == other->wait && one->object == other->object;
}

static bool has_same_state(const struct task_reading *one, const struct task_reading *other)
{
    const struct task_status *a = &one->status, *b = &other->status;
    return task_has_same_wait(a, b) && a->flags == b->flags && a->priority == b->priority &&
           a->base_priority == b->base_priority && a->owner == b->owner &&
           strcmp(one->name, other->name) == 0 && memcmp(&one->stack, &other->stack, sizeof one->stack) == 0;
}

static bool has_same_backtrace(const struct task_reading *one, const struct task_reading *other)
{
    return memcmp(&one->status.backtrace, &other->status.backtrace, sizeof one->status.backtrace) == 0;
}

static size_t count_equal(const struct task_agreement *agreement, const struct task_reading *reading,
                          bool in_backtrace_too)
{
    size_t count = 0;
    for (size_t i = 0; i < agreement->count; i++)
        count += has_same_state(&agreement->readings[i], reading) &&
                 (!in_backtrace_too || has_same_backtrace(&agreement->readings[i], reading));
    return count;
}

static size_t needed_for_state(const struct task_agreement *agreement, const struct task_reading *reading)
{
    const struct task_status *status = &reading->status;
    /* A task that has just got its mutex reads as one that waits for itself. */
    if (status->owner == status->task ||
        (reading->rests_on_absence && (agreement->is_hasty || agreement->saw_two_waits)))
        return AGREEMENT_TRIES;
    return reading->rests_on_absence ? FOR_BACKTRACE : status->owner ? FOR_OWNER : FOR_STATE;
}

/* The stack of a task that flits between waits may be that of the other wait. */
static size_t needed_for_backtrace(const struct task_agreement *agreement)
{
    return agreement->is_hasty || agreement->saw_two_waits ? AGREEMENT_TRIES : FOR_BACKTRACE;
}

static bool has_true_state(const struct task_agreement *agreement, const struct task_reading *reading)
{
    return count_equal(agreement, reading, false) >= needed_for_state(agreement, reading);
}

static bool is_true(const struct task_agreement *agreement, const struct task_reading *reading)
{
    return has_true_state(agreement, reading) &&
           (!reading->status.backtrace.count ||
            count_equal(agreement, reading, true) >= needed_for_backtrace(agreement));
}

static enum agreement settle_for_state(const struct task_agreement *agreement, struct task_reading *agreed)
{
    for (size_t i = agreement->count; i--;)
        if (has_true_state(agreement, &agreement->readings[i])) {
            *agreed = agreement->readings[i];
            agreed->status.backtrace = (struct backtrace){0};
            return AGREEMENT_REACHED;
        }
    return agreement->absences == AGREEMENT_TRIES ? AGREEMENT_ABSENT : AGREEMENT_FAILED;
}

enum agreement task_agreement_add(struct task_agreement *agreement, enum verdict verdict,
                                  const struct task_reading *reading, const struct task_reading *known,
                                  struct task_reading *agreed)
{
    agreement->tries++;
    agreement->absences += verdict == VERDICT_ABSENT;
    if (verdict == VERDICT_READ) {
        for (size_t i = 0; i < agreement->count; i++) {
            const struct task_status *earlier = &agreement->readings[i].status;
            agreement->saw_two_waits |=
                waits(earlier) && waits(&reading->status) && !task_has_same_wait(earlier, &reading->status);
        }
        agreement->readings[agreement->count++] = *reading;
        const bool is_as_known = known && agreement->tries == 1 && !agreement->is_hasty &&
                                 has_same_state(known, reading) && has_same_backtrace(known, reading);
        if (is_as_known || is_true(agreement, reading)) {
            *agreed = *reading;
            return AGREEMENT_REACHED;
        }
    }
    return agreement->tries < AGREEMENT_TRIES ? AGREEMENT_PENDING : settle_for_state(agreement, agreed);
}

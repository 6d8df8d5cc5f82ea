/* How the writes to one variable show that a task was woken. */
#ifndef ITMTOP_PROBE_RECORD_WAKES_H
#define ITMTOP_PROBE_RECORD_WAKES_H

#include "probe/record/record.h"

/* It applies to the variable's bits under `mask`. A value that is not named here means that the task waits.
 */
struct wake_rule {
    uint32_t size; /* 1, 2 or 4 bytes; 0 if there is no such variable */
    uint32_t mask;
    uint32_t ready_low, ready_high; /* these and all between mean ready or running */
    uint32_t passing;               /* it says nothing, as while the task is moved; a ready one for none */
};

/* An async task's flag: it is set by each wake, and cleared as a poll begins. */
#define ASYNC_WAKE_RULE ((struct wake_rule){1, 1, 1, 1, 1})

enum wake_flag {
    WAKES_OF_ASYNC_TASK = 1 << 0,
    WAKES_FOUND_WAITING = 1 << 1, /* the task waited when the comparator had been set */
};

/* What is traced from here on. Recordings hold these words, in this order. All zeros is nothing. */
struct wake_trace {
    uint32_t task, comparator, address;
    uint32_t flags; /* bits of enum wake_flag */
    struct wake_rule rule;
};

enum readiness {
    READINESS_UNKNOWN,
    READINESS_WAITS,
    READINESS_READY,
};

static inline enum readiness wake_rule_apply(struct wake_rule rule, uint32_t value)
{
    value &= rule.mask;
    if (value >= rule.ready_low && value <= rule.ready_high)
        return READINESS_READY;
    return value == rule.passing ? READINESS_UNKNOWN : READINESS_WAITS;
}

struct record wake_trace_encode(uint8_t *payload, const struct wake_trace *trace);
/* False if it is malformed. */
bool wake_trace_decode(const struct record *record, struct wake_trace *trace);

#endif

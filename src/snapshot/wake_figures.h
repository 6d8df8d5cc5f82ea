/* The wakes of a task whose state a comparator traces. They are part of struct measurements. */
#ifndef ITMTOP_SRC_SNAPSHOT_WAKE_FIGURES_H
#define ITMTOP_SRC_SNAPSHOT_WAKE_FIGURES_H

#include "src/snapshot/snapshot.h"

#define WAKE_ROW_LIMIT 16
#define WAKER_LIMIT 8

/* An interrupt or a task that woke it, or CONTEXT_UNKNOWN. */
struct waker {
    uint16_t context;
    struct figure count;
};

struct worst_wake {
    struct duration delay;
    uint64_t woken, ran; /* in cycles since the start of the trace */
    uint16_t waker;
};

/* All of it is about the part of the span since the comparator was first set. */
struct wake_figures {
    uint16_t context;
    bool is_on, is_async;
    struct duration traced;           /* the length of that part */
    struct figure count, rate, polls; /* the rate is in Hz; only an async task has polls */
    struct spread delay;              /* from a wake to the switch to the task, or to the start of its poll */
    uint64_t missed;                  /* delays that may be missing */
    struct bins bins;
    struct waker wakers[WAKER_LIMIT];         /* the commonest first */
    struct worst_wake worst[WORST_RUN_LIMIT]; /* the longest first */
    size_t waker_count, worst_count;
};

/* NULL if its wakes were never traced. */
static inline const struct wake_figures *figures_wakes(const struct figures *figures, uint16_t context)
{
    for (size_t i = 0; i < figures->measurements.wake_count; i++)
        if (figures->measurements.wakes[i].context == context)
            return &figures->measurements.wakes[i];
    return NULL;
}

#endif

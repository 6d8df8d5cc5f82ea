/* The latest switches of tasks, back to the last one that may have been missed. Times are in cycles. */
#ifndef ITMTOP_SRC_PROFILE_SWITCH_RING_H
#define ITMTOP_SRC_PROFILE_SWITCH_RING_H

#include "src/snapshot/timeline.h"

#define SWITCH_RING_LENGTH 8192

/* All zeros is an empty one. */
struct switch_ring {
    uint64_t era;   /* the profile's, which changes where a switch may have been missed */
    uint64_t count; /* in this era, also those that are no longer kept */
    uint64_t start; /* the time of the first */
    struct task_switch {
        uint64_t time;
        uint64_t left; /* when the task that comes had left, or 0 if that was in an earlier era */
        uint16_t task;
        bool is_late; /* one of the two times may be */
    } switches[SWITCH_RING_LENGTH];
};

static inline void switch_ring_add(struct switch_ring *ring, uint64_t era, struct task_switch entry)
{
    if (ring->era != era) {
        ring->era = era;
        ring->count = 0;
        ring->start = entry.time;
    }
    ring->switches[ring->count++ % SWITCH_RING_LENGTH] = entry;
}

static inline size_t switch_ring_kept(const struct switch_ring *ring)
{
    return ring->count < SWITCH_RING_LENGTH ? (size_t)ring->count : SWITCH_RING_LENGTH;
}

/* The newest has the age 0. */
static inline const struct task_switch *switch_ring_at(const struct switch_ring *ring, size_t age)
{
    return &ring->switches[(ring->count - 1 - age) % SWITCH_RING_LENGTH];
}

#endif

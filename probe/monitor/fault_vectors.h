/*
 * While the monitor sleeps, leads only the vectors of faults through it, in a table that the sampler can use
 * too. That takes no cycle from firmware
 * that does not fault, and is done in steps that are short enough for trace to go on meanwhile.
 */
#ifndef ITMTOP_PROBE_MONITOR_FAULT_VECTORS_H
#define ITMTOP_PROBE_MONITOR_FAULT_VECTORS_H

#include "probe/monitor/fault_hook.h"
#include "probe/monitor/vectors.h"

/* It starts as zeros. */
struct fault_vectors {
    enum {
        HOOKING_NOT_BEGUN,
        HOOKING_FILLS,
        HOOKING_FILLED,
        HOOKING_DONE,
        HOOKING_REFUSED,
    } stage;
    uint32_t filled; /* words of the monitor's table */
    struct change change;
    struct vectors vectors;
};

/* Only reads. The monitor has been called, and nothing else has changed it for a while. */
void fault_vectors_plan(struct fault_vectors *hooks, struct target *target,
                        const struct monitor_state *state);
/* In HOOKING_FILLS. */
void fault_vectors_step(struct fault_vectors *hooks);
/* In HOOKING_FILLED, at a poll of an undisturbed core. */
void fault_vectors_wrap(struct fault_vectors *hooks, struct fault_hook *hook);
/* Gives the firmware its vectors back, and starts anew. */
void fault_vectors_release(struct fault_vectors *hooks);

#endif

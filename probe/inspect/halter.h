/*
 * Samples stacks by halting the core, for --stacks halt. A halt spoils the trace around it, so halts come in
 * bursts, and the caller passes on nothing else during one.
 */
#ifndef ITMTOP_PROBE_INSPECT_HALTER_H
#define ITMTOP_PROBE_INSPECT_HALTER_H

#include "probe/inspect/target_jobs.h"

/* It starts as zeros. */
struct halter {
    bool is_in_burst, has_told;
    uint64_t phase_end, due; /* host times, in ns */
    struct change release;   /* the journal's entry, by which anyone lets the core run again */
    struct stack_unwinder *unwinder;
    uint32_t needed; /* the most bytes of a stack that unwinding has asked for; 0 at first */
    /* Where the latest whole stacks of thread mode have ended, so that a deeper one is still copied whole. */
    uint32_t tops[16];
    size_t top_count; /* ever noted */
    uint32_t ram_end; /* where a read last failed */
};

/* At a poll of an undisturbed core. Returns whether a burst has begun. */
bool halter_begin(struct halter *halter, const struct job_context *context);
/* In a burst: sends a sample if one is due, and ends the burst when its time is up or the core is disturbed.
 */
void halter_step(struct halter *halter, const struct job_context *context);
void halter_end(struct halter *halter, const struct job_context *context);
/* After a reconnection, since the link may have broken in a halt. */
void halter_release(const struct halter *halter, struct target *target);

#endif

/*
 * The monitor's routine that copies the registers and the top of the stack. It borrows an interrupt that the
 * firmware has no handler for. That is enabled for one sample at a time, and the routine disables it, so
 * neither a peripheral nor a write that comes after a reset can run it again and again, or run the firmware's
 * default handler. DebugMonitor would give no such safety, and its bit shares a register with a debugger's.
 */
#ifndef ITMTOP_PROBE_MONITOR_SAMPLER_H
#define ITMTOP_PROBE_MONITOR_SAMPLER_H

#include "probe/monitor/counter.h"
#include "probe/monitor/vectors.h"

/* The start of the routine's buffer. The stack follows. */
struct stack_copy {
    uint32_t serial;  /* goes up once the copy is made */
    uint32_t cost;    /* of this run, in counts of the monitor's clock */
    uint32_t live[7]; /* r1 to r7, as the routine found them */
    uint32_t task, mpu, exc_return, frame_address;
    uint32_t frame[STACKED_COUNT];
};

#define MOST_COPIED_BYTES 384U
#define MOST_SAMPLER_BLOCKS 8U
#define LEAST_SAMPLER_BLOCKS 3U

/* It starts as zeros. */
struct sampler {
    enum {
        SAMPLER_OFF,
        SAMPLER_CHOOSING, /* an interrupt */
        SAMPLER_WRITING,  /* its settings */
        SAMPLER_READY,
    } stage;
    const char *obstacle; /* why it stays off, with the cure; or NULL */
    struct vectors *vectors;
    enum line_use wanted;
    uint32_t number;  /* of the exception */
    uint32_t written; /* words of the settings */
    struct sampler_settings settings;
    struct change priority;
    uint32_t serial;
    bool is_pending;
    uint32_t usual_bytes; /* of the stack, that are read along with the registers */
    uint64_t counts;      /* of the monitor's clock, that its runs have taken and no sweep has yet */
};

/* One short step towards SAMPLER_READY, or to an obstacle. `counter` is NULL while the monitor sleeps. */
void sampler_prepare(struct sampler *sampler, struct vectors *vectors, const struct monitor_counter *counter);
/* Before the vectors are given back. It forgets the obstacle too. */
void sampler_stop(struct sampler *sampler);

/* Takes the sample that was asked for. False if there is none. This and the next may stop the sampler. */
bool sampler_collect(struct sampler *sampler, struct stack_unwinder *unwinder, struct stack_sample *sample);
/* Asks for one at a random moment, unless the last is still pending. */
void sampler_trigger(struct sampler *sampler);

#endif

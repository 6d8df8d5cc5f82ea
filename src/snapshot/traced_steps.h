/* The latest instructions that an ETM or an MTB has shown. Saved snapshots hold these numbers. */
#ifndef ITMTOP_SRC_SNAPSHOT_TRACED_STEPS_H
#define ITMTOP_SRC_SNAPSHOT_TRACED_STEPS_H

#include <stddef.h>
#include <stdint.h>

#define TRACED_STEP_LIMIT 32768

enum traced_kind {
    TRACED_INSTRUCTION = 0,
    TRACED_EXCEPTION = 1, /* value: its number, or 0 if that is unknown */
    TRACED_RETURN = 2,
    TRACED_GAP = 3, /* value: enum trace_gap */
};

enum traced_trait {
    TRACED_FAILED = 1 << 0, /* its condition, so it did nothing */
    TRACED_MAY_HAVE_FAILED = 1 << 1,
    TRACED_MAY_BRANCH = 1 << 2, /* a conditional branch */
    TRACED_CALLS = 1 << 3,
    TRACED_RETURNS = 1 << 4,
    TRACED_HAS_ATOM = 1 << 5, /* in ETMv4: any branch, or an ISB */
};

enum trace_gap {
    TRACE_GAP_OFF = 0,      /* trace was off, as outside the function that it is gated to */
    TRACE_GAP_OVERFLOW = 1, /* in the ETM */
    TRACE_GAP_HALT = 2,
    TRACE_GAP_UNREAD = 3, /* between two readings of a buffer */
    TRACE_GAP_LINK = 4,
    TRACE_GAP_BAD_PACKET = 5,
    TRACE_GAP_UNDECODED = 6, /* a packet that is valid, but whose meaning needs more than the stream tells */
    TRACE_GAP_NO_CODE = 7,
    TRACE_GAP_MISFIT = 8,
    TRACE_GAP_COUNT
};

struct traced_step {
    uint32_t address;
    uint16_t value;
    uint8_t kind, traits;
};

struct traced_steps {
    const struct traced_step *steps; /* on the heap; the oldest first */
    size_t count;
    uint16_t build;
};

static inline char traced_outcome(struct traced_step step)
{
    return (char)(step.traits & TRACED_FAILED ? '-' : step.traits & TRACED_MAY_HAVE_FAILED ? '?' : ' ');
}

struct gap_words {
    const char *name, *words; /* for JSON, and for people */
};

struct gap_words trace_gap_words(unsigned gap);

#endif

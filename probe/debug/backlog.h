/* Trace bytes that have left the probe, and that capture_ops.read() has not yet returned. */
#ifndef ITMTOP_PROBE_DEBUG_BACKLOG_H
#define ITMTOP_PROBE_DEBUG_BACKLOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BACKLOG_CAPACITY ((size_t)256 * 1024)

struct backlog {
    size_t size;
    size_t doubtful; /* a gap may lie anywhere in this many bytes, those yet to come included */
    bool untold;     /* there is a loss that backlog_take() has not yet reported */
    uint8_t bytes[BACKLOG_CAPACITY];
};

void backlog_clear(struct backlog *backlog);
/* What does not fit counts as lost. */
void backlog_add(struct backlog *backlog, const uint8_t *bytes, size_t size);
/* Bytes were lost, at the latest after `upcoming` more have been added. */
void backlog_note_loss(struct backlog *backlog, size_t upcoming);
size_t backlog_take(struct backlog *backlog, uint8_t *bytes, size_t capacity, bool *overrun);

/* The recent rate of a stream of bytes, as decaying sums. It starts as zeros, and then expects nothing. */
struct flow {
    double bytes, ns;
    bool was_short;
};

/*
 * Adds `bytes` that came in `ns`. If they are at least `margin` fewer than the rate predicts, returns the
 * time in ns that the missing bytes would have taken; else 0.
 */
static inline uint64_t flow_missing_ns(struct flow *flow, uint64_t ns, uint64_t bytes, uint32_t margin)
{
    const double kept = 15.0 / 16, rate = flow->ns > 0 ? flow->bytes / flow->ns : 0;
    const bool is_short = rate * (double)ns >= (double)bytes + margin;
    /* A stretch of loss must not hide the next, though a rate that stays low has really fallen. */
    if (!is_short)
        *flow = (struct flow){flow->bytes * kept + (double)bytes, flow->ns * kept + (double)ns, false};
    else if (flow->was_short)
        flow->bytes *= kept;
    flow->was_short = is_short;
    return is_short ? ns - (uint64_t)((double)bytes / rate) : 0;
}

#endif

/* The recent rate of a stream of bytes. */
#ifndef ITMTOP_PROBE_DEBUG_FLOW_H
#define ITMTOP_PROBE_DEBUG_FLOW_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is a new one, which expects nothing. */
struct flow {
    double bytes, ns;
    bool was_short;
};

/*
 * Takes in the next stretch. If it brought at least `margin` bytes fewer than expected, returns the time that
 * those would have taken; else 0.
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

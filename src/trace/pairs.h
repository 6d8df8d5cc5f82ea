/*
 * Nearly all of a profile is a sample or an exception packet, then its own timestamp. This decodes such pairs
 * to one event each, with no branch that depends on which they are.
 */
#ifndef ITMTOP_SRC_TRACE_PAIRS_H
#define ITMTOP_SRC_TRACE_PAIRS_H

#include "src/trace/event.h"

struct pair_run {
    const uint8_t *at;
    struct event *event;
    uint64_t time;
};

/* Returns how far it came. It stops at anything else, at `full`, or a few bytes before `end`. */
struct pair_run pairs_decode(struct pair_run from, const uint8_t *end, const struct event *full,
                             uint64_t prescaler, uint64_t bias);

#endif

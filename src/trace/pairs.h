/*
 * Nearly all of a profile is a sample, an exception or a switch, then its timestamp. This decodes such pairs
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

/* Advances `run`. It stops at anything else, at `full`, or a few bytes before `end`. */
void pairs_decode(struct pair_run *run, const uint8_t *end, const struct event *full, uint64_t prescaler,
                  uint64_t bias);

#endif

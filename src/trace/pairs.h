/*
 * The decoder's fast path. Nearly all trace is a PC sample, an exception packet or a task switch, and then
 * its timestamp. Such a pair becomes one event, with no branch that depends on its kind.
 */
#ifndef ITMTOP_SRC_TRACE_PAIRS_H
#define ITMTOP_SRC_TRACE_PAIRS_H

#include "src/trace/event.h"

struct pair_run {
    const uint8_t *at;
    struct event *event;
    uint64_t time;
};

/* Advances `run`. Stops at any other packet, at the event `full`, or a few bytes before `end`. */
void pairs_decode(struct pair_run *run, const uint8_t *end, const struct event *full, uint64_t prescaler,
                  uint64_t bias);

#endif

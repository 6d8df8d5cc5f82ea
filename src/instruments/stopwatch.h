/*
 * Times records by the cycle counter that they carry, which is right also when their timestamps are late. The
 * timestamps say how often the counter has wrapped, and show when firmware has reset it or bytes were lost.
 */
#ifndef ITMTOP_SRC_INSTRUMENTS_STOPWATCH_H
#define ITMTOP_SRC_INSTRUMENTS_STOPWATCH_H

#include <stdbool.h>
#include <stdint.h>

struct stamped_count {
    uint64_t stamp;
    uint32_t count;
    uint8_t bits; /* that `count` has */
    bool stamped; /* the trace has timestamps */
    bool on_time; /* the stamp is of the moment at which the count was read */
};

/* All zeros is one that has not started. */
struct stopwatch {
    bool running;
    bool is_ahead; /* of the timestamps at the last record, so records before it may have vanished */
    struct stamped_count last;
    uint64_t elapsed; /* only its differences mean anything */
    uint64_t time;    /* of the last record, as near as can be told; never after its stamp */
};

/* False if nothing can be measured from the last record to this one. */
bool stopwatch_read(struct stopwatch *watch, struct stamped_count now);

#endif

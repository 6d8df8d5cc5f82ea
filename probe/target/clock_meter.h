/* Measures the core clock by reading the cycle counter against the host's clock. */
#ifndef ITMTOP_PROBE_TARGET_CLOCK_METER_H
#define ITMTOP_PROBE_TARGET_CLOCK_METER_H

#include "probe/target/bus.h"

struct time_source {
    uint64_t (*now_ns)(void *context);
    void (*sleep_ns)(void *context, uint64_t duration);
    void *context;
};

extern const struct time_source host_time_source;

/* The counter had this value at some moment between the two times. */
struct counter_reading {
    uint32_t cycles;
    uint64_t asked, answered;
};

struct rate_bounds {
    double least, most;
};

struct counter_reading clock_read_counter(struct bus *bus, const struct time_source *time);
/* Cycles a second between two readings, which are less than a wrap of the counter apart. */
struct rate_bounds clock_rate_between(struct counter_reading first, struct counter_reading last);

struct clock_hints {
    bool runs_in_sleep; /* known to */
    uint32_t fixed;     /* the chip's only clock, or 0 */
    uint32_t variable;  /* the address of SystemCoreClock, or 0 */
};

enum clock_basis {
    CLOCK_UNKNOWN, /* the counter stands still, and nothing else tells */
    CLOCK_MEASURED,
    CLOCK_STATED,   /* by the chip or the firmware, and the counter does not contradict it */
    CLOCK_AT_LEAST, /* the clock stops in sleep, and this is the fastest that it was seen to run */
};

struct clock_measurement {
    uint32_t hertz;
    enum clock_basis basis;
};

/* Takes about a quarter of a second.  */
struct clock_measurement clock_measure(struct bus *bus, struct clock_hints hints,
                                       const struct time_source *time);

#endif

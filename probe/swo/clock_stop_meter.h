/* How long the core's clock has stood still, in which time no trace was made. It goes by the cycle counter.
 */
#ifndef ITMTOP_PROBE_SWO_CLOCK_STOP_METER_H
#define ITMTOP_PROBE_SWO_CLOCK_STOP_METER_H

#include "probe/setup/clock_meter.h"

/* All zeros is a new one. */
struct clock_stop_meter {
    struct counter_reading last; /* none while its times are 0 */
    double cycles, ns;           /* lately */
    uint64_t before_ns;
    unsigned long_ones; /* in a row */
    bool is_tampered;   /* the counter has been cleared */
};

/*
 * Reads the counter, and returns the time beyond the usual for which it stood since the last call but one; 0
 * if it cannot tell. `steady_hz` is the clock, if that is known to run in sleep too.
 */
uint64_t clock_stop_meter_measure(struct clock_stop_meter *clock_stop, struct bus *bus, uint32_t steady_hz,
                                  const struct time_source *time);

#endif

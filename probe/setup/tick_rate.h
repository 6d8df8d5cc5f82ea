/* How fast SysTick counts, from readings of it between which it has wrapped an unknown number of times. */
#ifndef ITMTOP_PROBE_SETUP_TICK_RATE_H
#define ITMTOP_PROBE_SETUP_TICK_RATE_H

#include "probe/setup/clock_meter.h"

/*
 * `readings` are of SYST_CVR, at uneven times, and `period` is its reload value plus 1. Rates are counts a
 * second. False unless just one rate within `range` explains the readings, and to a fraction of a percent.
 */
bool tick_rate_find(const struct counter_reading *readings, size_t count, uint32_t period,
                    struct rate_bounds range, struct rate_bounds *found);

#endif

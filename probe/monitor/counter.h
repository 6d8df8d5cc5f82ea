/* The monitor's clock: CYCCNT, or else a timer that the firmware names, or else SysTick. */
#ifndef ITMTOP_PROBE_MONITOR_COUNTER_H
#define ITMTOP_PROBE_MONITOR_COUNTER_H

#include "probe/monitor/sums.h"
#include "probe/swo/clock_choice.h"

#define PACE_READINGS 7

struct monitor_counter {
    uint32_t address;
    uint32_t period;         /* SysTick's, in counts; 0 for a counter of 32 bits */
    bool is_fast;            /* itmtop_monitor_fast can be used */
    bool may_lose_ticks;     /* SysTick was seen to wait for nearly its period */
    struct rate_bounds rate; /* counts a second; 0 if that is unknown */
    struct sums_scale scale;
    uint32_t paces[PACE_READINGS];
    unsigned pace_count;
};

/* Only reads. Returns why there is no clock, with the cure; or NULL. */
const char *counter_choose(struct monitor_counter *counter, struct target *target,
                           const struct clock_choice *core_clock, const struct monitor_state *state);
bool counter_read(const struct monitor_counter *counter, struct target *target, bool dozes,
                  struct counter_reading *reading);
/* Takes `monitor_state.pace`, and from the median of the last few finds how slow the monitor's code is. */
void counter_take_pace(struct monitor_counter *counter, uint32_t pace);
/*
 * For a counter other than CYCCNT: finds the cycles in a count from its measured rate, and tells the decoder
 * the core clock unless that is known. Returns why it cannot, or NULL.
 */
const char *counter_take_rate(struct monitor_counter *counter, struct rate_bounds rate, bool has_slept,
                              struct target *target, const struct clock_choice *core_clock,
                              struct feed *feed);
/* What so many cycles of the monitor's code take on this core. */
uint32_t counter_counts_of(const struct monitor_counter *counter, unsigned cycles);
/* For `monitor_state.bias`, and the upper half of `monitor_state.setting`. */
uint32_t counter_bias(const struct monitor_counter *counter);
uint32_t counter_cost(const struct monitor_counter *counter);

#endif

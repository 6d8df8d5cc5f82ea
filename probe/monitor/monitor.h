/*
 * Wakes the monitor in the firmware, and sends its sums to the decoder. A sweep closes the bank that the
 * monitor fills, reads it and marks it for a new start, in short steps between two reads of SWO.
 */
#ifndef ITMTOP_PROBE_MONITOR_MONITOR_H
#define ITMTOP_PROBE_MONITOR_MONITOR_H

#include "probe/monitor/fault_hook.h"
#include "probe/swo/clock_choice.h"

struct monitor;

/* The target and its clock outlive it. */
struct monitor *monitor_new(struct target *target, struct clock_choice *clock);
void monitor_free(struct monitor *monitor);

/* Whether the firmware has one, and the options let it wake. */
bool monitor_may_wake(const struct monitor *monitor);
bool monitor_is_awake(const struct monitor *monitor);
struct fault_hook *monitor_fault_hook(struct monitor *monitor);
/* At a halt, a reset or a set-up, after which other code may run. It sleeps, and waits for things to settle.
 */
void monitor_disturb(struct monitor *monitor, struct feed *feed);
/* Takes the decoder's report, to learn whether trace times every run. */
void monitor_hear(struct monitor *monitor, const struct trace_health *health);

struct monitor_occasion {
    bool has_no_trace, is_capturing; /* both, where the pin is silent */
    bool is_checking_flash;
    bool has_crashed; /* the core stays in a fault, where a clock that counts ticks stands still */
};

/* At each poll of an undisturbed core. Returns whether trace must stop for monitor_change(). */
bool monitor_review(struct monitor *monitor, struct monitor_occasion occasion, struct feed *feed);
/* Wakes it, puts it to sleep, or both, in up to a second. Set up trace again afterwards. */
void monitor_change(struct monitor *monitor, struct feed *feed);

/* The host time, in ns, from which a step is wanted. */
uint64_t monitor_due(const struct monitor *monitor);
void monitor_step(struct monitor *monitor);
/* Sends the sweep that waited for a poll to find no halt and no reset. */
void monitor_pass_on(struct monitor *monitor, struct feed *feed);
/* At the end of capture: sends the sums up to now. */
void monitor_finish(struct monitor *monitor, struct feed *feed);

/* Whether monitor_sample_stack() has anything to do. */
bool monitor_may_sample(const struct monitor *monitor);
/* Takes the sample of the stack that was asked for, if any, and asks for the next; or a step of setting up.
 */
bool monitor_sample_stack(struct monitor *monitor, struct stack_unwinder *unwinder,
                          struct stack_sample *sample);
/* Why it samples no stacks, although it is in the firmware and may wake; else NULL. */
const char *monitor_sampling_obstacle(const struct monitor *monitor);
/* 0 if it is unknown. */
uint32_t monitor_clock_hz(const struct monitor *monitor);
/* The exception that the sampler has borrowed, or 0. */
uint32_t monitor_sampler_exception(const struct monitor *monitor);

/* The firmware's own handler, for a vector that may be the monitor's; 0 if it cannot be read. */
uint32_t monitor_handler(struct target *target, uint32_t number, uint32_t vector);

#endif

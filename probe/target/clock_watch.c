#include "probe/target/clock_watch.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#define TOLERANCE 0.04
#define LONGEST_NS (2 * NS_PER_SECOND) /* the counter must not wrap between two readings */
#define FALSE_ALARM_LIMIT 5

void clock_watch_forget(struct clock_watch *watch)
{
    watch->last = (struct counter_reading){0};
    watch->doubts = 0;
}

enum clock_opinion clock_watch_review(struct clock_watch *watch, struct counter_reading reading,
                                      struct clock_measurement clock)
{
    const struct counter_reading last = watch->last;
    const struct rate_bounds rate = clock_rate_between(last, reading);
    watch->last = reading;
    /* A counter that falls was cleared by the firmware, and one that stands still was turned off. */
    const uint32_t counted = reading.cycles - last.cycles;
    const bool comparable =
        last.answered && reading.answered - last.asked < LONGEST_NS && counted && counted <= UINT32_MAX / 2;
    /* Where the clock stops in sleep, too few cycles prove nothing. */
    const bool slower = clock.basis == CLOCK_MEASURED && rate.most < clock.hertz * (1 - TOLERANCE);
    const bool faster = rate.least > clock.hertz * (1 + TOLERANCE);
    watch->doubts = comparable && clock.hertz && (slower || faster) ? watch->doubts + 1 : 0;
    if (!watch->doubts)
        return CLOCK_AS_BEFORE;
    return watch->doubts < 2U << MIN_OF(watch->false_alarms, FALSE_ALARM_LIMIT) ? CLOCK_IN_DOUBT
                                                                                : CLOCK_CHANGED;
}

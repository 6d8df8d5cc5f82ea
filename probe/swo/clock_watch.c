#include "probe/swo/clock_watch.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#define TOLERANCE 0.04
#define SLOW_TOLERANCE 1.15
#define LONGEST_NS NS_PER_SECOND /* in more, the counter may go half way round between two readings */
#define SHORTEST_WINDOW_NS (500 * NS_PER_MS)
#define AMPLE_AWAKE_POLLS 400
#define FALSE_ALARM_LIMIT 5

void clock_watch_forget(struct clock_watch *watch)
{
    *watch = (struct clock_watch){.false_alarms = watch->false_alarms};
}

/* Cycles against the share of the polls that found the core awake. */
static bool window_contradicts(const struct clock_window *window, uint64_t now, const struct bus *bus,
                               const struct clock_measurement *clock)
{
    const double mean = (double)window->cycles * 1e9 / (double)(now - window->began);
    const struct rate_bounds awake =
        clock_rate_awake((struct rate_bounds){mean, mean}, bus->polls - window->polls,
                         bus->sleeping_polls - window->sleeping_polls);
    const double least = clock->sleep == SLEEP_IS_UNCOUNTED ? awake.least : mean;
    const double most = clock->sleep == SLEEP_IS_COUNTED ? mean * SLOW_TOLERANCE : awake.most;
    return window->cycles && (clock->hertz > most || clock->hertz * SLOW_TOLERANCE < least);
}

static bool step_contradicts(const struct clock_watch *watch, struct counter_reading last,
                             const struct bus *bus, const struct clock_measurement *clock)
{
    const struct counter_reading reading = watch->last;
    const struct rate_bounds rate = clock_rate_between(last, reading);
    /* Too few cycles prove nothing where the clock may have stopped, or the counter may have been cleared. */
    const bool ran =
        clock->sleep == SLEEP_IS_COUNTED ||
        (clock->sleep == SLEEP_UNSEEN && bus->sleeping_polls == watch->windows[0].sleeping_polls);
    const bool is_whole =
        reading.cycles > (double)clock->hertz * (double)(reading.answered - last.asked) / 1e9;
    const bool slower = clock->basis == CLOCK_MEASURED && ran && is_whole && reading.cycles != last.cycles &&
                        rate.most < clock->hertz * (1 - TOLERANCE);
    return slower || rate.least > clock->hertz * (1 + TOLERANCE);
}

static struct clock_window begin_window(uint64_t now, uint64_t earlier_ns, const struct bus *bus)
{
    return (struct clock_window){now, 0, earlier_ns, bus->polls, bus->sleeping_polls};
}

static void begin_windows(struct clock_watch *watch, const struct bus *bus)
{
    for (size_t i = 0; i < CLOCK_WINDOWS; i++)
        watch->windows[i] = begin_window(watch->last.answered, 0, bus);
}

static enum clock_opinion review_windows(struct clock_watch *watch, const struct bus *bus,
                                         const struct clock_measurement *clock, unsigned caution)
{
    const uint64_t now = watch->last.answered;
    for (size_t i = 0; i < CLOCK_WINDOWS; i++) {
        struct clock_window *window = &watch->windows[i];
        const uint64_t scale = UINT64_C(1) << 2 * i;
        const uint64_t span = now - window->began, shortest = scale * caution * SHORTEST_WINDOW_NS;
        if (span < shortest)
            continue;
        if (window_contradicts(window, now, bus, clock)) {
            /* A small change may have passed many short windows before chance helped one to show it. */
            const struct clock_window *longer = &watch->windows[MIN_OF(i + 1, CLOCK_WINDOWS - 1)];
            watch->unnoticed_ns = MAX_OF(span + window->earlier_ns, now - longer->began + longer->earlier_ns);
            return CLOCK_CHANGED_SLOWLY;
        }
        /* A core that is seldom awake needs longer for as many polls that find it so. */
        const uint64_t awake_polls =
            bus->polls - window->polls - (bus->sleeping_polls - window->sleeping_polls);
        if (awake_polls >= scale * AMPLE_AWAKE_POLLS || span >= 8 * shortest)
            *window = begin_window(now, span, bus);
    }
    return CLOCK_AS_BEFORE;
}

enum clock_opinion clock_watch_review(struct clock_watch *watch, struct counter_reading reading,
                                      const struct bus *bus, const struct clock_measurement *clock,
                                      enum clock_scrutiny scrutiny)
{
    const struct counter_reading last = watch->last;
    const unsigned caution = 1U << MIN_OF(watch->false_alarms, FALSE_ALARM_LIMIT);
    if (!last.answered || reading.answered - last.asked >= LONGEST_NS) {
        *watch = (struct clock_watch){.last = reading, .false_alarms = watch->false_alarms};
        begin_windows(watch, bus);
        return CLOCK_AS_BEFORE;
    }
    watch->last = reading;
    if (clock_was_written(last, reading))
        return CLOCK_IS_WRITTEN;
    if (scrutiny == SCRUTINY_NONE || !clock->hertz) {
        begin_windows(watch, bus);
        return CLOCK_AS_BEFORE;
    }

    watch->doubts =
        scrutiny == SCRUTINY_FULL && step_contradicts(watch, last, bus, clock) ? watch->doubts + 1 : 0;
    for (size_t i = 0; i < CLOCK_WINDOWS; i++)
        watch->windows[i].cycles += reading.cycles - last.cycles;
    if (watch->doubts)
        return watch->doubts < 2 * caution ? CLOCK_IN_DOUBT : CLOCK_CHANGED;
    return review_windows(watch, bus, clock, caution);
}

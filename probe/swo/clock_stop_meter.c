#include "probe/swo/clock_stop_meter.h"

#include "probe/base/host.h"
#include "probe/debug/registers.h"

#define PROMPT_NS (3 * NS_PER_MS)
#define READ_TRIES 3
#define LATE_NS (30 * NS_PER_MS)
#define LONGEST_NS (2 * NS_PER_SECOND) /* in more, a fast counter may have gone round */
#define HABIT 4                        /* so many late readings with a long standstill in a row are usual */

/* A reading that we were held up in has no known time. */
static bool read_counter(struct bus *bus, const struct time_source *time, struct counter_reading *reading)
{
    uint32_t registers[2];
    for (int tries = 0; tries < READ_TRIES; tries++) {
        reading->asked = time->now_ns(time->context);
        if (!bus_try_words(bus, DWT_CTRL, registers, 2) || !(registers[0] & DWT_CYCCNTENA))
            return false;
        reading->cycles = registers[1];
        reading->answered = time->now_ns(time->context);
        if (reading->answered - reading->asked < PROMPT_NS)
            break;
    }
    return true;
}

uint64_t clock_stop_meter_measure(struct clock_stop_meter *clock_stop, struct bus *bus, uint32_t steady_hz,
                                  const struct time_source *time)
{
    const double kept = 15.0 / 16;
    const struct counter_reading last = clock_stop->last;
    if (clock_stop->is_tampered || !read_counter(bus, time, &clock_stop->last) || !last.answered)
        return 0;
    const uint32_t counted = clock_stop->last.cycles - last.cycles;
    const double passed = (double)(clock_stop->last.answered - last.answered);
    if (passed > LONGEST_NS)
        return clock_stop->before_ns = 0;
    const double usual = steady_hz            ? steady_hz / 1e9
                         : clock_stop->ns > 0 ? clock_stop->cycles / clock_stop->ns
                                              : 0;
    const uint64_t before = clock_stop->before_ns;
    clock_stop->is_tampered = counted > UINT32_MAX / 2;
    clock_stop->before_ns = usual * passed > counted ? (uint64_t)(passed - counted / usual) : 0;
    /* Each reading that is on time counts, or an uneven load would be taken for its peak. */
    const bool is_long = passed > LATE_NS && (double)clock_stop->before_ns > passed / 8;
    clock_stop->long_ones = is_long ? clock_stop->long_ones + 1 : 0;
    if (!is_long || clock_stop->long_ones >= HABIT) {
        clock_stop->cycles = clock_stop->cycles * kept + counted;
        clock_stop->ns = clock_stop->ns * kept + passed;
    }
    return clock_stop->is_tampered ? 0 : before + clock_stop->before_ns;
}

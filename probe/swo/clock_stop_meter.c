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

uint64_t standstill_measure(struct standstill *standstill, struct bus *bus, uint32_t steady_hz,
                            const struct time_source *time)
{
    const double kept = 15.0 / 16;
    const struct counter_reading last = standstill->last;
    if (standstill->is_tampered || !read_counter(bus, time, &standstill->last) || !last.answered)
        return 0;
    const uint32_t counted = standstill->last.cycles - last.cycles;
    const double passed = (double)(standstill->last.answered - last.answered);
    if (passed > LONGEST_NS)
        return standstill->before_ns = 0;
    const double usual = steady_hz            ? steady_hz / 1e9
                         : standstill->ns > 0 ? standstill->cycles / standstill->ns
                                              : 0;
    const uint64_t before = standstill->before_ns;
    standstill->is_tampered = counted > UINT32_MAX / 2;
    standstill->before_ns = usual * passed > counted ? (uint64_t)(passed - counted / usual) : 0;
    /* Each reading that is on time counts, or an uneven load would be taken for its peak. */
    const bool is_long = passed > LATE_NS && (double)standstill->before_ns > passed / 8;
    standstill->long_ones = is_long ? standstill->long_ones + 1 : 0;
    if (!is_long || standstill->long_ones >= HABIT) {
        standstill->cycles = standstill->cycles * kept + counted;
        standstill->ns = standstill->ns * kept + passed;
    }
    return standstill->is_tampered ? 0 : before + standstill->before_ns;
}

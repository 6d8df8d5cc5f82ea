#include "src/instruments/stopwatch.h"

#include "probe/base/memory.h"

#include <stdlib.h>

enum {
    ON_TIME_TOLERANCE = 256,  /* from reading the counter to the write, and a prescaled timestamp's tick */
    LATE_TOLERANCE = 1 << 20, /* a full FIFO on a slow link */
};

static bool measure(struct stopwatch *watch, struct stamped_count to, uint64_t *cycles)
{
    const struct stamped_count from = watch->last;
    const uint64_t period = UINT64_C(1) << to.bits, by_stamps = to.stamp - from.stamp;
    *cycles = (to.count - from.count) & (period - 1);
    if (from.bits != to.bits || from.stamped != to.stamped)
        return false;
    if (!to.stamped)
        return *cycles > 0;
    if (by_stamps + period / 2 > *cycles)
        *cycles += (by_stamps + period / 2 - *cycles) / period * period;
    const bool on_time = from.on_time && to.on_time;
    if (*cycles && llabs((long long)(*cycles - by_stamps)) <= (on_time ? ON_TIME_TOLERANCE : LATE_TOLERANCE))
        return true;
    /* Bytes that vanish with no mark take their timestamps along, and leave the counter a little ahead. */
    watch->is_ahead = *cycles > by_stamps && *cycles - by_stamps < period / 16;
    *cycles = by_stamps;
    return on_time && !watch->is_ahead;
}

bool stopwatch_read(struct stopwatch *watch, struct stamped_count now)
{
    uint64_t cycles = 0;
    watch->is_ahead = false;
    const bool joined = watch->running && measure(watch, now, &cycles);
    watch->elapsed += joined ? cycles : 0;
    watch->time = joined && !now.on_time ? MIN_OF(watch->time + cycles, now.stamp) : now.stamp;
    watch->last = now;
    watch->running = true;
    return joined;
}

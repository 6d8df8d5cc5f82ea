#include "probe/swo/counter_plan.h"

#include <math.h>

#define WRAP_BYTES 5.0 /* with its timestamp */

/* Counts in a cycle, in a busy stretch. The chip's FIFO is too small for the mean to be what matters. */
static const double peaks[EVENT_COUNTER_COUNT] = {
    [COUNTER_CPI] = 0.35, [COUNTER_EXCEPTION] = 0.1, [COUNTER_SLEEP] = 1,
    [COUNTER_LSU] = 0.4,  [COUNTER_FOLD] = 0.1,
};

double counters_demand(unsigned set)
{
    double awake = 0, asleep = 0;
    for (unsigned counter = 0; counter < EVENT_COUNTER_COUNT; counter++)
        if (set >> counter & 1)
            *(counter == COUNTER_SLEEP ? &asleep : &awake) += peaks[counter];
    return fmax(awake, asleep) * WRAP_BYTES / COUNTS_IN_A_WRAP;
}

static unsigned fill(unsigned set, unsigned candidates, double room)
{
    for (unsigned bit = 1; bit <= candidates; bit <<= 1)
        if (candidates & bit && counters_demand(set | bit) <= room)
            set |= bit;
    return set;
}

struct counter_plan counter_plan_make(double room)
{
    struct counter_plan plan = {.left_out = ALL_EVENT_COUNTERS};
    for (unsigned set; (set = fill(0, plan.left_out, room));) {
        plan.turns[plan.turn_count++] = (uint8_t)fill(set, ALL_EVENT_COUNTERS, room);
        plan.left_out &= (uint8_t)~set;
    }
    return plan;
}

/* Which of the DWT's event counters fit the link, and in which turns. Sets have a bit for each counter. */
#ifndef ITMTOP_PROBE_SWO_COUNTER_PLAN_H
#define ITMTOP_PROBE_SWO_COUNTER_PLAN_H

#include "probe/record/settings.h"

struct counter_plan {
    uint8_t turns[EVENT_COUNTER_COUNT];
    uint8_t turn_count;
    uint8_t left_out;
};

/* What the set must be allowed of the link. This and `room` are in bytes for each cycle. */
double counters_demand(unsigned set);
struct counter_plan counter_plan_make(double room);

#endif

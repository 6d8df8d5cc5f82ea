/* Runs the DWT's event counters for --counters, in what exception trace leaves of the link. */
#ifndef ITMTOP_PROBE_SWO_COUNTER_TURNS_H
#define ITMTOP_PROBE_SWO_COUNTER_TURNS_H

#include "probe/record/feed.h"
#include "probe/record/settings.h"
#include "probe/setup/target.h"

/* Which counters fit the link, and in which turns. Each set has a bit for each enum event_counter. */
struct counter_plan {
    uint8_t turns[EVENT_COUNTER_COUNT];
    uint8_t turn_count;
    uint8_t left_out;
};

/* The share of the link that a set of counters needs. It and `room` are in bytes for each cycle. */
double counters_demand(unsigned set);
struct counter_plan counter_plan_make(double room);

struct counter_turns {
    struct target *target;
    struct feed *feed;
    uint32_t clock_hz, baud;

    enum {
        TURNS_OFF,
        TURNS_LISTENING, /* the firmware runs the counters */
        TURNS_MEASURING, /* the rest of the link's load is being measured */
        TURNS_RUNNING,
    } phase;
    struct counter_plan plan;
    unsigned turn;
    uint8_t on, told;
    uint8_t recent_strain; /* a bit for each of the last reports */
    uint64_t turn_due, tell_due;
};

/* After each set-up, which leaves the counters off. The first four members must be set. */
void counter_turns_start(struct counter_turns *turns);
/* Acts on the decoder's report; PC samples give way first. Returns whether the counters caused strain. */
bool counter_turns_review(struct counter_turns *turns, const struct trace_health *health,
                          bool samples_can_yield);
/* Changes turns when that is due. Nothing may be held in the capture. */
void counter_turns_keep(struct counter_turns *turns);

#endif

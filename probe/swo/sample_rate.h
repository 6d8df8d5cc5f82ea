/* Shares the link: exception packets and timestamps come first, and PC samples get what is left. */
#ifndef ITMTOP_PROBE_SWO_SAMPLE_RATE_H
#define ITMTOP_PROBE_SWO_SAMPLE_RATE_H

#include "probe/record/feed.h"

struct sample_rate {
    double bytes_per_cycle;   /* the link's capacity */
    uint32_t fastest;         /* in cycles: the shortest period that is of use and has given no trouble */
    uint32_t period;          /* in cycles, roughly; 0 while sampling is off */
    uint8_t recent_overflows; /* a bit for each of the last reports at the slowest period */
    unsigned turn;
};

enum sample_rate_change {
    SAMPLE_RATE_STEADY,
    SAMPLE_RATE_ADJUSTED,
    SAMPLE_RATE_SLOWED, /* because trace was lost or late */
    SAMPLE_RATE_STOPPED,
};

/* Whether packets were lost, or more than a few had to wait. */
bool health_is_strained(const struct trace_health *health);

struct sample_rate sample_rate_start(uint32_t clock_hz, uint32_t baud);
enum sample_rate_change sample_rate_review(struct sample_rate *rate, const struct trace_health *health);

/* Whether a longer period is left to go to. */
bool sample_rate_can_yield(const struct sample_rate *rate);

/* The bytes for each cycle that the link has left, with the samples as they are, or else at their fewest. */
double sample_rate_room(uint32_t clock_hz, uint32_t baud, const struct trace_health *health,
                        bool keep_samples);
/* The baud rate that gives so much room. */
double sample_rate_baud_for(double room, uint32_t clock_hz);

/* A period near the chosen one, but another each time, so as not to lock to a loop. 0 for none. */
uint32_t sample_rate_next_period(struct sample_rate *rate);

/* The DWT makes 64 to 1024 cycles in steps of 64, and up to 16384 in steps of 1024. This rounds up to one. */
uint32_t sample_period_at_least(double cycles);

#endif

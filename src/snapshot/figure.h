/* A number, and how far the trace proves it. */
#ifndef ITMTOP_SRC_SNAPSHOT_FIGURE_H
#define ITMTOP_SRC_SNAPSHOT_FIGURE_H

#include <stdint.h>

enum certainty {
    FIGURE_UNKNOWN, /* not measured: a dash on the screen, null in JSON */
    FIGURE_EXACT,
    FIGURE_AT_LEAST, /* trace was lost, so the truth may be higher */
    FIGURE_ESTIMATE, /* the truth is within the error, 99 times in 100 */
};

struct figure {
    double value;
    enum certainty certainty;
    /* How far the truth may lie from `value`, either way and in its unit. It covers bias as well as chance.
     * An exact figure has one only if it comes from samples or a histogram, and a lower bound has none. */
    double error;
};

/* Rounds down. A saved figure may be anything, and a cast is undefined for what does not fit. */
static inline uint64_t whole_part(double value)
{
    return value >= 0x1p63 ? INT64_MAX : value > 0 ? (uint64_t)value : 0;
}

struct duration {
    double cycles;
    double seconds; /* negative if the clock is unknown */
    enum certainty certainty;
    double error; /* as a figure's, in cycles */
};

/* For a clock that may be off by `clock_error`, as a share of a time. */
static inline struct duration duration_allowing(struct duration duration, double clock_error)
{
    if (clock_error > 0 && duration.certainty == FIGURE_AT_LEAST) {
        duration.cycles /= 1 + clock_error;
        duration.seconds /= duration.seconds > 0 ? 1 + clock_error : 1;
    } else if (clock_error > 0 && duration.certainty) {
        duration.certainty = FIGURE_ESTIMATE;
        duration.error += (duration.cycles + duration.error) * clock_error;
    }
    return duration;
}

/* The distribution of a duration. Everything is FIGURE_UNKNOWN when `count` is 0. */
struct spread {
    uint64_t count;
    uint64_t total_cycles;
    struct duration min, mean, p50, p99, max;
};

#endif

/* Where packets begin, judged without a sync: from a wrong offset an invalid packet soon turns up. */
#ifndef ITMTOP_SRC_TRACE_ALIGN_H
#define ITMTOP_SRC_TRACE_ALIGN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An offset is judged by this many bytes and no more, so that it does not matter how the input was cut up. */
#define ALIGN_HORIZON 384

enum hunt_cause {
    HUNT_AT_START, /* the first byte most likely begins a packet */
    HUNT_AFTER_DAMAGE,
    HUNT_AFTER_NOISE,
};

/* A search in progress. */
struct hunt {
    enum hunt_cause cause;
    uint64_t skipped;
};

enum align_urgency {
    ALIGN_WAIT, /* more bytes will come soon */
    ALIGN_NOW,  /* decide on less than the horizon */
};

/* Gives in `skip` how many bytes to drop, and returns whether a packet begins after them. */
bool align_find(struct hunt *hunt, const uint8_t *bytes, size_t size, enum align_urgency urgency,
                size_t *skip);

/* How much some bytes look like ITM trace. */
struct likeness {
    size_t good_bytes; /* in long runs of valid packets */
    size_t bad_bytes;  /* the rest, but for padding and for parts of packets at either end */
    bool flawless;
};

struct likeness align_measure(const uint8_t *bytes, size_t size);
double likeness_share(struct likeness likeness);
/* Whether it is trace, though perhaps damaged or after a noisy start. */
bool likeness_is_trace(struct likeness likeness);

#endif

/* Where packets begin, judged without a sync: from a wrong offset an invalid packet soon turns up. */
#ifndef ITMTOP_SRC_TRACE_ALIGN_H
#define ITMTOP_SRC_TRACE_ALIGN_H

#include "src/trace/packet.h"

/* An offset is judged by this many bytes and no more, so that it does not matter how the input was cut up. */
#define ALIGN_HORIZON 384
/* Likewise for a packet that would change how all later ones are read. */
#define ALIGN_LOOK_AHEAD 4096
/* Misread bytes nearly always end within this many. */
#define ALIGN_DEBRIS 32
/* No sync has so many zeros: the pin was held low, or a formatter had nothing to send. */
#define ALIGN_LONG_ZEROS 32

/* Almost any bytes pass for stimulus packets or timestamps, but these are hard to imitate. */
static inline bool align_is_telling(struct packet packet)
{
    return (packet.kind >= PACKET_ENTER && packet.kind <= PACKET_SLEEP) || packet.kind == PACKET_SYNC;
}

/* At the start of the bytes. */
size_t align_count_zeros(const uint8_t *bytes, size_t size);

enum align_search_cause {
    ALIGN_SEARCH_AT_START, /* the first byte most likely begins a packet */
    ALIGN_SEARCH_AFTER_DAMAGE,
    ALIGN_SEARCH_AFTER_NOISE,
};

/* A search in progress. */
struct align_search {
    enum align_search_cause cause;
    uint64_t skipped; /* but for runs of zeros, which are no noise */
    bool in_zeros;
};

enum align_urgency {
    ALIGN_WAIT, /* more bytes will come soon */
    ALIGN_NOW,  /* decide on less than the horizon */
};

/* Gives in `skip` how many bytes to drop, and returns whether a packet begins after them. */
bool align_find(struct align_search *search, const uint8_t *bytes, size_t size, enum align_urgency urgency,
                size_t *skip);

/* Whether a valid packet was sent as such, or is what damage made of other bytes. */
enum credence {
    CREDENCE_UNDECIDED, /* until more bytes come */
    CREDENCE_GENUINE,
    CREDENCE_STRAY,
};

/* `bytes` start with a timestamp, in trace that has had none. It is genuine if others follow. */
enum credence align_judge_first_timestamp(const uint8_t *bytes, size_t size, enum align_urgency urgency);

/* How much some bytes look like ITM trace. */
struct itm_score {
    size_t good_bytes; /* in long runs of valid packets */
    size_t bad_bytes;  /* the rest, but for padding and for parts of packets at either end */
    size_t breaks;     /* between those runs */
    size_t zero_runs;  /* of ALIGN_LONG_ZEROS or more; they are neither breaks nor flaws */
    bool flawless;
};

struct itm_score align_measure(const uint8_t *bytes, size_t size);
double itm_score_share(struct itm_score itm_score);
/* Whether it is trace, though perhaps damaged or after a noisy start. */
bool itm_score_is_trace(struct itm_score itm_score);

#endif

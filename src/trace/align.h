/* Finds where ITM packets begin with no sync packet: from a wrong offset, an invalid packet soon follows. */
#ifndef ITMTOP_SRC_TRACE_ALIGN_H
#define ITMTOP_SRC_TRACE_ALIGN_H

#include "src/trace/packet.h"

/* Bytes by which an offset is judged. The number is fixed, so that the size of reads cannot matter. */
#define ALIGN_HORIZON 384
/* Bytes by which a page packet or a first timestamp is judged, since it changes how later ones are read. */
#define ALIGN_LOOK_AHEAD 4096
/* Bytes within which a misreading nearly always ends in an invalid packet. */
#define ALIGN_MISREAD_BYTES 32
/* No sync has so many zeros: the pin was held low, or a formatter had nothing to send. */
#define ALIGN_LONG_ZEROS 32

/* Almost any bytes pass for stimulus packets or timestamps. Few pass for exceptions, samples or syncs. */
static inline bool align_is_distinctive(struct packet packet)
{
    return (packet.kind >= PACKET_ENTER && packet.kind <= PACKET_SLEEP) || packet.kind == PACKET_SYNC;
}

/* The length of the run of zeros that the bytes start with. */
size_t align_count_zeros(const uint8_t *bytes, size_t size);

enum align_search_cause {
    ALIGN_SEARCH_AT_START, /* the first byte most likely begins a packet */
    ALIGN_SEARCH_AFTER_DAMAGE,
    ALIGN_SEARCH_AFTER_NOISE,
};

/* A search in progress. */
struct align_search {
    enum align_search_cause cause;
    uint64_t skipped; /* bytes, without runs of zeros, which are not noise */
    bool in_zeros;
};

enum align_urgency {
    ALIGN_WAIT, /* more bytes will come soon */
    ALIGN_NOW,  /* decide on fewer than ALIGN_HORIZON bytes */
};

/* Gives in `skip` how many bytes to drop, and returns whether a packet begins after them. */
bool align_find(struct align_search *search, const uint8_t *bytes, size_t size, enum align_urgency urgency,
                size_t *skip);

/* Whether a valid packet was sent as such, or is what damage made of other bytes. */
enum validity {
    VALIDITY_UNDECIDED, /* until more bytes come */
    VALIDITY_GENUINE,
    VALIDITY_STRAY,
};

/* `bytes` start with a timestamp, in trace that has had none. It is genuine if others follow. */
enum validity align_judge_first_timestamp(const uint8_t *bytes, size_t size, enum align_urgency urgency);

/* How well some bytes parse as ITM packets. */
struct itm_score {
    size_t good_bytes; /* in long runs of valid packets */
    size_t bad_bytes;  /* the rest, but for padding and for parts of packets at either end */
    size_t breaks;     /* between those runs */
    size_t zero_runs;  /* of ALIGN_LONG_ZEROS or more; they are neither breaks nor flaws */
    bool flawless;
};

struct itm_score align_measure(const uint8_t *bytes, size_t size);
double itm_score_share(struct itm_score score);
/* Whether the bytes are ITM trace, though perhaps damaged or after a noisy start. */
bool itm_score_is_trace(struct itm_score score);

#endif

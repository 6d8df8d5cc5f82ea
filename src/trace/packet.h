/* One ITM or DWT packet of Armv7-M or Armv8-M. */
#ifndef ITMTOP_SRC_TRACE_PACKET_H
#define ITMTOP_SRC_TRACE_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACKET_MAX_LENGTH 7
#define PACKET_SYNC_LENGTH 6

enum packet_kind {
    PACKET_INVALID = 0, /* value: the header byte */
    /* These three equal the packet's function field. value: the exception number */
    PACKET_ENTER = 1,
    PACKET_EXIT = 2,
    PACKET_RETURN = 3,
    PACKET_SAMPLE, /* value: the PC */
    PACKET_SLEEP,
    PACKET_PROHIBITED,
    PACKET_STIMULUS, /* id: the port */
    PACKET_DATA_PC,  /* id: the comparator, here and in the next four */
    PACKET_DATA_MATCH,
    PACKET_DATA_ADDRESS,
    PACKET_DATA_READ,
    PACKET_DATA_WRITE,
    PACKET_COUNTER,     /* value: a bit for each counter that wrapped */
    PACKET_PMU,         /* likewise */
    PACKET_TIMESTAMP,   /* value: ticks since the last one; id: the TC field, 0 if on time */
    PACKET_GLOBAL_LOW,  /* value: up to 26 bits; id: 1 if the clock changed, 2 if it wrapped */
    PACKET_GLOBAL_HIGH, /* value, with id above it: the bits from 26 up */
    PACKET_PAGE,        /* value: the stimulus page */
    PACKET_EXTENSION,   /* id: 1 if it comes from hardware */
    PACKET_SYNC,
    PACKET_PADDING, /* a zero ahead of the five that a sync needs */
    PACKET_OVERFLOW,
    /* These are never on the wire; the decoder puts them among its events. */
    PACKET_SKIPPED, /* value: bytes passed over in search of alignment */
    PACKET_GAP,     /* id: enum gap_cause; value: bytes lost, or 0 if that is unknown */
    PACKET_KIND_COUNT
};

struct packet {
    uint32_t value;
    uint8_t kind;
    uint8_t id;
    uint8_t length; /* with the header; 1 if invalid; 0 if the bytes end before the packet does */
};

/* `size` is at least 1. */
struct packet packet_parse(const uint8_t *bytes, size_t size);

/* Whether a valid packet is one that no known core sends, and so more likely a misreading. */
bool packet_is_doubtful(const uint8_t *bytes, struct packet packet);

#endif

/* The packets of a Cortex-M's ETM: version 3 on the M3 and M4, and version 4 on the M7 and M33. */
#ifndef ITMTOP_SRC_ETM_PACKETS_H
#define ITMTOP_SRC_ETM_PACKETS_H

#include "src/snapshot/traced_steps.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ETM_PACKET_LIMIT 32 /* bytes */

enum etm_kind {
    ETM_OTHER,   /* says nothing of the flow, as a timestamp */
    ETM_ALIGNED, /* an A-sync */
    ETM_SYNC,    /* an I-sync, with an address; or trace info, with none */
    ETM_ATOMS,
    ETM_ADDRESS,
    ETM_EXCEPTION,
    ETM_RETURN, /* from an exception */
    ETM_CYCLES,
    ETM_GAP, /* an I-sync that gives a cause is this, and has an address */
};

struct etm_packet {
    enum etm_kind kind;
    enum trace_gap gap;
    bool has_address;
    bool cancels;        /* version 3: the last instruction before the exception did not complete */
    bool is_also_target; /* version 4: the exception's address is also where the last branch led */
    bool is_entry;       /* else the exception is a halt, a lock-up or the saving of FPU registers */
    uint16_t exception;
    /* In version 3 an exception has its handler's. In version 4 it has the one that it will return to. */
    uint32_t address;
    uint32_t cycles; /* since the last count; 0 if that is unknown */
    bool is_current; /* the count ends at the latest atom or exception, and not at the one before */
    uint32_t atom_count, atoms; /* the oldest in bit 0; 1 is executed, or taken */
};

struct etm_sink {
    void (*take)(void *context, unsigned version, const struct etm_packet *packet);
    void *context;
};

/* What a packet's meaning depends on. */
struct etm_context {
    uint32_t addresses[3]; /* the latest first; version 3 has only that */
    uint32_t least_count;  /* of cycles, which counts leave out */
    enum {
        COMMITS_UNKNOWN, /* only TRCIDR0 tells */
        COMMITS_APART,
        COMMITS_IN_COUNTS,
    } commits;
};

/* It starts as zeros, but for the first two and `context.commits`. */
struct etm_parser {
    unsigned version;
    struct etm_sink sink;
    struct etm_context context;
    bool is_aligned;
    unsigned zeros; /* in a row, while it is not aligned or is in an A-sync */
    size_t held;
    uint8_t bytes[ETM_PACKET_LIMIT];
};

void etm_parser_feed(struct etm_parser *parser, const uint8_t *bytes, size_t size);
/* Bytes were lost, so it waits for the next A-sync. */
void etm_parser_break(struct etm_parser *parser);

/* For packets.c and the two versions. */

/* Reads past the end give 0 and set `is_short`. */
struct etm_reader {
    const uint8_t *at, *end;
    bool is_short;
};

static inline uint32_t etm_read(struct etm_reader *reader)
{
    reader->is_short |= reader->at == reader->end;
    return reader->is_short ? 0 : *reader->at++;
}

/* A field of up to `most` bytes of 7 bits, the lowest first, in which bit 7 says that another follows. */
static inline uint32_t etm_read_continued(struct etm_reader *reader, unsigned most)
{
    uint32_t value = 0, byte = 0x80;
    for (unsigned i = 0; byte & 0x80 && i < most; i++) {
        byte = etm_read(reader);
        value |= i < 5 ? (byte & 0x7f) << 7 * i : 0;
    }
    return value;
}

static inline uint32_t etm_replace_bits(uint32_t word, uint32_t value, unsigned first, unsigned count)
{
    const uint32_t mask = ((1U << count) - 1) << first;
    return (word & ~mask) | (value << first & mask);
}

static inline struct etm_packet etm_gap_packet(enum trace_gap gap)
{
    return (struct etm_packet){ETM_GAP, gap, .has_address = false};
}

/* These take one packet but for an A-sync, and may change the context also if it is cut short. */
struct etm_packet etm3_parse(struct etm_reader *reader, uint32_t addresses[3]);
struct etm_packet etm4_parse(struct etm_reader *reader, struct etm_context *context);

#endif

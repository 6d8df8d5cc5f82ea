/* Bytes from one of RTT's buffers. Recordings hold these numbers. */
#ifndef ITMTOP_PROBE_RECORD_RTT_PIECE_H
#define ITMTOP_PROBE_RECORD_RTT_PIECE_H

#include "probe/record/record.h"

#define RTT_CHANNEL_LIMIT 16
#define RTT_NAME_SIZE 32

enum rtt_flag {
    RTT_STARTS = 1 << 0,     /* it does not join the piece before, as after a reset */
    RTT_AFTER_LOSS = 1 << 1, /* bytes before these were lost */
    RTT_WAS_FULL = 1 << 2,   /* the firmware may have dropped what it wrote after these */
};

struct rtt_piece {
    uint8_t channel, flags;
    char name[RTT_NAME_SIZE]; /* raw */
    const uint8_t *bytes;
    size_t size;
};

struct record rtt_piece_encode(uint8_t *payload, const struct rtt_piece *piece);
/* The piece points into the record. */
bool rtt_piece_decode(const struct record *record, struct rtt_piece *piece);

#endif

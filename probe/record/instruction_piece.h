/* Instruction trace that was read from a buffer in the chip. Recordings hold these numbers. */
#ifndef ITMTOP_PROBE_RECORD_INSTRUCTION_PIECE_H
#define ITMTOP_PROBE_RECORD_INSTRUCTION_PIECE_H

#include "probe/record/matches.h"
#include "probe/record/record.h"

#define INSTRUCTION_PIECE_LIMIT 32768 /* bytes */

enum instruction_format {
    INSTRUCTIONS_MTB = 1, /* records of two words, the oldest first */
    INSTRUCTIONS_ETM3 = 3,
    INSTRUCTIONS_ETM4 = 4,
};

enum instruction_flag {
    PIECE_STARTS = 1 << 0,       /* it does not join the piece before */
    PIECE_AWAITS_FAULT = 1 << 1, /* it has no bytes: from now on the buffer stops at the next fault */
    PIECE_HAS_COMMITS = 1 << 2,  /* counts of cycles have a commit field: TRCIDR0.COMMOPT is 0 */
    PIECE_TIMES_CALLS = 1 << 3, /* trace is on only from `sites[0]` to one of the others, and counts cycles */
};

struct instruction_piece {
    uint16_t format, flags;
    uint32_t sites[MATCH_SITE_LIMIT]; /* addresses of instructions; 0 past the last */
    const uint8_t *bytes;             /* with no frames */
    size_t size;
};

struct record instruction_piece_encode(uint8_t *payload, const struct instruction_piece *piece);
/* False if it is cut short, or of an unknown format. The piece points into the record. */
bool instruction_piece_decode(const struct record *record, struct instruction_piece *piece);

#endif

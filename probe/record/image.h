/* RECORD_IMAGE: the ELF files of one firmware in pieces, and the moment from which it runs. */
#ifndef ITMTOP_PROBE_RECORD_IMAGE_H
#define ITMTOP_PROBE_RECORD_IMAGE_H

#include "probe/record/record.h"

#define IMAGE_HEAD_SIZE 16
#define IMAGE_TAIL_LIMIT (RECORD_MAX_SIZE - IMAGE_HEAD_SIZE)

enum image_step {
    IMAGE_FILE = 0, /* a file begins. amount: its size; tail: its path */
    IMAGE_DATA = 1, /* amount: where in the file the tail belongs */
    IMAGE_RUNS =
        2, /* the trace from here on is this image's. file: how many files it has; amount: its code's sum */
};

struct image_piece {
    uint16_t step; /* enum image_step */
    uint16_t image;
    uint32_t file;
    uint32_t amount;
    uint32_t offset; /* with IMAGE_FILE: added to the file's addresses */
    const uint8_t *tail;
    size_t tail_size; /* IMAGE_TAIL_LIMIT at most */
};

struct record image_encode(uint8_t payload[RECORD_MAX_SIZE], const struct image_piece *piece);
/* False if the record is none. The tail points into it. */
bool image_decode(const struct record *record, struct image_piece *piece);

#endif

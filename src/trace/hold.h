/*
 * The bytes that wait for their framing to be detected. A run of zeros says nothing about that, so it is
 * shortened, by whole TPIU frames, and can neither fill the window nor outweigh the trace in it.
 */
#ifndef ITMTOP_SRC_TRACE_HOLD_H
#define ITMTOP_SRC_TRACE_HOLD_H

#include "src/trace/align.h"
#include "src/trace/detect.h"

struct hold {
    size_t size, zeros; /* in `bytes`, and at the end of them */
    size_t cut_count;
    struct hold_cut {
        size_t at;
        uint64_t zeros; /* left out before bytes[at] */
    } cuts[DETECT_WINDOW / ALIGN_LONG_ZEROS + 1];
    uint8_t bytes[DETECT_WINDOW];
};

/* Returns the bytes taken: all, unless it is full. */
size_t hold_add(struct hold *hold, const uint8_t *bytes, size_t size);
/* How many bytes came for the first `size` that it has. */
uint64_t hold_original_size(const struct hold *hold, size_t size);
/* Drops the first `size` of those that it has. */
void hold_drop(struct hold *hold, size_t size);
/* Gives `take` the bytes as they came, from bytes[from] on. */
void hold_replay(const struct hold *hold, size_t from,
                 void (*take)(void *context, const uint8_t *bytes, size_t size), void *context);

#endif

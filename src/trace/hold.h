/*
 * The buffer of bytes that wait for their framing to be detected. Zeros fit any framing, so a run of them is
 * shortened by whole TPIU frames, and can neither fill the buffer nor outweigh the trace in it.
 */
#ifndef ITMTOP_SRC_TRACE_HOLD_H
#define ITMTOP_SRC_TRACE_HOLD_H

#include "src/trace/align.h"
#include "src/trace/detect.h"

struct hold {
    size_t size, zeros; /* bytes held, and the zeros that they end with */
    size_t cut_count;
    struct hold_cut {
        size_t at;
        uint64_t zeros; /* left out before bytes[at] */
    } cuts[DETECT_WINDOW / ALIGN_LONG_ZEROS + 1];
    uint8_t bytes[DETECT_WINDOW];
};

/* Returns the bytes taken: all, unless the buffer is full. */
size_t hold_add(struct hold *hold, const uint8_t *bytes, size_t size);
/* The input bytes that the first `size` held bytes stand for, with the zeros that were left out. */
uint64_t hold_original_size(const struct hold *hold, size_t size);
/* Drops the first `size` held bytes. */
void hold_drop(struct hold *hold, size_t size);
/* Gives `take` the bytes as they came, from bytes[from] on. */
void hold_replay(const struct hold *hold, size_t from,
                 void (*take)(void *context, const uint8_t *bytes, size_t size), void *context);

#endif

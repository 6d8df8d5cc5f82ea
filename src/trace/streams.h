/* The bytes that come out of TPIU or OFLOW frames, held apart by stream id. */
#ifndef ITMTOP_SRC_TRACE_STREAMS_H
#define ITMTOP_SRC_TRACE_STREAMS_H

#include "probe/base/memory.h"

#include <stdint.h>
#include <string.h>

#define STREAM_COUNT 128
#define STREAM_LAST_SOURCE 0x6f /* ids from 1 to this are sources; the rest are padding and marks */
#define STREAM_CAPACITY 32768

struct streams {
    size_t held[STREAM_COUNT];
    uint8_t bytes[STREAM_COUNT][STREAM_CAPACITY]; /* pages that are never used cost nothing */
};

/* What does not fit is dropped. The stream that is being decoded is emptied before that can happen. */
static inline void streams_append(struct streams *streams, uint8_t id, const uint8_t *bytes, size_t size)
{
    size = MIN_OF(size, STREAM_CAPACITY - streams->held[id]);
    memcpy(streams->bytes[id] + streams->held[id], bytes, size);
    streams->held[id] += size;
}

static inline void streams_clear(struct streams *streams)
{
    memset(streams->held, 0, sizeof streams->held);
}

#endif

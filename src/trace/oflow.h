/* OFLOW, as orbuculum and ORBTrace send it: COBS(stream id, bytes, checksum), then a zero. */
#ifndef ITMTOP_SRC_TRACE_OFLOW_H
#define ITMTOP_SRC_TRACE_OFLOW_H

#include "src/trace/streams.h"

#include <stdbool.h>

#define OFLOW_FRAME_LIMIT 8192 /* bytes; twice the longest frame that is known to be sent */

struct oflow {
    uint64_t good_frames, good_bytes;
    size_t fill; /* bytes of the current frame; over the limit if it is too long */
    uint8_t frame[OFLOW_FRAME_LIMIT];
};

/* The length of the file signature at `bytes`, or 0. */
size_t oflow_signature_length(const uint8_t *bytes, size_t size);

void oflow_start(struct oflow *oflow);
/* The frame that has begun, if any, will count as damaged. */
void oflow_drop_frame(struct oflow *oflow);

/* Returns the bytes taken: all, or those up to the end of a `damaged` frame. */
size_t oflow_feed(struct oflow *oflow, const uint8_t *bytes, size_t size, struct streams *streams,
                  bool *damaged);

#endif

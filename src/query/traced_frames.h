/* The calls that a run of traced instructions passes through. */
#ifndef ITMTOP_SRC_QUERY_TRACED_FRAMES_H
#define ITMTOP_SRC_QUERY_TRACED_FRAMES_H

#include "src/elf/firmware.h"
#include "src/snapshot/traced_steps.h"

/* A stay in a function, or a gap. */
struct traced_frame {
    uint32_t first;        /* its step */
    uint32_t instructions; /* with those of its callees, but not of exceptions */
    bool is_entered;       /* else the trace began, or returned, inside it */
    bool is_exception;
};

struct traced_frames {
    struct traced_frame *frames; /* in order of their first steps */
    size_t count;
    uint16_t *depths; /* of each step; the least after each gap is 0 */
};

struct traced_frames traced_frames_make(const struct traced_steps *steps, const struct firmware *firmware);
void traced_frames_free(const struct traced_frames *frames);

#endif

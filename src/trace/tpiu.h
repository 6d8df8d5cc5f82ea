/* The TPIU formatter's 16-byte frames, which interleave streams. */
#ifndef ITMTOP_SRC_TRACE_TPIU_H
#define ITMTOP_SRC_TRACE_TPIU_H

#include "src/trace/streams.h"

#include <stdbool.h>

#define TPIU_FRAME_SIZE 16
#define TPIU_FLUSH_ID 0x7b
#define TPIU_TRIGGER_ID 0x7d
#define TPIU_NO_ID 0x7f /* never a real id; it holds the data that comes before the first */

enum tpiu_sign {
    TPIU_FINE,
    TPIU_ODD,     /* a new id, or padding that is not zero: the frames may have slipped */
    TPIU_SLIPPED, /* a sync came in mid-frame, so they had */
};

struct tpiu {
    uint8_t frame[TPIU_FRAME_SIZE];
    uint8_t fill; /* bytes of the current frame so far */
    uint8_t id;
    uint8_t newest_id; /* the latest id to appear for the first time */
    uint32_t last_four;
    uint32_t syncs, slips, dirty_padding;
    uint32_t id_uses[STREAM_COUNT];
};

/* `fill` is the offset of the first byte within its frame. */
void tpiu_start(struct tpiu *tpiu, unsigned fill);

/* Returns the bytes taken: all, unless `sign` tells of trouble, which then lies at the end of them. */
size_t tpiu_feed(struct tpiu *tpiu, const uint8_t *bytes, size_t size, struct streams *streams,
                 enum tpiu_sign *sign);

#endif

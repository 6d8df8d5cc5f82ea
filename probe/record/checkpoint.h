/* The decoder's time at one place in a recording, by which a later reader that starts near it finds the time.
 */
#ifndef ITMTOP_PROBE_RECORD_CHECKPOINT_H
#define ITMTOP_PROBE_RECORD_CHECKPOINT_H

#include "probe/base/bytes.h"
#include "probe/record/record.h"

#define CHECKPOINT_SIZE 32
#define CHECKPOINT_NO_MORE UINT64_MAX /* as the cycle: what follows can be read only from the start */

struct checkpoint {
    uint64_t cycle;         /* of the latest packet */
    uint64_t due_ns;        /* as a replay is paced */
    uint64_t monitor_cycle; /* where the monitor's next sweep begins */
    uint64_t clock_hz;      /* which has held from the start; 0 if it is unknown */
};

/* Where reading goes on once the firmware has come. All zeros is no such place. */
struct resumption {
    uint64_t offset;          /* of a chunk in the file */
    struct checkpoint anchor; /* a later one, by when the decoder has found its step */
};

static inline struct record checkpoint_encode(uint8_t *payload, const struct checkpoint *checkpoint)
{
    store_le64(payload, checkpoint->cycle);
    store_le64(payload + 8, checkpoint->due_ns);
    store_le64(payload + 16, checkpoint->monitor_cycle);
    store_le64(payload + 24, checkpoint->clock_hz);
    return (struct record){RECORD_CHECKPOINT, CHECKPOINT_SIZE, payload};
}

static inline bool checkpoint_decode(const struct record *record, struct checkpoint *checkpoint)
{
    const uint8_t *from = record->payload;
    if (record->size >= CHECKPOINT_SIZE)
        *checkpoint = (struct checkpoint){load_le64(from), load_le64(from + 8), load_le64(from + 16),
                                          load_le64(from + 24)};
    return record->size >= CHECKPOINT_SIZE;
}

#endif

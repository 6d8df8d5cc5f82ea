/* Fills the timeline's chunks, and lets the old ones go. For the decoder thread. */
#ifndef ITMTOP_SRC_TIMELINE_TIMELINE_BUILDER_H
#define ITMTOP_SRC_TIMELINE_TIMELINE_BUILDER_H

#include "src/snapshot/timeline.h"

struct keeper;

struct keeper *keeper_new(void);
void keeper_free(struct keeper *keeper);

/* Steps before this is called only tell what is running. */
void keeper_start(struct keeper *keeper, uint64_t time);
void keeper_add(struct keeper *keeper, const struct step *steps, size_t count);
/* From `time` on, the clock and the firmware are these. */
void keeper_change(struct keeper *keeper, uint64_t time, uint64_t clock_hz, uint16_t image);
struct epoch keeper_epoch(const struct keeper *keeper);

/* Ask after each keeper_add() of up to CHUNK_STEPS steps. */
bool keeper_is_full(const struct keeper *keeper);
/* Lets go of the oldest chunks, but for those around the `wanted` ranges. The first of them count most. */
void keeper_trim(struct keeper *keeper, const struct cycle_range *wanted, size_t count);

/* All that is kept, up to `now`, for the caller to free. */
struct timeline *keeper_share(struct keeper *keeper, uint64_t now);

#endif

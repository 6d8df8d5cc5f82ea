/* The steps of the recent past, and of the stretches around worst runs. Snapshots share its chunks. */
#ifndef ITMTOP_SRC_SNAPSHOT_TIMELINE_H
#define ITMTOP_SRC_SNAPSHOT_TIMELINE_H

#include "src/snapshot/step.h"

#include <stdatomic.h>

#define CHUNK_STEPS 1024
#define RECENT_CHUNK_LIMIT 1024 /* 16 MiB */
#define KEPT_CHUNK_LIMIT 1024   /* as much again, around worst runs */
#define TIMELINE_CHUNK_LIMIT (RECENT_CHUNK_LIMIT + KEPT_CHUNK_LIMIT + 1)

/* In cycles, without `to` itself. */
struct cycle_range {
    uint64_t from, to;
};

/* How cycles turn into seconds, from one change of clock to the next. */
struct epoch {
    uint64_t clock_hz; /* 0 if it is unknown */
    uint64_t cycle;
    double seconds; /* at that cycle */
};

/* Negative if the clock is unknown. */
double epoch_seconds(struct epoch epoch, uint64_t time);

/* From `time` on the clock is this, which may be what it was. */
struct epoch epoch_after(struct epoch epoch, uint64_t time, uint64_t clock_hz);

/* A run of steps with one clock and one build. It never changes once a snapshot shares it. */
struct timeline_chunk {
    atomic_size_t reference_count;
    struct cycle_range range; /* the next chunk starts where this one ends, unless some were dropped */
    struct epoch epoch;
    uint16_t build;
    size_t opening; /* the first so many steps only restate what was running at the start */
    size_t count;
    struct step steps[];
};

struct timeline_chunk *timeline_chunk_new(size_t capacity);
struct timeline_chunk *timeline_chunk_retain(struct timeline_chunk *chunk);
void timeline_chunk_release(struct timeline_chunk *chunk);

struct timeline {
    size_t count;
    struct timeline_chunk *chunks[]; /* in order of time */
};

struct timeline *timeline_new(size_t capacity);
/* Releases its chunks. NULL is allowed, here and below, and is an empty one. */
void timeline_free(struct timeline *timeline);

/* From the timeline's first cycle to its last, with any dropped chunks between. */
struct cycle_range timeline_range(const struct timeline *timeline);
/* The last chunk that starts before `time`, else the first. There must be one. */
size_t timeline_chunk_before(const struct timeline *timeline, uint64_t time);
/* The epoch of the nearest chunk. Its clock is 0 if that may have changed between there and `time`. */
struct epoch timeline_epoch(const struct timeline *timeline, uint64_t time);

/* False unless that time, in seconds, is kept. */
bool timeline_cycle_at(const struct timeline *timeline, double seconds, uint64_t *cycle);

#endif

/* Reads a timeline from some time on, knowing at each step what is running. */
#ifndef ITMTOP_SRC_TIMELINE_WALK_H
#define ITMTOP_SRC_TIMELINE_WALK_H

#include "src/snapshot/timeline.h"

struct walk {
    const struct timeline *timeline;
    size_t chunk, next;
    bool pending; /* the step before `next` is not yet in `activity` */
    struct activity activity;
};

/* The timeline must have a chunk. */
void walk_open_chunk(struct walk *walk, const struct timeline *timeline, size_t chunk);
/* The next step will be the first at or after `time`. */
void walk_open(struct walk *walk, const struct timeline *timeline, uint64_t time);

static inline const struct timeline_chunk *walk_chunk(const struct walk *walk)
{
    return walk->timeline->chunks[walk->chunk];
}

/* The next step of this chunk, or NULL. `activity` is then what ran until that step, or the chunk's end. */
static inline const struct step *walk_step(struct walk *walk)
{
    const struct timeline_chunk *chunk = walk_chunk(walk);
    if (walk->pending)
        activity_follow(&walk->activity, &chunk->steps[walk->next - 1]);
    walk->pending = walk->next < chunk->count;
    return walk->pending ? &chunk->steps[walk->next++] : NULL;
}

/* On to the next chunk. False if there is none. */
bool walk_next_chunk(struct walk *walk);
/* Like walk_step(), but on through the chunks, until one does not follow on from the last. */
const struct step *walk_on(struct walk *walk);

#endif

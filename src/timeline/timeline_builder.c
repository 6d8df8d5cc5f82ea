#include "src/timeline/timeline_builder.h"

#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    TRIM_CHUNKS = 64,    /* so many go at once, since choosing those to keep is slow */
    SPARE_CHUNKS = 4,    /* what one keeper_add() can close */
    LONG_RUN_CHUNKS = 8, /* of a run that spans more, the middle goes */
    CAPACITY = RECENT_CHUNK_LIMIT + KEPT_CHUNK_LIMIT,
};

_Static_assert(ACTIVITY_STEP_LIMIT <= CHUNK_STEPS * 3 / 4, "an opening must leave room in its chunk");

struct keeper {
    struct activity activity;
    struct epoch epoch;
    uint16_t image;
    struct timeline_chunk *open; /* NULL until it starts */
    struct timeline *closed;
    size_t kept; /* so many of the closed chunks are older than the recent past */
};

struct keeper *keeper_new(void)
{
    struct keeper *keeper = must_calloc(1, sizeof *keeper);
    keeper->closed = timeline_new(CAPACITY);
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    timeline_chunk_release(keeper->open);
    timeline_free(keeper->closed);
    free(keeper);
}

static void open_chunk(struct keeper *keeper, uint64_t time)
{
    struct timeline_chunk *chunk = keeper->open = timeline_chunk_new(CHUNK_STEPS);
    chunk->range = (struct cycle_range){time, time};
    chunk->epoch = keeper->epoch;
    chunk->image = keeper->image;
    chunk->count = chunk->opening = activity_retell(&keeper->activity, time, chunk->steps);
}

static void turn_chunk(struct keeper *keeper, uint64_t time)
{
    if (keeper->closed->count - keeper->kept == RECENT_CHUNK_LIMIT) /* nobody has trimmed it */
        keeper_trim(keeper, NULL, 0);
    keeper->open->range.to = time;
    keeper->closed->chunks[keeper->closed->count++] = keeper->open;
    open_chunk(keeper, time);
}

void keeper_start(struct keeper *keeper, uint64_t time)
{
    if (!keeper->open)
        open_chunk(keeper, time);
}

void keeper_add(struct keeper *keeper, const struct step *steps, size_t count)
{
    for (const struct step *step = steps; step < steps + count; step++) {
        activity_follow(&keeper->activity, step);
        struct timeline_chunk *chunk = keeper->open;
        if (!chunk || step->kind == STEP_STIMULUS || step->kind >= STEP_DATA)
            continue;
        chunk->steps[chunk->count++] = *step;
        if (chunk->count == CHUNK_STEPS)
            turn_chunk(keeper, step->time);
    }
}

void keeper_change(struct keeper *keeper, uint64_t time, uint64_t clock_hz, uint16_t image)
{
    if (clock_hz == keeper->epoch.clock_hz && image == keeper->image)
        return;
    keeper->epoch = epoch_after(keeper->epoch, time, clock_hz);
    keeper->image = image;
    if (keeper->open)
        turn_chunk(keeper, time);
}

struct epoch keeper_epoch(const struct keeper *keeper)
{
    return keeper->epoch;
}

bool keeper_is_full(const struct keeper *keeper)
{
    return keeper->closed->count - keeper->kept >= RECENT_CHUNK_LIMIT - SPARE_CHUNKS;
}

struct choice {
    size_t old; /* the chunks before this one are to go, unless they are chosen */
    size_t count;
    bool chosen[CAPACITY];
};

static void choose(struct choice *choice, size_t first, size_t last)
{
    for (size_t i = first; i <= last && i < choice->old && choice->count < KEPT_CHUNK_LIMIT; i++) {
        choice->count += !choice->chosen[i];
        choice->chosen[i] = true;
    }
}

static bool follows_on(const struct timeline *timeline, size_t index)
{
    return index > 0 && index < timeline->count &&
           timeline->chunks[index - 1]->range.to == timeline->chunks[index]->range.from;
}

/* The chunks at its two ends, and a neighbour of each for what led up to it and what came of it. */
static void choose_around(struct choice *choice, const struct timeline *timeline, struct cycle_range range)
{
    const size_t first = timeline_chunk_before(timeline, range.from);
    const size_t last = timeline_chunk_before(timeline, range.to);
    choose(choice, first - follows_on(timeline, first), MIN_OF(last, first + LONG_RUN_CHUNKS));
    choose(choice, last, last + follows_on(timeline, last + 1));
}

void keeper_trim(struct keeper *keeper, const struct cycle_range *wanted, size_t count)
{
    struct timeline *closed = keeper->closed;
    struct choice choice = {.old = MIN_OF(keeper->kept + TRIM_CHUNKS, closed->count)};
    for (size_t i = 0; i < count && closed->count; i++)
        choose_around(&choice, closed, wanted[i]);
    size_t left = 0;
    for (size_t i = 0; i < closed->count; i++) {
        if (i >= choice.old || choice.chosen[i])
            closed->chunks[left++] = closed->chunks[i];
        else
            timeline_chunk_release(closed->chunks[i]);
    }
    closed->count = left;
    keeper->kept = choice.count;
}

struct timeline *keeper_share(struct keeper *keeper, uint64_t now)
{
    const struct timeline_chunk *open = keeper->open;
    struct timeline *shared = timeline_new(keeper->closed->count + 1);
    for (size_t i = 0; i < keeper->closed->count; i++)
        shared->chunks[shared->count++] = timeline_chunk_retain(keeper->closed->chunks[i]);
    if (!open)
        return shared;
    struct timeline_chunk *tail = shared->chunks[shared->count++] = timeline_chunk_new(open->count);
    tail->range = (struct cycle_range){open->range.from, MAX_OF(now, open->range.from)};
    if (open->count > open->opening)
        tail->range.to = MAX_OF(tail->range.to, open->steps[open->count - 1].time);
    tail->epoch = open->epoch;
    tail->image = open->image;
    tail->opening = open->opening;
    tail->count = open->count;
    memcpy(tail->steps, open->steps, open->count * sizeof open->steps[0]);
    return shared;
}

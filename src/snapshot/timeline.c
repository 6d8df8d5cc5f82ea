#include "src/snapshot/timeline.h"

#include "probe/base/memory.h"

#include <math.h>
#include <stdlib.h>

double epoch_seconds(struct epoch epoch, uint64_t time)
{
    if (!epoch.clock_hz)
        return -1;
    const double cycles = time >= epoch.cycle ? (double)(time - epoch.cycle) : -(double)(epoch.cycle - time);
    return epoch.seconds + cycles / (double)epoch.clock_hz;
}

struct epoch epoch_after(struct epoch epoch, uint64_t time, uint64_t clock_hz)
{
    /* The first clock to be known is taken to have run all along, as the figures take it. */
    if (!epoch.clock_hz)
        return (struct epoch){.clock_hz = clock_hz};
    return clock_hz == epoch.clock_hz ? epoch : (struct epoch){clock_hz, time, epoch_seconds(epoch, time)};
}

struct timeline_chunk *timeline_chunk_new(size_t capacity)
{
    struct timeline_chunk *chunk = must_realloc(NULL, 1, sizeof *chunk + capacity * sizeof chunk->steps[0]);
    *chunk = (struct timeline_chunk){0};
    atomic_init(&chunk->reference_count, 1);
    return chunk;
}

struct timeline_chunk *timeline_chunk_retain(struct timeline_chunk *chunk)
{
    atomic_fetch_add_explicit(&chunk->reference_count, 1, memory_order_relaxed);
    return chunk;
}

void timeline_chunk_release(struct timeline_chunk *chunk)
{
    if (chunk && atomic_fetch_sub_explicit(&chunk->reference_count, 1, memory_order_acq_rel) == 1)
        free(chunk);
}

struct timeline *timeline_new(size_t capacity)
{
    return must_calloc(1, sizeof(struct timeline) + capacity * sizeof(struct timeline_chunk *));
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; timeline && i < timeline->count; i++)
        timeline_chunk_release(timeline->chunks[i]);
    free(timeline);
}

struct cycle_range timeline_range(const struct timeline *timeline)
{
    if (!timeline || !timeline->count)
        return (struct cycle_range){0};
    return (struct cycle_range){timeline->chunks[0]->range.from,
                                timeline->chunks[timeline->count - 1]->range.to};
}

size_t timeline_chunk_before(const struct timeline *timeline, uint64_t time)
{
    size_t low = 0, high = timeline->count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (timeline->chunks[middle]->range.from < time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

struct epoch timeline_epoch(const struct timeline *timeline, uint64_t time)
{
    if (!timeline || !timeline->count)
        return (struct epoch){0};
    const size_t index = timeline_chunk_before(timeline, time);
    const struct timeline_chunk *chunk = timeline->chunks[index];
    if (time > chunk->range.to && index + 1 < timeline->count) {
        const struct epoch next = timeline->chunks[index + 1]->epoch;
        if (next.cycle != chunk->epoch.cycle)
            return time >= next.cycle ? next : (struct epoch){0};
    }
    return time >= chunk->epoch.cycle ? chunk->epoch : (struct epoch){0};
}

bool timeline_cycle_at(const struct timeline *timeline, double seconds, uint64_t *cycle)
{
    for (size_t i = 0; timeline && i < timeline->count; i++) {
        const struct timeline_chunk *chunk = timeline->chunks[i];
        const double offset =
            (seconds - epoch_seconds(chunk->epoch, chunk->range.from)) * (double)chunk->epoch.clock_hz;
        if (chunk->epoch.clock_hz && offset >= 0 && offset <= (double)(chunk->range.to - chunk->range.from)) {
            *cycle = chunk->range.from + (uint64_t)round(offset);
            return true;
        }
    }
    return false;
}

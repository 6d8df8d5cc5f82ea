#include "src/profile/heap_history.h"

#include "probe/base/memory.h"

#include <math.h>

#define FIRST_STEP_SECONDS 0.125
#define TREND_POINTS 32   /* the fewest that show one: four seconds at first */
#define TREND_READINGS 16 /* the same, so that each part of the time has some */
#define FEW_PARTS 4
#define MANY_PARTS 8

static struct heap_point merge(struct heap_point a, struct heap_point b)
{
    return (struct heap_point){MIN_OF(a.least, b.least), MAX_OF(a.most, b.most)};
}

static void halve(struct heap_history *history)
{
    history->count /= 2;
    history->step *= 2;
    for (size_t i = 0; i < history->count; i++)
        history->points[i] = merge(history->points[2 * i], history->points[2 * i + 1]);
}

void heap_history_add(struct heap_history *history, double seconds, uint32_t free_bytes)
{
    const struct heap_point point = {free_bytes, free_bytes};
    if (!history->count) {
        *history = (struct heap_history){.step = FIRST_STEP_SECONDS, .count = 1, .points = {point}};
        return;
    }
    history->readings++;
    for (history->filled += seconds; history->filled >= history->step;) {
        history->filled -= history->step;
        if (history->count == HEAP_HISTORY_LENGTH)
            halve(history);
        history->points[history->count++] = point;
    }
    history->points[history->count - 1] = merge(history->points[history->count - 1], point);
}

/*
 * Blocks that come and go leave the most free bytes of a stretch as they were, and one that stays lowers them
 * once. A leak lowers them in every part of the time. Chance does that to a few parts, so then each reading
 * of the last must also lie below each of the first.
 */
static struct figure find_leak(const struct heap_history *history, size_t count, size_t parts)
{
    const size_t length = count / parts;
    const struct heap_point *point = history->points + history->count - length * parts;
    struct heap_point first = {0}, before = {0};
    uint32_t largest_fall = 0;
    for (size_t i = 0; i < parts; i++) {
        struct heap_point part = *point;
        for (const struct heap_point *end = point + length; point < end; point++)
            part = merge(part, *point);
        if (i && part.most >= before.most)
            return (struct figure){0};
        largest_fall = i ? MAX_OF(largest_fall, before.most - part.most) : 0;
        first = i ? first : part;
        before = part;
    }
    if (parts == FEW_PARTS && before.most >= first.least)
        return (struct figure){0};
    const double seconds = (double)((parts - 1) * length) * history->step;
    return (struct figure){(first.most - before.most) / seconds, FIGURE_ESTIMATE, largest_fall / seconds};
}

void heap_history_share(const struct heap_history *history, struct heap_figures *heap)
{
    heap->history_count = history->count;
    heap->history_seconds = (double)history->count * history->step;
    for (size_t i = 0; i < history->count; i++)
        heap->history[i] = history->points[i].most;
    heap->is_judged = history->count >= TREND_POINTS && history->readings >= TREND_READINGS;
    /* A leak may have begun late. */
    for (size_t count = history->count; heap->is_judged && count >= TREND_POINTS && !heap->leak.certainty;
         count /= 2) {
        heap->leak = find_leak(history, count, MANY_PARTS);
        if (!heap->leak.certainty && count == history->count)
            heap->leak = find_leak(history, count, FEW_PARTS);
        heap->leak_seconds = heap->leak.certainty ? (double)count * history->step : 0;
    }
}

#include "probe/inspect/stack_mark.h"

#include "probe/base/memory.h"

#include <string.h>

/* In bytes. */
enum {
    PART = 256,
    NEAR_MARK = 128,
    LATER_SCAN = 1024,
    FIRST_SCAN = 64 * 1024,
    LEAST_USUAL_FILL = 16, /* that tells start-up code's pattern from chance */
};

static bool is_fill(const struct stack_mark *mark, uint32_t address, uint32_t word)
{
    return word == (mark->area.kind == FILL_OWN_ADDRESS ? address : mark->fill) ||
           (address == mark->area.low && mark->area.guard && word == mark->area.guard);
}

/* The address of the first word that lacks the fill, or `to`. */
static uint32_t find_used(const struct stack_mark *mark, const struct kernel_memory *memory, uint32_t from,
                          uint32_t to)
{
    uint32_t words[PART / 4];
    while (from < to) {
        const size_t count = MIN_OF(to - from, PART) / 4;
        if (!memory->read(memory->context, from, words, count))
            return to;
        for (size_t i = 0; i < count; i++, from += 4)
            if (!is_fill(mark, from, words[i]))
                return from;
    }
    return to;
}

static bool find_usual_fill(struct stack_mark *mark, const struct kernel_memory *memory)
{
    static const uint32_t usual[] = {0xa5a5a5a5, 0xaaaaaaaa, 0x55555555, 0xcccccccc, 0xcdcdcdcd, 0xefefefef,
                                     0xdeadbeef, 0x5a5a5a5a, 0xc5c5c5c5, 0xdeadc0de, 0xcafebabe, 0x23232323};
    uint32_t words[LEAST_USUAL_FILL / 4];
    if (mark->area.size < sizeof words ||
        !memory->read(memory->context, mark->area.low, words, COUNT_OF(words)) ||
        memcmp(words, words + 1, sizeof words - sizeof *words) != 0)
        return false;
    mark->fill = words[0];
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (usual[i] == mark->fill)
            return true;
    return false;
}

/* A kernel that leaves slack does not use the highest word, so that keeps its fill. */
static uint32_t find_top(const struct stack_mark *mark, const struct kernel_memory *memory)
{
    const uint32_t end = mark->area.low + mark->area.size;
    uint32_t words[PART / 4];
    size_t count = MIN_OF(mark->area.slack + 4, MIN_OF(mark->area.size, PART)) / 4;
    const uint32_t first = end - 4 * (uint32_t)count;
    if (!mark->area.slack || !memory->read(memory->context, first, words, count))
        return end;
    while (count && words[count - 1] != mark->fill)
        count--;
    return count ? first + 4 * (uint32_t)count : end;
}

static struct stack_mark scan_first(struct stack_area area, const struct kernel_memory *memory)
{
    struct stack_mark mark = {area, area.low + area.size, area.fill, .next = area.low};
    if (area.kind == FILL_NONE || (area.kind == FILL_ANY_USUAL && !find_usual_fill(&mark, memory)))
        return mark;
    mark.top = find_top(&mark, memory);
    const uint32_t end = area.low + MIN_OF(mark.top - area.low, FIRST_SCAN);
    const uint32_t used = find_used(&mark, memory, area.low, end);
    /* A kernel may set the lowest word alone, to notice an overflow. */
    const uint32_t guard_end = area.low + (area.guard || area.kind == FILL_OWN_ADDRESS ? 4 : 0);
    uint32_t lowest[LEAST_USUAL_FILL / 4] = {0};
    mark.has_fill = used > guard_end;
    if (!mark.has_fill && area.size > 2 * sizeof lowest)
        memory->read(memory->context, guard_end, lowest, COUNT_OF(lowest));
    mark.is_blank = !(lowest[0] | lowest[1] | lowest[2] | lowest[3]);
    mark.lowest_used = used < end ? used : mark.top;
    mark.next = used < end ? area.low : end;
    return mark;
}

struct stack_mark stack_mark_scan(struct stack_mark mark, struct stack_area area, bool is_thorough,
                                  const struct kernel_memory *memory)
{
    if (!area.low || !area.size)
        return (struct stack_mark){.area = area};
    if (!mark.has_fill || memcmp(&mark.area, &area, sizeof area) != 0)
        return scan_first(area, memory);
    const uint32_t near = mark.lowest_used - MIN_OF(mark.lowest_used - area.low, NEAR_MARK);
    const uint32_t from = mark.next < near ? mark.next : area.low,
                   to = from + MIN_OF(near - from, is_thorough ? LATER_SCAN : 0);
    const uint32_t used = find_used(&mark, memory, from, to);
    mark.lowest_used = used < to ? used : find_used(&mark, memory, near, mark.lowest_used);
    mark.next = used < to ? area.low : to;
    return mark;
}

bool stack_mark_holds(const struct stack_mark *mark, const struct kernel_memory *memory)
{
    return mark->lowest_used == mark->top ||
           find_used(mark, memory, mark->lowest_used, mark->lowest_used + 4) == mark->lowest_used;
}

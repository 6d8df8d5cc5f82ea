#include "ui/base/layout.h"

#include "probe/base/memory.h"

enum {
    PANE_LEAST_HEIGHT = 5,
    SIDE_BY_SIDE_WIDTH = 72,
    ROOMY_WIDTH = 100,
    CHART_LEAST_HEIGHT = 8,
    TASKS_LEAST_HEIGHT = 9, /* rows, before the chart gets any */
};

static int clamp(int value, int least, int most)
{
    return MAX_OF(least, MIN_OF(value, most));
}

struct screen_layout layout_screen(int width, int height, int header_height)
{
    if (width < SCREEN_LEAST_WIDTH || height < SCREEN_LEAST_HEIGHT)
        return (struct screen_layout){.fits = false};
    return (struct screen_layout){
        .fits = true,
        .header = {0, 0, width, header_height},
        .body = {0, header_height, width, height - header_height - 1},
        .key_bar = {0, height - 1, width, 1},
    };
}

static struct overview_layout side_by_side(int width, int height, const int wanted[PANE_COUNT])
{
    const int upper = clamp(wanted[PANE_INTERRUPTS], PANE_LEAST_HEIGHT, height / 2);
    const int lower = height - upper;
    const int left = width < ROOMY_WIDTH ? width / 2 - 1 : width * 9 / 20;
    const int spare = lower - MAX_OF(wanted[PANE_TASKS], TASKS_LEAST_HEIGHT);
    const int chart = spare >= CHART_LEAST_HEIGHT ? spare : 0;
    return (struct overview_layout){
        .panes = {[PANE_INTERRUPTS] = {0, 0, width, upper},
                  [PANE_TASKS] = {0, upper, left, lower - chart},
                  [PANE_FUNCTIONS] = {left, upper, width - left, lower}},
        .chart = {0, height - chart, left, chart},
    };
}

static struct overview_layout stacked(int width, int height, const int wanted[PANE_COUNT])
{
    struct overview_layout layout = {0};
    int y = 0;
    for (int pane = 0; pane < PANE_COUNT; pane++) {
        const int share = (height - y) / (PANE_COUNT - pane);
        const int rows = pane == PANE_COUNT - 1 ? share : clamp(wanted[pane], PANE_LEAST_HEIGHT, share);
        layout.panes[pane] = (struct rect){0, y, width, rows};
        y += rows;
    }
    return layout;
}

struct overview_layout layout_overview(int width, int height, const int wanted[PANE_COUNT], enum pane focus)
{
    if (width >= SIDE_BY_SIDE_WIDTH && height >= 2 * PANE_LEAST_HEIGHT)
        return side_by_side(width, height, wanted);
    if (height >= PANE_COUNT * PANE_LEAST_HEIGHT)
        return stacked(width, height, wanted);
    struct overview_layout layout = {0};
    layout.panes[focus] = (struct rect){0, 0, width, height};
    return layout;
}

static void order_by_rank(const struct slot *slots, size_t count, size_t order[SLOT_LIMIT])
{
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && slots[order[at - 1]].rank > slots[i].rank; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

/* Returns the room that is left. Fair widths go to the last first, as a name would take all the room. */
static int grow_slots(struct slot *slots, size_t count, const size_t *order, int room, bool to_most)
{
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = &slots[order[to_most ? i : count - 1 - i]];
        const int growth =
            slot->width ? clamp((to_most ? slot->most : slot->fair) - slot->width, 0, room) : 0;
        slot->width += growth;
        room -= growth;
    }
    return room;
}

/* Gives widths to the pinned slots and the best of `waiting`, and returns those that still wait. */
static uint64_t fill_page(struct slot *slots, size_t count, const size_t *order, int width, uint64_t waiting)
{
    const uint64_t waited = waiting;
    int room = width + SLOT_GAP;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = &slots[order[i]];
        const uint64_t bit = UINT64_C(1) << order[i];
        const bool pinned = slot->rank == SLOT_PINNED;
        const int least = pinned ? MIN_OF(slot->least, room - SLOT_GAP) : slot->least;
        slot->width = 0;
        /* Only on the first page, so that each slot is on some page. */
        if (slot->fair && slot->rank >= SLOT_SPARE && waited == UINT64_MAX)
            room = grow_slots(slots, i, order, room, false);
        if ((pinned || waiting & bit) && least > 0 && least + SLOT_GAP <= room) {
            slot->width = least;
            room -= least + SLOT_GAP;
            waiting &= ~bit;
        }
    }
    grow_slots(slots, count, order, room, true);
    return waiting;
}

int layout_slots(struct slot *slots, size_t count, int width, int page)
{
    size_t order[SLOT_LIMIT];
    order_by_rank(slots, count, order);

    uint64_t waiting = UINT64_MAX;
    uint64_t chosen = waiting;
    int pages = 0;
    for (;; pages++) {
        const uint64_t rest = fill_page(slots, count, order, width, waiting);
        if (rest == waiting)
            break;
        if (pages <= page)
            chosen = waiting;
        waiting = rest;
    }
    fill_page(slots, count, order, width, chosen);

    int x = 0;
    for (size_t i = 0; i < count; i++) {
        slots[i].x = x;
        x += slots[i].width ? slots[i].width + SLOT_GAP : 0;
    }
    return MAX_OF(pages, 1);
}

/* Where everything goes, as plain arithmetic, so that tests can sweep every size. */
#ifndef ITMTOP_UI_BASE_LAYOUT_H
#define ITMTOP_UI_BASE_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCREEN_LEAST_WIDTH 40
#define SCREEN_LEAST_HEIGHT 12
#define HEADER_MOST_HEIGHT 5

/* In cells. A hidden area has no width or no height. */
struct rect {
    int x, y, width, height;
};

struct point {
    int x, y;
};

static inline bool rect_holds(struct rect rect, struct point point)
{
    return point.x >= rect.x && point.x < rect.x + rect.width && point.y >= rect.y &&
           point.y < rect.y + rect.height;
}

struct screen_layout {
    bool fits;
    struct rect header, body, key_bar;
};

struct screen_layout layout_screen(int width, int height, int header_height);

enum pane {
    PANE_INTERRUPTS,
    PANE_TASKS,
    PANE_FUNCTIONS,
    PANE_COUNT
};

struct overview_layout {
    struct rect panes[PANE_COUNT];
    struct rect chart;
};

/* `wanted` is the height that would hold all of each pane. The focused pane is always shown. */
struct overview_layout layout_overview(int width, int height, const int wanted[PANE_COUNT], enum pane focus);

#define SLOT_LIMIT 64 /* the bits in a mask of slots */
#define SLOT_GAP 2
#define SLOT_PINNED 0
#define SLOT_SPARE 5 /* from this rank on, text gets room only once the text before it is not cut */

/* One of several things side by side: a column, or a hint in the key bar. */
struct slot {
    int least, most; /* widths in columns; a least of 0 hides the slot */
    int rank;        /* the lowest get room first; SLOT_PINNED is on every page */
    int fair;        /* of text, between those widths; else 0 */
    int x, width;    /* the result; the width is 0 if it is not on the page */
};

/*
 * Page 0 has the lowest ranks that fit, and each later page the lowest of the rest. A page past the last
 * gives the last. Returns the number of pages.
 */
int layout_slots(struct slot *slots, size_t count, int width, int page);

#endif

#include "ui/widgets/scroll.h"

#include "probe/base/memory.h"

#include <stdio.h>

#define SIDEWAYS_STEP 8 /* columns */

static int within(int value, int most)
{
    return MAX_OF(MIN_OF(value, most), 0);
}

static int distance(const struct scroll *scroll, enum action action)
{
    switch (action) {
    case ACTION_UP:
        return -1;
    case ACTION_DOWN:
        return 1;
    case ACTION_PAGE_UP:
        return -MAX_OF(scroll->page, 1);
    case ACTION_PAGE_DOWN:
        return MAX_OF(scroll->page, 1);
    case ACTION_FIRST:
        return -scroll->count - 1;
    case ACTION_LAST:
        return scroll->count + 1;
    default:
        return 0;
    }
}

bool scroll_move(struct scroll *scroll, enum action action)
{
    const int rows = distance(scroll, action);
    scroll->cursor += rows;
    if (action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN)
        scroll->top += rows;
    scroll_settle(scroll);
    return rows != 0;
}

bool scroll_pan(struct scroll *scroll, enum action action)
{
    const int rows = distance(scroll, action);
    scroll->top = within(scroll->top + rows, scroll->count - scroll->page);
    return rows != 0;
}

bool scroll_sideways(int *skip, int most, enum action action)
{
    const int direction = (action == ACTION_RIGHT) - (action == ACTION_LEFT);
    *skip = within(*skip + direction * SIDEWAYS_STEP, most);
    return direction != 0;
}

void scroll_settle(struct scroll *scroll)
{
    const int page = MAX_OF(scroll->page, 1);
    scroll->cursor = within(scroll->cursor, scroll->count - 1);
    scroll->top = MAX_OF(MIN_OF(scroll->top, scroll->cursor), scroll->cursor - page + 1);
    scroll->top = within(scroll->top, scroll->count - page);
}

struct scroll_text scroll_describe(const struct scroll *scroll)
{
    struct scroll_text result = {""};
    if (scroll->count > scroll->page && scroll->page > 0)
        snprintf(result.text, sizeof result.text, "%d-%d of %d", scroll->top + 1, scroll->top + scroll->page,
                 scroll->count);
    return result;
}

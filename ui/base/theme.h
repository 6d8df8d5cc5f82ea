/* Colours by role, and the symbols that the screen is drawn with. */
#ifndef ITMTOP_UI_BASE_THEME_H
#define ITMTOP_UI_BASE_THEME_H

#include "probe/base/colour_code.h"

#include <stdbool.h>

enum role {
    ROLE_TEXT,
    ROLE_DIM,
    ROLE_STRONG,
    ROLE_BORDER,
    ROLE_FOCUS,
    ROLE_KEY,
    ROLE_HEADING,
    ROLE_SELECTED,
    ROLE_COOL,
    ROLE_WARM,
    ROLE_HOT,
    ROLE_INTERRUPT,
    ROLE_TASK,
    ROLE_WARNING,
    ROLE_BADGE_RUNNING,
    ROLE_BADGE_WAITING,
    ROLE_BADGE_FROZEN,
    ROLE_BADGE_ENDED,
    ROLE_BADGE_FAULT,
    ROLE_BOX_INTERRUPT, /* of a flame graph */
    ROLE_BOX_TASK,
    ROLE_BOX_OTHER,
    ROLE_BOX_FUNCTION,                /* the first of three shades */
    ROLE_LOG = ROLE_BOX_FUNCTION + 3, /* the first of those for a log's own colours; see theme_log_role() */
    ROLE_COUNT = ROLE_LOG + 2 * 9
};

#define COLOUR_DEFAULT (-1)

struct look {
    short foreground, background;
    bool bold, reverse;
};

/* For a terminal with so many colours; 0 for none. */
struct look theme_look(enum role role, int colours);

enum role theme_log_role(struct text_colour colour);

/* The colour of a load or a share, from 0 to 1. */
enum role theme_heat(double share);

#define SYMBOL_STEPS 8

struct symbols {
    const char *horizontal, *vertical, *top_left, *top_right, *bottom_left, *bottom_right;
    const char *solid, *shaded, *hatched, *track;
    const char *rising[SYMBOL_STEPS]; /* a cell filled from below, by eighths */
    const char *bar, *half_bar; /* less high than a cell, so that those of neighbouring rows stay apart */
    const char *descending, *ascending, *left, *right, *separator, *ellipsis;
    const char *branch, *last_branch, *closed; /* of a tree */
    const char *tick, *pointer, *dotted, *dot; /* of the timeline */
    const char *edge;                          /* at the start of a box */
};

const struct symbols *theme_symbols(bool ascii);

#endif

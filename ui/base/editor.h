/* The user's editor. */
#ifndef ITMTOP_UI_BASE_EDITOR_H
#define ITMTOP_UI_BASE_EDITOR_H

#include "probe/base/error.h"

#include <stdint.h>

struct edit {
    const char *path;
    uint32_t line;
    struct error *failure; /* receives any failure, for the view to show */
};

/* Runs $VISUAL, $EDITOR or vi with `keyboard` as its input, and waits for it. */
bool editor_run(struct edit edit, int keyboard);

#endif

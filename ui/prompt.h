/* The line in the key bar's place that takes a search or a filter. The table follows each letter. */
#ifndef ITMTOP_UI_PROMPT_H
#define ITMTOP_UI_PROMPT_H

#include "ui/widgets/table.h"

struct prompt {
    struct table *table; /* NULL while it is closed */
    bool filtering, matched;
    char text[TABLE_PATTERN_SIZE];
    struct table_query before; /* what Esc goes back to */
};

void prompt_open(struct prompt *prompt, struct table *table, bool filtering);
/* Enter and Esc close it. */
void prompt_press(struct prompt *prompt, int key);
void prompt_draw(const struct prompt *prompt, struct canvas canvas);

#endif

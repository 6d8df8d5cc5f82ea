/* The line in the key bar's place that takes text. A table follows each letter of a search or a filter. */
#ifndef ITMTOP_UI_PROMPT_H
#define ITMTOP_UI_PROMPT_H

#include "ui/widgets/table.h"

#define PROMPT_TEXT_SIZE 1024

struct prompt {
    enum action action; /* that opened the prompt; ACTION_NONE while it is closed */
    const char *label, *hint;
    char text[PROMPT_TEXT_SIZE];
    bool offered; /* the text is only a proposal, which the first letter replaces */

    struct table *table; /* NULL unless the prompt is for a search or a filter */
    bool matched;
    struct table_query before; /* what Esc goes back to */
};

/* For ACTION_SEARCH or ACTION_FILTER. */
void prompt_open(struct prompt *prompt, enum action action, struct table *table);
void prompt_ask(struct prompt *prompt, enum action action, const char *label, const char *hint,
                const char *proposal);
/* Enter and Esc close the prompt. Returns the action that `text` now answers, else ACTION_NONE. */
enum action prompt_press(struct prompt *prompt, int key);
void prompt_draw(const struct prompt *prompt, struct canvas canvas);

#endif

#include "ui/prompt.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"

#include <limits.h>
#include <string.h>

enum {
    LONGEST_CHARACTER = 4,
    LEAST_TEXT_WIDTH = 8,
};

void prompt_ask(struct prompt *prompt, enum action action, const char *label, const char *hint,
                const char *proposal)
{
    *prompt =
        (struct prompt){.action = action, .label = label, .hint = hint, .offered = true, .matched = true};
    text_copy(prompt->text, sizeof prompt->text, proposal);
}

void prompt_open(struct prompt *prompt, enum action action, struct table *table)
{
    const struct table_query before = table_query(table);
    const bool filtering = action == ACTION_FILTER;
    prompt_ask(prompt, action, filtering ? "Filter: " : "Search: ", "Enter Keep  Esc Cancel",
               filtering ? before.filter : "");
    prompt->offered = false;
    prompt->table = table;
    prompt->before = before;
}

static bool continues_character(int byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Returns whether the key is one that edits. */
static bool edit(char *text, size_t size, int key)
{
    size_t length = strlen(text);
    if (key == PRESS_BACKSPACE) {
        while (length && continues_character((unsigned char)text[--length]))
            continue;
    } else if (key == PRESS_CONTROL_U) {
        length = 0;
    } else if (key >= ' ' && key <= UCHAR_MAX) {
        /* A character is begun only where the whole of it fits. */
        const size_t room = size - 1 - length;
        const bool begun = length && (unsigned char)text[length - 1] > SCHAR_MAX && continues_character(key);
        if (room >= (begun ? 1 : LONGEST_CHARACTER))
            text[length++] = (char)key;
    } else {
        return false;
    }
    text[length] = '\0';
    return true;
}

enum action prompt_press(struct prompt *prompt, int key)
{
    const enum action action = prompt->action;
    if (key == PRESS_ESCAPE && prompt->table)
        table_restore(prompt->table, &prompt->before);
    if (key == PRESS_ESCAPE || key == PRESS_ENTER) {
        prompt->action = ACTION_NONE;
        return key == PRESS_ENTER && !prompt->table ? action : ACTION_NONE;
    }
    if (prompt->offered && key >= ' ' && key <= UCHAR_MAX && key != PRESS_BACKSPACE)
        prompt->text[0] = '\0';
    prompt->offered = false;
    if (edit(prompt->text, prompt->table ? TABLE_PATTERN_SIZE : sizeof prompt->text, key) && prompt->table) {
        table_restore(prompt->table, &prompt->before);
        prompt->matched =
            (action == ACTION_FILTER ? table_filter : table_search)(prompt->table, prompt->text);
    }
    return ACTION_NONE;
}

void prompt_draw(const struct prompt *prompt, struct canvas canvas)
{
    canvas = canvas_inset(canvas);
    const char *hint = prompt->matched ? prompt->hint : "no match  Esc Cancel";
    const int start = canvas_text(canvas, 0, 0, ROLE_KEY, prompt->label);
    if (canvas.width - start - canvas_measure(canvas, hint) < LEAST_TEXT_WIDTH)
        hint = "";
    const int end = canvas.width - canvas_measure(canvas, hint);
    canvas_text(canvas, end, 0, prompt->matched ? ROLE_DIM : ROLE_WARNING, hint);

    /* The end of a long text stays in sight. */
    const struct canvas line = canvas_part(canvas, (struct rect){start, 0, end - start - 1, 1});
    const int x = MIN_OF(line.width - 1 - canvas_measure(line, prompt->text), 0);
    canvas_text(line, canvas_text(line, x, 0, prompt->offered ? ROLE_SELECTED : ROLE_TEXT, prompt->text), 0,
                ROLE_KEY, "_");
}

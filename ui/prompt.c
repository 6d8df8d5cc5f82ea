#include "ui/prompt.h"

#include "probe/base/memory.h"
#include "src/util/text.h"

#include <limits.h>
#include <string.h>

enum {
    LONGEST_CHARACTER = 4
};

void prompt_open(struct prompt *prompt, struct table *table, bool filtering)
{
    *prompt = (struct prompt){
        .table = table, .filtering = filtering, .matched = true, .before = table_query(table)};
    if (filtering)
        text_copy(prompt->text, sizeof prompt->text, prompt->before.filter);
}

static bool continues_character(int byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Returns whether the key is one that edits. */
static bool edit(char text[TABLE_PATTERN_SIZE], int key)
{
    size_t length = strlen(text);
    if (key == PRESS_BACKSPACE) {
        while (length && continues_character((unsigned char)text[--length]))
            continue;
    } else if (key == PRESS_CONTROL_U) {
        length = 0;
    } else if (key >= ' ' && key <= UCHAR_MAX) {
        /* A character is begun only where the whole of it fits. */
        const size_t room = TABLE_PATTERN_SIZE - 1 - length;
        const bool begun = length && (unsigned char)text[length - 1] > SCHAR_MAX && continues_character(key);
        if (room >= (begun ? 1 : LONGEST_CHARACTER))
            text[length++] = (char)key;
    } else {
        return false;
    }
    text[length] = '\0';
    return true;
}

void prompt_press(struct prompt *prompt, int key)
{
    if (key == PRESS_ESCAPE)
        table_restore(prompt->table, &prompt->before);
    if (key == PRESS_ESCAPE || key == PRESS_ENTER) {
        prompt->table = NULL;
    } else if (edit(prompt->text, key)) {
        table_restore(prompt->table, &prompt->before);
        prompt->matched = (prompt->filtering ? table_filter : table_search)(prompt->table, prompt->text);
    }
}

void prompt_draw(const struct prompt *prompt, struct canvas canvas)
{
    canvas = canvas_inset(canvas);
    const char *hint = prompt->matched ? "Enter Keep  Esc Cancel" : "no match  Esc Cancel";
    const int start = canvas_text(canvas, 0, 0, ROLE_KEY, prompt->filtering ? "Filter: " : "Search: ");
    const int end = canvas.width - canvas_measure(canvas, hint);
    canvas_text(canvas, end, 0, prompt->matched ? ROLE_DIM : ROLE_WARNING, hint);

    /* The end of a long text stays in sight. */
    const struct canvas line = canvas_part(canvas, (struct rect){start, 0, end - start - 1, 1});
    const int x = MIN_OF(line.width - 1 - canvas_measure(line, prompt->text), 0);
    canvas_text(line, canvas_text(line, x, 0, ROLE_TEXT, prompt->text), 0, ROLE_KEY, "_");
}

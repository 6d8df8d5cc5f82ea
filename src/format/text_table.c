#include "src/format/text_table.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLUMN_LIMIT = 64,
    WIDEST_COLUMN = 48 /* a longer cell pushes its own row aside, not every row */
};

struct text_table {
    bool is_left[COLUMN_LIMIT];
    size_t columns, count, capacity;
    char **cells; /* the headings are the first row */
};

void text_table_add(struct text_table *table, const char *text)
{
    APPEND(table->cells, table->count, table->capacity, must_strdup(text));
}

void text_table_add_column(struct text_table *table, const char *heading, bool is_left)
{
    table->is_left[table->columns++] = is_left;
    text_table_add(table, heading);
}

struct text_table *text_table_new(const char *const *headings)
{
    struct text_table *table = must_calloc(1, sizeof *table);
    for (; headings && *headings; headings++)
        text_table_add_column(table, *headings + (**headings == '<'), **headings == '<');
    return table;
}

/* 0 if the column has only dashes and blanks. */
static int column_width(const struct text_table *table, size_t column, bool ascii)
{
    int width = 0;
    bool telling = false;
    for (size_t i = column; i < table->count; i += table->columns) {
        width = MAX_OF(width, text_width(table->cells[i], ascii));
        telling |= i != column && table->cells[i][0] && strcmp(table->cells[i], "-") != 0;
    }
    return telling ? MIN_OF(width, WIDEST_COLUMN) : 0;
}

static void print_row(const struct text_table *table, char *const *cells, const int *widths, FILE *to,
                      bool ascii)
{
    int owed = 0; /* spaces are written only before text, so that no line ends in them */
    for (size_t column = 0; column < table->columns; column++) {
        if (!widths[column])
            continue;
        const int slack = MAX_OF(widths[column] - text_width(cells[column], ascii), 0);
        const bool left = table->is_left[column];
        owed += 2 + (left ? 0 : slack);
        if (cells[column][0]) {
            fprintf(to, "%*s", owed, "");
            text_print(to, cells[column], ascii);
            owed = 0;
        }
        owed += left ? slack : 0;
    }
    fputc('\n', to);
}

void text_table_finish(struct text_table *table, const char *title, FILE *to, bool ascii)
{
    const bool is_shown = !title || table->count > table->columns;
    int widths[COLUMN_LIMIT];
    if (title && is_shown)
        fprintf(to, "\n%s\n", title);
    for (size_t column = 0; column < table->columns; column++)
        widths[column] = column_width(table, column, ascii);
    for (size_t first = 0; is_shown && first + table->columns <= table->count; first += table->columns)
        print_row(table, table->cells + first, widths, to, ascii);
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i]);
    free(table->cells);
    free(table);
}

void text_print_wrapped(FILE *to, const char *text, int column, int indent, bool ascii)
{
    char *words = must_strdup(text), *rest;
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (column + 1 + text_width(word, ascii) > WRAP_COLUMN)
            column = fprintf(to, "\n%*s", indent - 1, "") - 1;
        column += fprintf(to, " ");
        column += text_print(to, word, ascii);
    }
    fputc('\n', to);
    free(words);
}

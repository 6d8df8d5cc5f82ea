/* Columns of text that line up. */
#ifndef ITMTOP_SRC_FORMAT_TEXT_TABLE_H
#define ITMTOP_SRC_FORMAT_TEXT_TABLE_H

#include <stdbool.h>
#include <stdio.h>

struct text_table;

/* `headings` ends with NULL, or is NULL. A heading that begins with "<" makes its column align left. */
struct text_table *text_table_new(const char *const *headings);
/* Call before the first cell is filled. */
void text_table_add_column(struct text_table *table, const char *heading, bool is_left);
/* Fills the next cell, row by row. The text is raw, and is copied. */
void text_table_add(struct text_table *table, const char *text);
/* Prints and frees it. A column that holds only dashes and blanks is left out. A title comes after an empty
 * line, and may be NULL. A table that has a title and no rows prints nothing. */
void text_table_finish(struct text_table *table, const char *title, FILE *to, bool ascii);

#define WRAP_COLUMN 100

/* Ends a line, of which `column` columns are taken, with raw words. Further lines start at `indent`. */
void text_print_wrapped(FILE *to, const char *text, int column, int indent, bool ascii);

#endif

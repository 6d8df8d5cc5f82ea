/* The table widget: it picks columns for the width, sorts, scrolls, and keeps the cursor on its row. */
#ifndef ITMTOP_UI_WIDGETS_TABLE_H
#define ITMTOP_UI_WIDGETS_TABLE_H

#include "src/query/metrics.h"
#include "src/query/names.h"
#include "ui/widgets/outline.h"
#include "ui/widgets/scroll.h"

enum column_kind {
    COLUMN_NUMBER,      /* to the right and never cut; the greatest first */
    COLUMN_ORDINAL,     /* likewise, but the least first */
    COLUMN_LOAD_CHANGE, /* this and the next are numbers that the table has from its comparison, if any */
    COLUMN_MEAN_CHANGE,
    COLUMN_TEXT,
    COLUMN_BAR, /* this and the next cannot be sorted by */
    COLUMN_HISTORY,
};

struct column {
    const char *title;
    enum column_kind kind;
    int rank;  /* the lowest stay when the table is narrow; see struct slot */
    int width; /* text is not cut to less than this, and nothing else is narrower */
    int most;  /* what text or a picture may grow to */
};

/* What a row has in a column. */
struct field {
    const char *text;          /* raw; it may point into `buffer` */
    const char *coloured;      /* if not NULL, `text` with its colour codes */
    struct text_colour colour; /* at the start of that */
    const char *sort_text;     /* if not NULL, text sorts by this, and then by `value` */
    const char *note;          /* after the text, which gives way to it */
    bool note_gives_way;       /* unless this is set: then it is shown only if both fit */
    bool note_if_shortened;    /* the whole text needs no note */
    bool ends_in_line;         /* in ":123", which stays whole if the text is cut */
    int skip;                  /* columns of the text that are scrolled out of sight */
    bool symbol;               /* the text is a C++ or Rust name, or may be, and is shortened as one */
    enum role role;
    bool known;   /* rows that have no value sort last */
    double value; /* to sort by; a bar's share; a history's top */
    const struct history *history;
    struct name_buffer buffer;
};

/* For a table with names whose rows are not all alike. */
struct table_tree_ops {
    /* An earlier row, or OUTLINE_ROOT. A row stays under its parent, however they are sorted or filtered. */
    size_t (*parent)(const void *data, size_t row);
    /* Whether it has children that are not among the rows. Asked only for rows in sight. */
    bool (*is_closed)(const void *data, size_t row);
    /* Whether the cursor may rest on it before the user has moved it. */
    bool (*can_start)(const void *data, size_t row);
};

struct table_model {
    const struct column *columns;
    size_t column_count;
    int sort_column; /* at first; TABLE_UNSORTED keeps the rows as they are given, for good */
    /* The same for a row from one snapshot to the next. NULL if a row's index is that. */
    uint64_t (*identify)(const void *data, size_t row);
    /* Asked only for rows in sight, and for the column to sort by. */
    void (*fill)(const void *data, size_t row, size_t column, struct field *field);
    /* If not NULL, these give the columns. Unless the table is unsorted, it starts sorted by the first
     * share. */
    const struct metric_table *metrics;
    const struct table_tree_ops *tree_ops; /* may be NULL */
};

#define TABLE_UNSORTED (-1)
#define TABLE_HEADING_HEIGHT 1
#define COLUMN_BIT(column) (UINT64_C(1) << (column))

struct table;
struct comparison;

struct table *table_open(const struct table_model *model, const void *data);
/* These two are for a table of metrics. A column of changes has the metric that changes; past the last
 * column there is NULL. */
const struct metric *table_metric(const struct table *table, size_t column);
size_t table_column(const struct table *table, const char *metric_name);
void table_close(struct table *table);
void table_retitle(struct table *table, size_t column, const char *title);
/* For rows of another kind: forgets the cursor's row and the widths of columns. */
void table_start_over(struct table *table);

/* Takes over a comparison, or NULL, and from the next update shows its changes and the rows that are gone. */
void table_compare(struct table *table, struct comparison *comparison);
struct comparison *table_comparison(const struct table *table);
size_t table_gone_count(const struct table *table);

/* Call whenever the data has changed. `hidden` has a COLUMN_BIT for each column that does not apply. */
void table_update(struct table *table, size_t rows, uint64_t hidden);
void table_draw(struct table *table, struct canvas canvas, bool focused);
/* Says in the pane's border which rows are in sight, and whether there are more columns. */
void table_draw_footer(const struct table *table, struct canvas pane);
/* Returns whether the action is one of a table's. */
bool table_act(struct table *table, enum action action);
/* Picks the row, or sorts by the heading, that was last drawn at a place on the screen. */
void table_click(struct table *table, struct point point);

/* The row under the cursor, which stays with it from now on. False if there is none, or it is gone. */
bool table_choose(struct table *table, size_t *row);
/* The same, but the cursor stays free to keep its place instead. */
bool table_peek(const struct table *table, size_t *row);
/* These put the cursor on a row; the second also puts that in the middle of the page. */
bool table_select(struct table *table, size_t row);
void table_centre(struct table *table, size_t row);

#define TABLE_PATTERN_SIZE 64

/* What a search or a filter changes. */
struct table_query {
    char search[TABLE_PATTERN_SIZE], filter[TABLE_PATTERN_SIZE];
    int cursor, top;
    bool anchored;
    uint64_t anchor;
};

/* A table that can be sorted has its names in its pinned column of text. The next four need them. */
bool table_has_names(const struct table *table);
/* These return whether a name matches. A search starts at the cursor; empty text ends either. */
bool table_search(struct table *table, const char *text);
bool table_filter(struct table *table, const char *text);
struct table_query table_query(const struct table *table);
void table_restore(struct table *table, const struct table_query *query);

void field_text(struct field *field, enum role role, const char *text);
void field_symbol(struct field *field, enum role role, const char *name);
void field_print(struct field *field, enum role role, const char *format, ...) PRINTF_LIKE(3, 4);
void field_integer(struct field *field, enum role role, int64_t value);
void field_figure(struct field *field, struct figure figure, struct formatted text);
void field_load(struct field *field, struct figure load, struct format_style style);
/* Fills in a column of a table of metrics, and returns the metric, for the view to choose another role. */
const struct metric *field_metric(struct field *field, const struct table *table, size_t row, size_t column,
                                  struct metric_source source, struct format_style style);
void field_bar(struct field *field, enum role role, double share);
void field_history(struct field *field, enum role role, const struct history *history, double top);

#endif

/* Private to table.c, table_draw.c and field.c. */
#ifndef ITMTOP_UI_WIDGETS_TABLE_STATE_H
#define ITMTOP_UI_WIDGETS_TABLE_STATE_H

#include "probe/base/memory.h"
#include "ui/widgets/table.h"

struct entry {
    size_t row;
    uint64_t identity;
    bool known;
    int direction;
    double value;
    char *text; /* only while sorting by text */
    struct branch branch;
};

struct table {
    struct table_model model;
    struct column metric_columns[SLOT_LIMIT];
    const struct metric *metrics[SLOT_LIMIT];
    const void *data;
    const char *titles[SLOT_LIMIT];
    struct entry *entries; /* in the order shown */
    size_t capacity;
    size_t *parents; /* of each row; NULL if none has one */
    struct comparison *comparison;
    size_t model_rows; /* those that are gone come after them */
    size_t rows;       /* with those that the filter hides */
    int name_column;   /* negative if there is none */
    char search[TABLE_PATTERN_SIZE], filter[TABLE_PATTERN_SIZE];
    struct scroll scroll;
    bool anchored; /* until the user moves it, the cursor stays at the top while rows change places */
    uint64_t anchor;
    bool centring;
    struct rect place; /* on the screen; this and the slots are as last drawn */
    struct slot slots[SLOT_LIMIT];
    int sort_column;
    bool reversed;
    uint64_t hidden;
    int page, pages;        /* of columns */
    int widest[SLOT_LIMIT]; /* it only grows, so that columns do not jump about */
};

/* From the model, or for a change or a row that is gone, from the comparison. */
void table_fetch(const struct table *table, size_t row, size_t column, struct field *field);

static inline bool is_change(enum column_kind kind)
{
    return kind == COLUMN_LOAD_CHANGE || kind == COLUMN_MEAN_CHANGE;
}

static inline bool is_picture(const struct column *column)
{
    return column->kind == COLUMN_BAR || column->kind == COLUMN_HISTORY;
}

static inline bool is_descending(const struct table *table)
{
    const enum column_kind kind = table->model.columns[table->sort_column].kind;
    return (kind == COLUMN_NUMBER || is_change(kind)) != table->reversed;
}

static inline int rows_in_sight(const struct table *table)
{
    return MIN_OF(table->scroll.page, table->scroll.count - table->scroll.top);
}

#endif

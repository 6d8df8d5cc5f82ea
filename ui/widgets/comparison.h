/* A table's rows against those of a baseline. */
#ifndef ITMTOP_UI_WIDGETS_COMPARISON_H
#define ITMTOP_UI_WIDGETS_COMPARISON_H

#include "ui/widgets/table.h"

/*
 * In a name, this ends a key, which tells rows apart but is not shown. A row with nothing after its key is
 * not listed once it is gone.
 */
#define BASELINE_ROW_KEY_END "\037"

/* The figures by which a row is compared. */
struct baseline_row {
    const char *name; /* it may point into the buffer */
    uint32_t number;  /* if it is not 0, rows are matched by it and not by name */
    bool ran;
    struct figure load;
    struct duration mean;
};

typedef struct baseline_row describe_row(const void *data, size_t row, struct name_buffer *buffer);

/* These copy what they need from the first `rows` rows: of the baseline, and then of each present. */
struct comparison *comparison_open(describe_row *describe, const void *data, size_t rows);
void comparison_update(struct comparison *comparison, describe_row *describe, const void *data, size_t rows,
                       struct format_style style);
/* Until the next update no change is known and no row is gone, because a side is incomplete. */
void comparison_withhold(struct comparison *comparison);
/* NULL is allowed. */
void comparison_close(struct comparison *comparison);

/* The change of a present row. Rows of one name count together, in the first of them. */
void comparison_fill(const struct comparison *comparison, size_t row, enum column_kind kind,
                     struct field *field);

/* The baseline's rows that the present lacks. COLUMN_TEXT gives the name. */
size_t comparison_gone_count(const struct comparison *comparison);
uint64_t comparison_identify_gone(const struct comparison *comparison, size_t gone);
void comparison_fill_gone(const struct comparison *comparison, size_t gone, enum column_kind kind,
                          struct field *field);

#endif

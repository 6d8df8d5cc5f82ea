#include "ui/views/baseline.h"

/* A second view of the same subject says what the rows were, so a view opened later has them too. */
static struct comparison *recall(const struct view *view, describe_row *describe)
{
    struct view *twin = view_open(view->type, view->subject);
    view_refresh(twin, view->scene->baseline);
    struct comparison *comparison = comparison_open(describe, twin, twin->compared.rows);
    view_close(twin);
    return comparison;
}

void baseline_compare(struct view *view, describe_row *describe, size_t rows)
{
    const struct scene *baseline = view->scene->baseline;
    const uint64_t serial = baseline ? baseline->serial : 0;
    if (view->compared.serial != serial)
        table_compare(view->table, baseline ? recall(view, describe) : NULL);
    view->compared.serial = serial;
    view->compared.rows = rows;
    if (baseline)
        comparison_update(table_comparison(view->table), describe, view, rows, view->scene->style);
}

#include "ui/views/baseline.h"

/* Gets the baseline's rows from a second view of the same subject, so that a view opened later has them. */
static struct comparison *open_comparison(struct view *view, struct view_subject then, describe_row *describe)
{
    struct view *twin = view_open(view->type, then);
    view_refresh(twin, view->scene->baseline);
    struct comparison *comparison = comparison_open(describe, twin, twin->compared.rows);
    view->compared.pending_then = twin->compared.pending;
    view_close(twin);
    return comparison;
}

void baseline_compare_with(struct view *view, struct view_subject then, describe_row *describe, size_t rows)
{
    const struct scene *baseline = view->scene->baseline;
    const uint64_t serial = baseline ? baseline->serial : 0;
    if (view->compared.serial != serial || (baseline && view->compared.pending_then.value > 0))
        table_compare(view->table, baseline ? open_comparison(view, then, describe) : NULL);
    view->compared.serial = serial;
    view->compared.rows = rows;
    if (!baseline)
        return;
    comparison_update(table_comparison(view->table), describe, view, rows, view->scene->style);
    if (is_noticeable(view->compared.pending) || is_noticeable(view->compared.pending_then))
        comparison_withhold(table_comparison(view->table));
}

void baseline_compare(struct view *view, describe_row *describe, size_t rows)
{
    baseline_compare_with(view, view->subject, describe, rows);
}

void baseline_forget(struct view *view)
{
    table_compare(view->table, NULL);
    view->compared.serial = 0;
}

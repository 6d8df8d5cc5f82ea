/* Gives a view's table its changes against the scene's baseline. */
#ifndef ITMTOP_UI_VIEWS_BASELINE_H
#define ITMTOP_UI_VIEWS_BASELINE_H

#include "ui/views/view.h"
#include "ui/widgets/comparison.h"

/* Call in `refresh`, before table_update(). The first `rows` rows are compared; `describe` gets the view. */
void baseline_compare(struct view *view, describe_row *describe, size_t rows);
/* The same, against the rows that the baseline has for another subject. */
void baseline_compare_with(struct view *view, struct view_subject then, describe_row *describe, size_t rows);
/* Call when the subject has changed. */
void baseline_forget(struct view *view);

#endif

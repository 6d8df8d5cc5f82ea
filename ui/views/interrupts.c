/* A row for each interrupt, and one for time in an unknown context. */
#include "probe/base/memory.h"
#include "src/query/culprits.h"
#include "ui/base/short_name.h"
#include "ui/views/baseline.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"
#include "ui/widgets/chart.h"

#include <stdio.h>

#define OUTLIER_FACTOR 3
#define OUTLIER_NAME_WIDTH 24

struct interrupts {
    struct view view;
    size_t rows;
    double history_top;
};

static uint64_t identify(const void *data, size_t row)
{
    const struct figures *figures = ((const struct view *)data)->scene->figures;
    return row < figures->interrupt_count ? figures->interrupts[row].number : CONTEXT_UNKNOWN;
}

/* Whether the interrupt's worst run since the start is far longer than its p99, which must be known. */
static bool has_outlier(const struct scene *scene, uint16_t number)
{
    const struct interrupt_figures *ever = figures_interrupt(&scene->snapshot->total, number);
    return ever && ever->self.p99.certainty && ever->self.p99.certainty != FIGURE_AT_LEAST &&
           ever->worst.cycles > OUTLIER_FACTOR * ever->self.p99.cycles;
}

static bool is_notably_late(const struct scene *scene, uint16_t number)
{
    const struct interrupt_figures *ever = figures_interrupt(&scene->snapshot->total, number);
    return ever && interrupt_is_notably_late(ever);
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct interrupts *self = data;
    const struct scene *scene = self->view.scene;
    const struct metric *metric = view_fill_metric(&self->view, row, column, field);
    const struct interrupt_figures *interrupt =
        row < scene->figures->interrupt_count ? &scene->figures->interrupts[row] : NULL;
    field->symbol = interrupt && metric->unit == METRIC_TEXT;
    if (metric->unit == METRIC_SHARE && field->known)
        field->role = theme_heat(field->value);
    else if (!interrupt)
        field->role = metric->unit == METRIC_TEXT ? ROLE_WARNING : ROLE_DIM;
    else if (metric->unit == METRIC_HISTORY)
        field_history(field, ROLE_INTERRUPT, &interrupt->history, self->history_top);
    else if (metric_is(metric, "irq") || (field->symbol && !interrupt->entries))
        field->role = ROLE_DIM;
    else if ((metric_is(metric, "worst") && has_outlier(scene, interrupt->number)) ||
             (metric_is(metric, "worst_late") && is_notably_late(scene, interrupt->number)))
        field->role = ROLE_HOT;
}

static struct baseline_row describe(const void *data, size_t row, struct name_buffer *buffer)
{
    const struct scene *scene = ((const struct view *)data)->scene;
    const struct interrupt_figures *interrupt = &scene->figures->interrupts[row];
    return (struct baseline_row){name_interrupt_row(scene->names, interrupt, buffer), interrupt->number,
                                 interrupt->entries || interrupt->load.value > 0, interrupt->load,
                                 interrupt->self.mean};
}

static const struct table_model model = {.identify = identify, .fill = fill, .metrics = &interrupt_metrics};

static const char *why_incomplete(const struct scene *scene)
{
    if (scene->figures->monitored) {
        const struct diagnostic *left = figures_diagnostic(&scene->snapshot->total, "monitor-leaves");
        return left && left->severity == SEVERITY_NOTE ? left->message : notice_of(scene, "no-clock");
    }
    const char *notice = notice_of(scene, "polling");
    /* The header has the first warning already, with its cause. */
    const struct figures *total = &scene->snapshot->total;
    if (notice && total->diagnostics[0].severity == SEVERITY_WARNING &&
        strcmp(total->diagnostics[0].code, "polling") == 0)
        return "Loads are estimates from polling, and interrupts are neither counted nor timed.";
    notice = notice ? notice : notice_of(scene, "no-timestamps");
    return notice ? notice : notice_of(scene, "no-clock");
}

/* A column of lateness is there once some interrupt has that figure. */
static uint64_t hidden_lateness(const struct view *view)
{
    const struct figures *total = &view->scene->snapshot->total;
    bool has_worst = false, has_middle = false;
    for (size_t i = 0; i < total->interrupt_count; i++) {
        has_worst |= total->interrupts[i].late.max.certainty != FIGURE_UNKNOWN;
        has_middle |= total->interrupts[i].late.p50.certainty != FIGURE_UNKNOWN;
    }
    const struct table *table = view->table;
    return (has_worst
                ? 0
                : COLUMN_BIT(table_column(table, "worst_late")) | COLUMN_BIT(table_column(table, "missed"))) |
           (has_middle
                ? 0
                : COLUMN_BIT(table_column(table, "late.p50")) | COLUMN_BIT(table_column(table, "late.p99")));
}

static uint64_t hidden_columns(const struct view *view)
{
    const struct scene *scene = view->scene;
    uint64_t hidden = COLUMN_BIT(table_column(view->table, "priority"));
    for (size_t i = 0; i < scene->figures->interrupt_count; i++)
        if (scene->figures->interrupts[i].has_priority)
            hidden = 0;
    if (scene->snapshot->total.monitored == MONITORED_WHOLLY)
        hidden |= COLUMN_BIT(table_column(view->table, "depth"));
    for (size_t column = 0; !scene->snapshot->total.timed && table_metric(view->table, column); column++)
        if (table_metric(view->table, column)->unit == METRIC_DURATION)
            hidden |= COLUMN_BIT(column);
    return hidden | hidden_lateness(view) |
           (scene->since_start ? COLUMN_BIT(table_column(view->table, "max")) : 0);
}

static void refresh(struct view *view)
{
    struct interrupts *self = (struct interrupts *)view;
    const struct scene *scene = view->scene;
    const struct figures *figures = scene->figures;
    self->history_top = SPARKLINE_LEAST_TOP;
    for (size_t i = 0; i < figures->interrupt_count; i++)
        self->history_top = sparkline_top(&figures->interrupts[i].history, self->history_top);
    self->rows =
        figures->interrupt_count + (figures->interrupt_count && is_noticeable(figures->unknown_load));

    /* Since the start the two are one, which keeps WORST's rank and order under the plainer name. */
    table_retitle(view->table, table_column(view->table, "worst"), scene->since_start ? "MAX" : "WORST");
    baseline_compare(view, describe, figures->interrupt_count);
    table_update(view->table, self->rows, hidden_columns(view));

    /* Once there was loss the unknown row comes and goes, and the panes should not move with it. */
    const int rows =
        (int)MAX_OF(self->rows, figures->interrupt_count + (scene->snapshot->total.losses.events > 0));
    view->wanted_height = BORDER_HEIGHT + TABLE_HEADING_HEIGHT + rows +
                          (!self->rows || why_incomplete(scene) ? NOTICE_HEIGHT : 0);
}

/* Of the interrupts that have outliers, the one with the longest run; or NULL. */
static const struct interrupt_figures *find_worst_outlier(const struct scene *scene)
{
    const struct figures *total = &scene->snapshot->total;
    const struct interrupt_figures *outlier = NULL;
    for (const struct interrupt_figures *row = total->interrupts;
         row < total->interrupts + total->interrupt_count; row++)
        if ((!outlier || row->worst.cycles > outlier->worst.cycles) && has_outlier(scene, row->number))
            outlier = row;
    return outlier;
}

/* Of the interrupts that are notably late, the one that is most so; or NULL. */
static const struct interrupt_figures *find_latest(const struct scene *scene)
{
    const struct figures *total = &scene->snapshot->total;
    const struct interrupt_figures *latest = NULL;
    for (const struct interrupt_figures *row = total->interrupts;
         row < total->interrupts + total->interrupt_count; row++)
        if ((!latest || row->late.max.cycles > latest->late.max.cycles) && interrupt_is_notably_late(row))
            latest = row;
    return latest;
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct interrupts *self = (struct interrupts *)view;
    const struct scene *scene = view->scene;
    const char *note = !self->rows || !scene->snapshot->total.timed ? NULL
                       : scene->since_start                         ? "self time"
                                                                    : "self time; WORST is since the start";
    const struct interrupt_figures *outlier = find_worst_outlier(scene), *late = find_latest(scene);
    struct name_buffer buffer, shortened;
    char hint[256];
    if (outlier || late) {
        snprintf(hint, sizeof hint, "%.128s %s",
                 short_name(name_interrupt_row(scene->names, outlier ? outlier : late, &buffer),
                            OUTLIER_NAME_WIDTH, scene->style.ascii, &shortened),
                 outlier ? "has rare slow runs: i on it shows them" : "is held back: i on it shows by whom");
        note = hint;
    }
    const struct canvas inside =
        border_draw(canvas, (struct border){view_key(view->type), view->type->name, note, focused});
    if (!self->rows) {
        notice_draw(inside, notice_why_empty(scene, scene->snapshot->total.interrupt_count > 0,
                                             "no-exceptions", "No interrupt has run yet."));
        return;
    }
    table_draw(view->table,
               notice_draw_below(inside, TABLE_HEADING_HEIGHT + (int)self->rows, why_incomplete(scene)),
               focused);
    table_draw_footer(view->table, canvas);
}

const struct view_type interrupts_view = {
    .name = "Interrupts",
    .size = sizeof(struct interrupts),
    .actions = {TABLE_ACTIONS, ACTION_DETAIL},
    .model = &model,
    .refresh = refresh,
    .draw = draw,
    .act = view_act_on_contexts,
    .shows_detail = true,
};

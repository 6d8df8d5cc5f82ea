/* A row for each task, and one for thread mode outside them all. */
#include "probe/base/memory.h"
#include "src/query/task_words.h"
#include "ui/views/baseline.h"
#include "ui/views/memory_rows.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"
#include "ui/widgets/chart.h"

#include <stdio.h>

#define WIDE_WIDTH 70

struct tasks {
    struct view view;
    size_t rows;
    double history_top;
};

static uint64_t identify(const void *data, size_t row)
{
    const struct figures *figures = ((const struct view *)data)->scene->figures;
    return row < figures->task_count ? figures->tasks[row].context : CONTEXT_THREAD;
}

static enum role role_of_state(const struct task_condition *condition)
{
    static const enum role roles[TASK_STATE_COUNT] = {[TASK_UNKNOWN] = ROLE_DIM,
                                                      [TASK_RUNNING] = ROLE_COOL,
                                                      [TASK_READY] = ROLE_FOCUS,
                                                      [TASK_SUSPENDED] = ROLE_DIM,
                                                      [TASK_ENDED] = ROLE_DIM};
    return condition->is_deadlocked || condition->is_starved ? ROLE_HOT : roles[condition->status.state];
}

/* A load has no heat here: an idle task with a high load is good news. */
static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct tasks *self = data;
    const struct figures *figures = self->view.scene->figures;
    const struct metric *metric = view_fill_metric(&self->view, row, column, field);
    if (row >= figures->task_count)
        return;
    if (metric->unit == METRIC_HISTORY)
        field_history(field, ROLE_TASK, &figures->tasks[row].history, self->history_top);
    else if (metric->get == task_metric_state)
        field->role = role_of_state(&figures->tasks[row].condition);
    else if (metric->get == task_metric_stack && field->known)
        field->role = memory_heat(field->value);
    else if (metric->unit == METRIC_INTEGER && field->known && metric->get)
        field->role = ROLE_TEXT;
}

static uint64_t columns_named(const struct view *view, const char *names)
{
    uint64_t columns = 0;
    for (const struct metric *metric; (metric = metric_next(&task_metrics, &names));)
        columns |= COLUMN_BIT(table_column(view->table, metric->name));
    return columns;
}

/* The columns for which no task has anything. */
static uint64_t find_hidden(const struct view *view)
{
    const struct figures *figures = view->scene->figures;
    bool has_priority = false, has_state = false, has_stack = false, has_share = false;
    for (const struct task_figures *task = figures->tasks; task < figures->tasks + figures->task_count;
         task++) {
        const struct task_status *status = &task->condition.status;
        has_priority |= task->has_priority;
        has_state |= task->condition.is_read;
        has_stack |= status->stack_size || status->flags & STATUS_HAS_STACK_USED;
        has_share |= stack_share(status).certainty;
    }
    return columns_named(view, !has_priority ? "priority priorities"
                               : has_state   ? "priority"
                                             : "priorities") |
           columns_named(view, has_state ? "" : "state wait last_ran") |
           columns_named(view, has_stack ? "" : "stack_bytes") |
           columns_named(view, has_share ? "" : "stack stack_bar");
}

static struct baseline_row describe(const void *data, size_t row, struct name_buffer *buffer)
{
    const struct scene *scene = ((const struct view *)data)->scene;
    const struct task_figures *task = &scene->figures->tasks[row];
    return (struct baseline_row){.name = name_task(scene->firmware, task, buffer),
                                 .ran = task->switches.value > 0 || task->load.value > 0,
                                 .load = task->load};
}

static const struct table_model model = {.identify = identify, .fill = fill, .metrics = &task_metrics};

static void refresh(struct view *view)
{
    struct tasks *self = (struct tasks *)view;
    const struct figures *figures = view->scene->figures;
    self->history_top = SPARKLINE_LEAST_TOP;
    for (size_t i = 0; i < figures->task_count; i++)
        self->history_top = sparkline_top(&figures->tasks[i].history, self->history_top);
    self->rows = figures->task_count + is_noticeable(figures->taskless_load);
    baseline_compare(view, describe, figures->task_count);
    table_update(view->table, self->rows,
                 figures->task_count ? find_hidden(view) : ~columns_named(view, "name load"));
    view->wanted_height = BORDER_HEIGHT + TABLE_HEADING_HEIGHT +
                          (int)(self->rows + table_gone_count(view->table)) +
                          (figures->task_count ? 0 : 2 * NOTICE_HEIGHT);
}

/* A kernel switches tasks in PendSV, but not in every run, so these are never called switches. */
static int draw_pendsv(struct canvas inside, int y, const struct scene *scene)
{
    const struct interrupt_figures *pendsv = figures_interrupt(scene->figures, EXCEPTION_PENDSV);
    if (!pendsv)
        return y;
    const struct canvas canvas = canvas_inset(inside);
    int x = canvas_text(canvas, 0, y, ROLE_TEXT, "PendSV runs  ");
    x = canvas_text(canvas, x, y, ROLE_STRONG, format_count(pendsv->count, scene->style).text);
    if (pendsv->rate.certainty != FIGURE_UNKNOWN)
        canvas_print(canvas, x, y, ROLE_TEXT, " (%s)", format_rate(pendsv->rate, scene->style).text);
    return y + 1;
}

static void draw_without_tasks(const struct tasks *self, struct canvas inside, bool focused)
{
    const struct scene *scene = self->view.scene;
    int y = self->rows ? TABLE_HEADING_HEIGHT + 1 : 0;
    if (self->rows)
        table_draw(self->view.table, canvas_part(inside, (struct rect){0, 0, inside.width, y}), focused);
    y = draw_pendsv(inside, y, scene);
    notice_draw(
        canvas_below(inside, y + (y > 0 && inside.height > 8)),
        notice_why_empty(scene, scene->snapshot->total.task_count > 0, "no-tasks", "No task has run yet."));
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct scene *scene = view->scene;
    const struct figures *figures = scene->figures;
    char note[64] = "";
    if (figures->task_count && figures->switch_rate.certainty != FIGURE_UNKNOWN)
        snprintf(note, sizeof note, "%s switches/s", format_count(figures->switch_rate, scene->style).text);
    else if (figures->switches.certainty != FIGURE_UNKNOWN)
        snprintf(note, sizeof note, "%s switches", format_count(figures->switches, scene->style).text);

    struct canvas inside =
        border_draw(canvas, (struct border){view_key(view->type), view->type->name, note, focused});
    /* In a pane of the overview, the tasks come first. */
    const int spare = inside.height - (view->wanted_height - BORDER_HEIGHT) - 1;
    const int below =
        MIN_OF(memory_rows_height(scene), MAX_OF(spare, inside.width >= WIDE_WIDTH ? inside.height / 3 : 0));
    if (below > 1) {
        memory_rows_draw(canvas_inset(canvas_below(inside, inside.height - below)), scene);
        inside = canvas_part(inside, (struct rect){0, 0, inside.width, inside.height - below - 1});
    }
    if (figures->task_count)
        table_draw(view->table, inside, focused);
    else
        draw_without_tasks((struct tasks *)view, inside, focused);
    table_draw_footer(view->table, canvas);
}

static struct view_result act(struct view *view, enum action action)
{
    struct view_result result =
        view_act_on_contexts(view, action == ACTION_WAKES || action == ACTION_FLAME ? ACTION_DETAIL : action);
    if (result.handled && action == ACTION_FLAME) {
        result.open = &flame_view;
        result.subject.of_waits = true;
    }
    result.toggles_wakes = result.handled && action == ACTION_WAKES;
    return result;
}

const struct view_type tasks_view = {
    .name = "Tasks",
    .size = sizeof(struct tasks),
    .actions = {TABLE_ACTIONS, ACTION_DETAIL, ACTION_WAKES, ACTION_FLAME},
    .model = &model,
    .refresh = refresh,
    .draw = draw,
    .act = act,
    .shows_detail = true,
};

/* A row for each task, and one for thread mode outside them all. */
#include "probe/base/memory.h"
#include "ui/views/baseline.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/frame.h"
#include "ui/widgets/sparkline.h"

#include <stdio.h>

#define NARROW_WIDTH 44

struct tasks {
    struct view view;
    size_t rows;
    double history_top;
};

enum {
    NAME,
    PRIORITY,
    LOAD,
    LOAD_CHANGE,
    SWITCH_RATE,
    SWITCHES,
    MEAN,
    LONGEST,
    AWAY,
    HISTORY
};

static const struct column columns[] = {
    [NAME] = {"NAME", COLUMN_TEXT, SLOT_PINNED, 16, 48},
    [PRIORITY] = {"PRIO", COLUMN_NUMBER, 8, 4, 0},
    [LOAD] = {"CPU", COLUMN_NUMBER, 2, 5, 0},
    [LOAD_CHANGE] = {"CHANGE", COLUMN_LOAD_CHANGE, 2, 6, 0},
    [SWITCH_RATE] = {"SWITCHES", COLUMN_NUMBER, 3, 5, 0},
    [SWITCHES] = {"COUNT", COLUMN_NUMBER, 7, 5, 0},
    [MEAN] = {"MEAN SLICE", COLUMN_NUMBER, 6, 7, 0},
    [LONGEST] = {"LONGEST", COLUMN_NUMBER, 4, 7, 0},
    [AWAY] = {"LONGEST AWAY", COLUMN_NUMBER, 9, 7, 0},
    [HISTORY] = {"HISTORY", COLUMN_HISTORY, 5, 8, HISTORY_LENGTH},
};

static uint64_t identify(const void *data, size_t row)
{
    const struct figures *figures = ((const struct view *)data)->scene->figures;
    return row < figures->task_count ? figures->tasks[row].context : CONTEXT_THREAD;
}

static void fill_task(const struct tasks *self, const struct task_figures *task, size_t column,
                      struct field *field)
{
    const struct format_style style = self->view.scene->style;
    switch (column) {
    case LOAD:
        /* No heat: an idle task with a high load is good news. */
        field_figure(field, task->load, format_percent(task->load, style));
        break;
    case PRIORITY: {
        const struct figure priority = {task->priority, task->has_priority ? FIGURE_EXACT : FIGURE_UNKNOWN,
                                        0};
        field_figure(field, priority, format_whole(priority, style));
        break;
    }
    case AWAY:
        field_duration(field, task->away, style);
        break;
    case SWITCH_RATE:
        field_figure(field, task->switch_rate, format_rate(task->switch_rate, style));
        break;
    case SWITCHES:
        field_figure(field, task->switches, format_whole(task->switches, style));
        break;
    case HISTORY:
        field_history(field, ROLE_TASK, &task->history, self->history_top);
        break;
    default:
        field_duration(field, column == MEAN ? task->slice.mean : task->slice.max, style);
    }
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct tasks *self = data;
    const struct scene *scene = self->view.scene;
    if (column == NAME)
        field_text(
            field, ROLE_TEXT,
            name_context(scene->firmware, scene->figures, (uint16_t)identify(data, row), &field->buffer));
    else if (row < scene->figures->task_count)
        fill_task(self, &scene->figures->tasks[row], column, field);
    else if (column == LOAD)
        field_figure(field, scene->figures->taskless_load,
                     format_percent(scene->figures->taskless_load, scene->style));
}

static struct baseline_row describe(const void *data, size_t row, struct name_buffer *buffer)
{
    const struct scene *scene = ((const struct view *)data)->scene;
    const struct task_figures *task = &scene->figures->tasks[row];
    return (struct baseline_row){.name = name_task(scene->firmware, task, buffer),
                                 .ran = task->switches.value > 0 || task->load.value > 0,
                                 .load = task->load};
}

static const struct table_model model = {columns, COUNT_OF(columns), LOAD, identify, fill};

static void refresh(struct view *view)
{
    struct tasks *self = (struct tasks *)view;
    const struct figures *figures = view->scene->figures;
    self->history_top = SPARKLINE_LEAST_TOP;
    uint32_t hidden = COLUMN_BIT(PRIORITY);
    for (size_t i = 0; i < figures->task_count; i++) {
        self->history_top = sparkline_top(&figures->tasks[i].history, self->history_top);
        hidden = figures->tasks[i].has_priority ? 0 : hidden;
    }
    self->rows = figures->task_count + is_noticeable(figures->taskless_load);
    baseline_compare(view, describe, figures->task_count);
    table_update(view->table, self->rows,
                 figures->task_count ? hidden : ~(COLUMN_BIT(NAME) | COLUMN_BIT(LOAD)));
    view->wanted_height = FRAME_HEIGHT + TABLE_HEADING_HEIGHT +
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

    const struct canvas inside =
        frame_draw(canvas, (struct border){view_key(view->type), view->type->name, note, focused});
    if (!figures->task_count) {
        draw_without_tasks((struct tasks *)view, inside, focused);
        table_draw_footer(view->table, canvas);
        return;
    }
    /* The frame's note says what it is the rate of. */
    table_retitle(view->table, SWITCH_RATE,
                  canvas.width < NARROW_WIDTH ? "RATE" : columns[SWITCH_RATE].title);
    table_draw(view->table, inside, focused);
    table_draw_footer(view->table, canvas);
}

const struct view_type tasks_view = {
    .name = "Tasks",
    .size = sizeof(struct tasks),
    .actions = {TABLE_ACTIONS, ACTION_DETAIL},
    .model = &model,
    .refresh = refresh,
    .draw = draw,
    .act = view_act_on_contexts,
};

/* A row for each interrupt, and one for time in an unknown context. */
#include "probe/base/memory.h"
#include "ui/base/short_name.h"
#include "ui/views/baseline.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/frame.h"
#include "ui/widgets/sparkline.h"

#include <stdio.h>

#define OUTLIER_FACTOR 3
#define OUTLIER_NAME_WIDTH 24

struct interrupts {
    struct view view;
    size_t rows;
    double history_top;
};

enum {
    IRQ,
    NAME,
    PRIORITY,
    LOAD,
    LOAD_CHANGE,
    COUNT,
    RATE,
    MEAN,
    MEAN_CHANGE,
    MIN,
    P50,
    P99,
    MAX,
    WORST,
    WALL_MEAN,
    WALL_MIN,
    WALL_P50,
    WALL_P99,
    WALL_MAX,
    PERIOD,
    JITTER,
    DEPTH,
    HISTORY
};

/* Times are self times unless they say WALL. */
static const struct column columns[] = {
    [IRQ] = {"IRQ", COLUMN_ORDINAL, 6, 3, 0},
    [NAME] = {"NAME", COLUMN_TEXT, SLOT_PINNED, 24, 48},
    [PRIORITY] = {"PRIO", COLUMN_ORDINAL, 10, 4, 0},
    [LOAD] = {"CPU", COLUMN_NUMBER, 2, 6, 0},
    [LOAD_CHANGE] = {"CHANGE", COLUMN_LOAD_CHANGE, 2, 6, 0},
    [COUNT] = {"COUNT", COLUMN_NUMBER, 12, 5, 0},
    [RATE] = {"RATE", COLUMN_NUMBER, 4, 6, 0},
    [MEAN] = {"MEAN", COLUMN_NUMBER, 5, 7, 0},
    [MEAN_CHANGE] = {"MEAN CHANGE", COLUMN_MEAN_CHANGE, 3, 7, 0},
    [MIN] = {"MIN", COLUMN_NUMBER, 14, 7, 0},
    [P50] = {"P50", COLUMN_NUMBER, 17, 7, 0},
    [P99] = {"P99", COLUMN_NUMBER, 7, 7, 0},
    [MAX] = {"MAX", COLUMN_NUMBER, 9, 7, 0},
    [WORST] = {"WORST", COLUMN_NUMBER, 3, 7, 0},
    [WALL_MEAN] = {"WALL MEAN", COLUMN_NUMBER, 18, 7, 0},
    [WALL_MIN] = {"WALL MIN", COLUMN_NUMBER, 20, 7, 0},
    [WALL_P50] = {"WALL P50", COLUMN_NUMBER, 21, 7, 0},
    [WALL_P99] = {"WALL P99", COLUMN_NUMBER, 19, 7, 0},
    [WALL_MAX] = {"WALL MAX", COLUMN_NUMBER, 15, 7, 0},
    [PERIOD] = {"PERIOD", COLUMN_NUMBER, 13, 7, 0},
    [JITTER] = {"JITTER", COLUMN_NUMBER, 11, 7, 0},
    [DEPTH] = {"DEPTH", COLUMN_NUMBER, 16, 5, 0},
    [HISTORY] = {"HISTORY", COLUMN_HISTORY, 8, 8, HISTORY_LENGTH},
};

static struct duration duration_in(const struct interrupt_figures *interrupt, size_t column)
{
    const struct duration durations[COUNT_OF(columns)] = {
        [MEAN] = interrupt->self.mean,      [MIN] = interrupt->self.min,
        [P50] = interrupt->self.p50,        [P99] = interrupt->self.p99,
        [MAX] = interrupt->self.max,        [WORST] = interrupt->worst,
        [WALL_MEAN] = interrupt->wall.mean, [WALL_MIN] = interrupt->wall.min,
        [WALL_P50] = interrupt->wall.p50,   [WALL_P99] = interrupt->wall.p99,
        [WALL_MAX] = interrupt->wall.max,   [PERIOD] = interrupt->period.mean,
        [JITTER] = interrupt->jitter,
    };
    return durations[column];
}

static uint64_t identify(const void *data, size_t row)
{
    const struct figures *figures = ((const struct view *)data)->scene->figures;
    return row < figures->interrupt_count ? figures->interrupts[row].number : CONTEXT_UNKNOWN;
}

/* Its worst run since the start stands far above nearly all the others. */
static bool has_outlier(const struct scene *scene, uint16_t number)
{
    const struct interrupt_figures *ever = figures_interrupt(&scene->snapshot->total, number);
    return ever && ever->self.count && ever->worst.cycles > OUTLIER_FACTOR * ever->self.p99.cycles;
}

static void fill_interrupt(const struct interrupts *self, const struct interrupt_figures *interrupt,
                           size_t column, struct field *field)
{
    const struct scene *scene = self->view.scene;
    switch (column) {
    case IRQ:
        field_integer(field, ROLE_DIM, interrupt->number - EXCEPTION_FIRST_IRQ);
        if (interrupt->number < EXCEPTION_FIRST_IRQ)
            field->text = "";
        break;
    case NAME:
        field_symbol(field, interrupt->entries ? ROLE_TEXT : ROLE_DIM,
                     name_interrupt_row(scene->names, interrupt, &field->buffer));
        break;
    case PRIORITY:
        if (interrupt->has_priority)
            field_integer(field, ROLE_TEXT, interrupt->priority);
        break;
    case LOAD:
        field_load(field, interrupt->load, scene->style);
        break;
    case COUNT:
        field_figure(field, interrupt->count, format_whole(interrupt->count, scene->style));
        break;
    case RATE:
        field_figure(field, interrupt->rate, format_rate(interrupt->rate, scene->style));
        break;
    case DEPTH: {
        const struct figure depth = {interrupt->depth, interrupt->depth ? FIGURE_EXACT : FIGURE_UNKNOWN, 0};
        field_figure(field, depth, format_whole(depth, scene->style));
        break;
    }
    case HISTORY:
        field_history(field, ROLE_INTERRUPT, &interrupt->history, self->history_top);
        break;
    default:
        field_duration(field, duration_in(interrupt, column), scene->style);
        if (column == WORST && has_outlier(scene, interrupt->number))
            field->role = ROLE_HOT;
    }
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct interrupts *self = data;
    const struct scene *scene = self->view.scene;
    if (row < scene->figures->interrupt_count)
        fill_interrupt(self, &scene->figures->interrupts[row], column, field);
    else if (column == NAME)
        field_text(field, ROLE_WARNING, name_context(NULL, scene->figures, CONTEXT_UNKNOWN, &field->buffer));
    else if (column == LOAD)
        field_load(field, scene->figures->unknown_load, scene->style);
}

static struct baseline_row describe(const void *data, size_t row, struct name_buffer *buffer)
{
    const struct scene *scene = ((const struct view *)data)->scene;
    const struct interrupt_figures *interrupt = &scene->figures->interrupts[row];
    return (struct baseline_row){name_interrupt_row(scene->names, interrupt, buffer), interrupt->number,
                                 interrupt->entries || interrupt->load.value > 0, interrupt->load,
                                 interrupt->self.mean};
}

static const struct table_model model = {columns, COUNT_OF(columns), LOAD, identify, fill};

static const char *shortcoming(const struct scene *scene)
{
    const char *notice = notice_of(scene, "polling");
    /* The header has the first warning already, with its cause. */
    const struct figures *total = &scene->snapshot->total;
    if (notice && total->diagnostics[0].severity == SEVERITY_WARNING &&
        strcmp(total->diagnostics[0].code, "polling") == 0)
        return "Loads are estimates from polling, and interrupts are neither counted nor timed.";
    notice = notice ? notice : notice_of(scene, "no-timestamps");
    return notice ? notice : notice_of(scene, "no-clock");
}

static uint32_t hidden_columns(const struct scene *scene)
{
    uint32_t hidden = COLUMN_BIT(PRIORITY);
    for (size_t i = 0; i < scene->figures->interrupt_count; i++)
        if (scene->figures->interrupts[i].has_priority)
            hidden = 0;
    if (!scene->snapshot->total.timed)
        for (size_t column = MEAN; column <= JITTER; column++)
            hidden |= COLUMN_BIT(column);
    return hidden;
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
    table_retitle(view->table, WORST, scene->since_start ? "MAX" : "WORST");
    baseline_compare(view, describe, figures->interrupt_count);
    table_update(view->table, self->rows, hidden_columns(scene) | (scene->since_start ? COLUMN_BIT(MAX) : 0));

    /* Once there was loss the unknown row comes and goes, and the panes should not move with it. */
    const int rows =
        (int)MAX_OF(self->rows, figures->interrupt_count + (scene->snapshot->total.losses.events > 0));
    view->wanted_height =
        FRAME_HEIGHT + TABLE_HEADING_HEIGHT + rows + (!self->rows || shortcoming(scene) ? NOTICE_HEIGHT : 0);
}

/* The one with the longest run among those that have outliers, or NULL. */
static const struct interrupt_figures *find_suspect(const struct scene *scene)
{
    const struct figures *total = &scene->snapshot->total;
    const struct interrupt_figures *suspect = NULL;
    for (const struct interrupt_figures *row = total->interrupts;
         row < total->interrupts + total->interrupt_count; row++)
        if ((!suspect || row->worst.cycles > suspect->worst.cycles) && has_outlier(scene, row->number))
            suspect = row;
    return suspect;
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct interrupts *self = (struct interrupts *)view;
    const struct scene *scene = view->scene;
    const char *note = !self->rows || !scene->snapshot->total.timed ? NULL
                       : scene->since_start                         ? "self time"
                                                                    : "self time; WORST is since the start";
    const struct interrupt_figures *suspect = find_suspect(scene);
    struct name_buffer buffer, shortened;
    char hint[256];
    if (suspect) {
        snprintf(hint, sizeof hint, "%.128s has rare slow runs: i on it shows them",
                 short_name(name_interrupt_row(scene->names, suspect, &buffer), OUTLIER_NAME_WIDTH,
                            scene->style.ascii, &shortened));
        note = hint;
    }
    const struct canvas inside =
        frame_draw(canvas, (struct border){view_key(view->type), view->type->name, note, focused});
    if (!self->rows) {
        notice_draw(inside, notice_why_empty(scene, scene->snapshot->total.interrupt_count > 0,
                                             "no-exceptions", "No interrupt has run yet."));
        return;
    }
    table_draw(view->table,
               notice_draw_below(inside, TABLE_HEADING_HEIGHT + (int)self->rows, shortcoming(scene)),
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
};

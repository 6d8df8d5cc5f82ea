/* The functions that comparators time: their figures, and a row for each of their worst calls. */
#include "probe/base/memory.h"
#include "src/snapshot/timed_function.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_FIGURE_END = 28,
    FIGURE_WIDTH = 9,
    SUMMARY_HEIGHT = 5,
    LEAST_TABLE_HEIGHT = 4,
};

struct timed {
    struct view view;
    struct call_row {
        const struct timed_function *function;
        const struct worst_call *call;
    } rows[TIMED_ROW_LIMIT * WORST_CALL_LIMIT];
    size_t count;
};

enum {
    SELF,
    WALL,
    MOMENT,
    NAME,
    CONTEXT
};

static const struct column columns[] = {
    [SELF] = {"SELF", COLUMN_NUMBER, 1, 8, 0},       [WALL] = {"WALL", COLUMN_NUMBER, 1, 8, 0},
    [MOMENT] = {"AT", COLUMN_NUMBER, 2, 11, 0},      [NAME] = {"FUNCTION", COLUMN_TEXT, SLOT_PINNED, 15, 48},
    [CONTEXT] = {"CONTEXT", COLUMN_TEXT, 3, 12, 32},
};

static const struct call_row *row_at(const void *data, size_t row)
{
    return &((const struct timed *)data)->rows[row];
}

static uint64_t identify(const void *data, size_t row)
{
    return row_at(data, row)->call->entered;
}

static void fill(const void *data, size_t index, size_t column, struct field *field)
{
    const struct scene *scene = ((const struct view *)data)->scene;
    const struct worst_call *call = row_at(data, index)->call;
    const struct duration length = column == SELF ? call->self : call->wall;
    if (column == NAME)
        field_symbol(field, ROLE_TEXT, row_at(data, index)->function->name);
    else if (row_at(data, index)->function->is_by_etm && (column == MOMENT || column == CONTEXT))
        field_text(field, ROLE_DIM, "-");
    else if (column == MOMENT)
        field_figure(field, exactly((double)call->entered), moment_text(scene, call->entered, 0));
    else if (column != CONTEXT)
        field_figure(field, (struct figure){length.cycles, length.certainty, 0},
                     format_duration(length, scene->style));
    else
        field_symbol(field, context_is_interrupt(call->context) ? ROLE_INTERRUPT : ROLE_TASK,
                     name_context(scene->names, &scene->snapshot->total, call->context, &field->buffer));
}

static const struct table_model model = {columns, COUNT_OF(columns), TABLE_UNSORTED, identify, fill, NULL,
                                         NULL};

/* Those that are being timed come first, and among equals the latest. */
static const struct timed_function *function_by_rank(const struct figures *figures, size_t rank)
{
    const struct measurements *measured = &figures->measurements;
    for (size_t turn = 2 * measured->timed_count; turn--;) {
        const struct timed_function *function = &measured->timed[turn % measured->timed_count];
        if (function->is_on == (turn >= measured->timed_count) && !rank--)
            return function;
    }
    return NULL;
}

static void refresh(struct view *view)
{
    struct timed *self = (struct timed *)view;
    const struct timed_function *function;
    self->count = 0;
    for (size_t rank = 0; (function = function_by_rank(&view->scene->snapshot->total, rank)); rank++)
        for (size_t i = 0; i < function->worst_call_count; i++)
            self->rows[self->count++] = (struct call_row){function, &function->worst_calls[i]};
    table_update(view->table, self->count, 0);
}

static void draw_figures(struct canvas canvas, int y, enum role role, const char *const texts[5])
{
    for (int i = 0; i < 5 && FIRST_FIGURE_END + i * FIGURE_WIDTH <= canvas.width; i++)
        canvas_text(canvas, FIRST_FIGURE_END + i * FIGURE_WIDTH - canvas_measure(canvas, texts[i]), y, role,
                    texts[i]);
}

static void draw_spread(struct canvas canvas, int y, const char *label, const struct spread *spread,
                        struct format_style style)
{
    const struct formatted texts[] = {
        format_duration(spread->min, style), format_duration(spread->mean, style),
        format_duration(spread->p50, style), format_duration(spread->p99, style),
        format_duration(spread->max, style)};
    canvas_text(canvas, 0, y, ROLE_TEXT, label);
    draw_figures(canvas, y, ROLE_STRONG,
                 (const char *[]){texts[0].text, texts[1].text, texts[2].text, texts[3].text, texts[4].text});
}

static void draw_summary(struct canvas canvas, const struct scene *scene,
                         const struct timed_function *function)
{
    char text[TIMED_NAME_SIZE + 4 * sizeof(struct formatted)];
    snprintf(text, sizeof text, "%s calls, %s%s: %s", format_whole(function->count, scene->style).text,
             format_rate(function->rate, scene->style).text,
             function->is_on                            ? ""
             : function->build == scene->figures->build ? ", until it was stopped"
                                                        : ", in an earlier build",
             function->name);
    canvas_fit(canvas, 0, 0, canvas.width, ROLE_STRONG, text);
    draw_figures(canvas, 1, ROLE_HEADING, (const char *[]){"MIN", "MEAN", "P50", "P99", "MAX"});
    draw_spread(canvas, 2, "Self: no interrupts", &function->self, scene->style);
    draw_spread(canvas, 3, "Wall: with them", &function->wall, scene->style);
}

/* Returns the next row. */
static int draw_complaints(struct canvas canvas, const struct figures *total)
{
    int y = 0;
    for (size_t i = 0; i < total->diagnostic_count; i++)
        if (strncmp(total->diagnostics[i].code, "not-timed", strlen("not-timed")) == 0 ||
            strcmp(total->diagnostics[i].code, "no-instructions") == 0)
            y = canvas_paragraph(canvas, 0, y, ROLE_TEXT, total->diagnostics[i].message) + 1;
    return y;
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct scene *scene = view->scene;
    const struct canvas inside = border_draw(
        canvas, (struct border){0, view->type->name, "with the functions that they call", focused});
    const struct canvas text = canvas_inset(inside);
    const struct timed_function *function;
    int y = draw_complaints(text, &scene->snapshot->total);
    if (!y && !scene->figures->measurements.timed_count)
        notice_draw(
            inside,
            "No call has been timed yet. After T on a row of the Functions view, or with "
            "--time-function, that "
            "takes a second, since the comparators are first tried on an interrupt. They "
            "must be those of Armv8-M, as in a Cortex-M33, unless an ETM can do it, as in an STM32H7.");
    for (size_t rank = 0; (function = function_by_rank(scene->figures, rank)); rank++, y += SUMMARY_HEIGHT) {
        const struct timed_function *ever = function_by_rank(&scene->snapshot->total, rank);
        if (rank && y + SUMMARY_HEIGHT + LEAST_TABLE_HEIGHT > text.height)
            break;
        /* One that is off has nothing in the last window. */
        draw_summary(canvas_below(text, y), scene, function->is_on || !ever ? function : ever);
    }
    if (!((struct timed *)view)->count)
        return;
    canvas_text(text, 0, y, ROLE_HEADING, "WORST CALLS SINCE THE START; ENTER SHOWS WHY");
    table_draw(view->table, canvas_below(inside, y + 1), focused);
    table_draw_footer(view->table, canvas);
}

static struct view_result act(struct view *view, enum action action)
{
    size_t index;
    if (action != ACTION_OPEN && action != ACTION_TIME)
        return (struct view_result){0};
    const struct call_row *row = table_choose(view->table, &index) ? row_at(view, index) : NULL;
    const struct timed_function *function =
        row ? row->function : function_by_rank(&view->scene->snapshot->total, 0);
    if (action == ACTION_TIME && function)
        return (struct view_result){.handled = true,
                                    .timing = function->is_on ? TIMING_WISH_STOP : TIMING_WISH_START,
                                    .subject = {.build = function->build, .address = function->address}};
    if (action == ACTION_TIME || !row)
        return (struct view_result){.handled = true};
    if (function->is_by_etm)
        return (struct view_result){.handled = true,
                                    .open = &steps_view,
                                    .subject = {.context = CONTEXT_ANY, .of_slowest_call = true}};
    return (struct view_result){
        .handled = true,
        .open = &timeline_view,
        .subject = {.context = row->call->context, .range = {row->call->entered, row->call->exited}}};
}

const struct view_type timed_view = {
    .name = "Timed",
    .size = sizeof(struct timed),
    .actions = {ACTION_OPEN, ACTION_TIME, ACTION_CYCLES},
    .model = &model,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};

/* The variables of --watch, with a plot of the one under the cursor, above the counters of --counters. */
#include "probe/base/memory.h"
#include "src/format/watch_words.h"
#include "ui/views/notice.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"
#include "ui/widgets/chart.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define HOW_TO_WATCH                                                                                         \
    "No variable is watched. Press A and type a name, such as motor.speed, to sample it. Give it to "        \
    "--watch to "                                                                                            \
    "see each value that is written to it."
#define HOW_TO_COUNT                                                                                         \
    "No event counter is on. Give --counters to see the cycles that go to multi-cycle instructions, loads "  \
    "and stores, exception overhead and sleep."

enum {
    TALLEST_PLOT = 10,
    LOWEST_PLOT = 4, /* with its name and its axis */
    AXIS_WIDTH = 12,
    MEANING_WIDTH = 25,
    FIGURE_WIDTH = 9,
};

static const struct measurements *measured_in(const void *view)
{
    return &((const struct view *)view)->scene->figures->measurements;
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct metric *metric = view_fill_metric(data, row, column, field);
    if (metric_is(metric, "type"))
        field->role = ROLE_DIM;
    else if (metric_is(metric, "value"))
        field->role = ROLE_STRONG;
}

static const struct table_model model = {
    .sort_column = TABLE_UNSORTED, .fill = fill, .metrics = &variable_metrics};

static void refresh(struct view *view)
{
    const struct measurements *measured = measured_in(view);
    const uint64_t misfits = COLUMN_BIT(table_column(view->table, "misfits")),
                   samples = COLUMN_BIT(table_column(view->table, "samples"));
    uint64_t hidden = misfits | samples;
    for (size_t i = 0; i < measured->variable_count; i++)
        hidden &= ~((measured->variables[i].misfits ? misfits : 0) |
                    (measured->variables[i].samples ? samples : 0));
    table_update(view->table, measured->variable_count, hidden);
}

static void draw_label(struct canvas canvas, int y, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", value == trunc(value) && fabs(value) < 1e10 ? 10 : 5, value);
    canvas_text(canvas, AXIS_WIDTH - 1 - (int)strlen(text), y, ROLE_DIM, text);
}

/* Below the name: the values on the left, and then the time. */
static void draw_plot(const struct scene *scene, const struct variable_figures *row, struct canvas canvas)
{
    const size_t width = (size_t)MIN_OF(MAX_OF(canvas.width - AXIS_WIDTH, 0), HISTORY_LENGTH);
    const int rows = MAX_OF(canvas.height - 2, 1);
    struct history history = {0};
    for (size_t column = 0; column < width; column++) {
        const double height = variable_plot_at(row, column, width);
        /* A sparkline dims 0 as idle, which the least value is not. */
        history.load[HISTORY_LENGTH - width + column] = height < 0 ? -1 : (float)MAX_OF(height, 1e-6);
    }
    char title[WATCH_NAME_SIZE + 64];
    snprintf(title, sizeof title, "%s (%s%s)", row->name, format_value_type(row->form).text,
             row->samples ? ", sampled" : "");
    canvas_fit(canvas, 0, 0, canvas.width, ROLE_HEADING, title);
    sparkline_draw(canvas_part(canvas, (struct rect){AXIS_WIDTH, 1, (int)width, rows}), &history, 1,
                   ROLE_FOCUS);
    if (row->plot_count && rows > 1) {
        draw_label(canvas, 1, row->plot_most);
        draw_label(canvas, rows, row->plot_least);
    }
    const struct duration length = scene->figures->length;
    if (length.certainty)
        canvas_print(canvas, AXIS_WIDTH, rows + 1, ROLE_DIM, "%s ago",
                     format_duration(length, scene->style).text);
    canvas_text(canvas, AXIS_WIDTH + (int)width - 3, rows + 1, ROLE_DIM, "now");
}

/* All plots if they fit, else that of the variable under the cursor. These return the row after their
 * last. */
static int draw_plots(struct view *view, struct canvas canvas)
{
    const struct measurements *measured = measured_in(view);
    size_t first = 0;
    int count = (int)measured->variable_count;
    if (canvas.height < LOWEST_PLOT * count)
        count = canvas.height >= 2 && table_choose(view->table, &first);
    const int height = count ? MIN_OF(canvas.height / count, TALLEST_PLOT + 1) : 0;
    for (int i = 0; i < count; i++)
        draw_plot(view->scene, &measured->variables[first + (size_t)i],
                  canvas_part(canvas, (struct rect){0, i * height, canvas.width, height}));
    return count * height;
}

static int draw_variables(struct view *view, struct canvas canvas, int kept_free, bool focused)
{
    const int height = MIN_OF(TABLE_HEADING_HEIGHT + (int)measured_in(view)->variable_count,
                              MAX_OF(canvas.height / 2, TABLE_HEADING_HEIGHT + 4));
    table_draw(view->table, canvas_part(canvas, (struct rect){0, 0, canvas.width, height}), focused);
    const struct rect rest = {0, height + 1, canvas.width, MAX_OF(canvas.height - height - 2 - kept_free, 0)};
    const int plots = draw_plots(view, canvas_inset(canvas_part(canvas, rest)));
    return height + (plots ? plots + 1 : 0);
}

static void draw_figure(struct canvas canvas, int column, int y, enum role role, const char *text)
{
    const int end = MEANING_WIDTH + (column + 1) * FIGURE_WIDTH;
    if (end <= canvas.width)
        canvas_text(canvas, end - canvas_measure(canvas, text), y, role, text);
}

static int draw_counters(const struct view *view, struct canvas canvas, int y)
{
    static const char *const headings[] = {"CYCLES", "COUNT", "TIME ON"};
    const struct measurements *measured = measured_in(view);
    const struct format_style style = view->scene->style;
    const int bar = MEANING_WIDTH + (int)COUNT_OF(headings) * FIGURE_WIDTH + 2;
    canvas_text(canvas, 0, y, ROLE_HEADING, "EVENT COUNTER");
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        draw_figure(canvas, (int)i, y, ROLE_HEADING, headings[i]);
    for (enum event_counter counter = 0; counter < EVENT_COUNTER_COUNT; counter++) {
        const struct counter_figures *row = &measured->counters[counter];
        const enum role role = row->count.certainty ? ROLE_TEXT : ROLE_DIM;
        canvas_text(canvas, 0, ++y, role, event_counter_meaning(counter));
        draw_figure(canvas, 0, y, role, format_percent(row->share, style).text);
        draw_figure(canvas, 1, y, role, format_count(row->count, style).text);
        draw_figure(canvas, 2, y, role, format_percent(row->time_on, style).text);
        if (canvas.width > bar && row->share.certainty)
            meter_bar(canvas_part(canvas, (struct rect){bar, y, canvas.width - bar, 1}), row->share.value,
                      ROLE_FOCUS);
    }
    canvas_text(canvas, 0, ++y, ROLE_STRONG, "cycles per instruction");
    draw_figure(canvas, 0, y, ROLE_STRONG, format_ratio(measured->cycles_per_instruction).text);
    return canvas_paragraph(canvas, 0, y + 1, ROLE_DIM, COUNTER_RESOLUTION_NOTE);
}

static int draw_pmu(const struct view *view, struct canvas canvas, int y)
{
    const struct figure *overflows = measured_in(view)->pmu_overflows;
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++)
        if (overflows[i].certainty)
            canvas_print(canvas, 0, y++, ROLE_TEXT, "PMU counter %zu: %s overflows", i,
                         format_count(overflows[i], view->scene->style).text);
    return y;
}

static int draw_notes(const struct view *view, struct canvas canvas, int y)
{
    static const char *const codes[] = {"not-watched", "counters-limited", "no-counters"};
    const struct figures *total = &view->scene->snapshot->total;
    for (const struct diagnostic *it = total->diagnostics; it < total->diagnostics + total->diagnostic_count;
         it++)
        for (size_t i = 0; i < COUNT_OF(codes); i++)
            if (strncmp(it->code, codes[i], strlen(codes[i])) == 0)
                y = canvas_paragraph(canvas, 0, y, it->severity == SEVERITY_WARNING ? ROLE_WARNING : ROLE_DIM,
                                     it->message);
    return y;
}

/* Returns the row after it. Drawn on a canvas of no height, it is only measured. */
static int draw_lower_part(const struct view *view, struct canvas canvas)
{
    const struct scene *scene = view->scene;
    int y = 0;
    if (measured_in(view)->has_counters)
        y = draw_counters(view, canvas, y);
    else if (!notice_of(scene, "no-counters") && !notice_of(scene, "no-counters-polled") &&
             !notice_of(scene, "counters-limited"))
        y = canvas_paragraph(canvas, 0, y, ROLE_DIM, HOW_TO_COUNT);
    return draw_notes(view, canvas, draw_pmu(view, canvas, y));
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct canvas inside =
        border_draw(canvas, (struct border){view_key(view->type), view->type->name, NULL, focused});
    const struct canvas text = canvas_inset(inside);
    const int lower_height = draw_lower_part(view, canvas_part(text, (struct rect){0, 0, text.width, 0}));
    const int y = measured_in(view)->variable_count ? draw_variables(view, inside, lower_height, focused)
                                                    : canvas_paragraph(text, 0, 0, ROLE_DIM, HOW_TO_WATCH);
    draw_lower_part(view, canvas_below(text, y + 1));
    if (measured_in(view)->variable_count)
        table_draw_footer(view->table, canvas);
}

const struct view_type watch_view = {
    .name = "Watch",
    .size = sizeof(struct view),
    .scope = SCOPE_WATCH,
    .model = &model,
    .refresh = refresh,
    .draw = draw,
};

/* A row for each unit that works beside the core, one for the time when all were idle, and their counters. */
#include "probe/base/memory.h"
#include "ui/views/baseline.h"
#include "ui/views/notice.h"
#include "ui/widgets/border.h"

#include <stdio.h>

static const struct measurements *measured_in(const void *view)
{
    return &((const struct view *)view)->scene->figures->measurements;
}

static uint64_t identify(const void *data, size_t row)
{
    return row < measured_in(data)->span_count ? row : SPAN_UNIT_LIMIT;
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const bool is_idle = row == measured_in(data)->span_count;
    const enum metric_unit unit = view_fill_metric(data, row, column, field)->unit;
    if (unit == METRIC_BAR)
        field->role = is_idle ? ROLE_BORDER : ROLE_FOCUS;
    else if (unit == METRIC_TEXT && is_idle)
        field->role = ROLE_DIM;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is describe_row
static struct baseline_row describe(const void *data, size_t index, struct name_buffer *buffer)
{
    const struct span_figures *row = &measured_in(data)->spans[index];
    (void)buffer;
    return (struct baseline_row){
        .name = row->name, .ran = row->operations.value > 0 || row->share.value > 0, .load = row->share};
}

static const struct table_model model = {.identify = identify, .fill = fill, .metrics = &span_metrics};

static void refresh(struct view *view)
{
    const size_t count = measured_in(view)->span_count;
    baseline_compare(view, describe, count);
    table_update(view->table, count + (count > 0), 0);
}

/* All of them if they fit, else those of the unit under the cursor. */
static void draw_counters(struct view *view, struct canvas canvas)
{
    const struct measurements *measured = measured_in(view);
    const struct format_style style = view->scene->style;
    size_t chosen = SIZE_MAX;
    if ((int)measured->span_counter_count >= canvas.height)
        table_choose(view->table, &chosen);
    if (chosen >= measured->span_count) /* the row of idle time has none of its own */
        chosen = SIZE_MAX;
    canvas_text(canvas, 0, 0, ROLE_HEADING, chosen == SIZE_MAX ? "COUNTERS" : "COUNTERS OF THIS UNIT");
    int y = 1;
    for (const struct span_counter *it = measured->span_counters;
         it < measured->span_counters + measured->span_counter_count; it++) {
        char text[4 * SPAN_NAME_SIZE + 4 * sizeof(struct formatted)];
        const struct formatted amount =
            format_whole((struct figure){(double)it->amount, it->certainty, 0}, style);
        if (chosen != SIZE_MAX && it->unit != chosen)
            continue;
        if (it->whole_name[0])
            snprintf(text, sizeof text, "%s: %s %s, %s of %s %s", measured->spans[it->unit].name,
                     format_percent(it->ratio, style).text, it->name, amount.text,
                     format_whole((struct figure){(double)it->whole, it->certainty, 0}, style).text,
                     it->whole_name);
        else
            snprintf(text, sizeof text, "%s: %s %s", measured->spans[it->unit].name, amount.text, it->name);
        y = canvas_paragraph(canvas, 0, y, ROLE_TEXT, text);
    }
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    const struct measurements *measured = measured_in(view);
    const struct canvas inside =
        border_draw(canvas, (struct border){view_key(view->type), view->type->name, NULL, focused});
    if (!measured->span_count) {
        notice_draw(inside, notice_why_empty(
                                view->scene, false, "",
                                "No span has been traced. To see how busy a DMA channel, a radio or an "
                                "accelerator is, include itmtop.h, and call itmtop_span_begin(\"dma\") and "
                                "itmtop_span_end(\"dma\") around its work."));
        return;
    }
    const int wanted = TABLE_HEADING_HEIGHT + (int)(measured->span_count + 1 + table_gone_count(view->table));
    const int most = inside.height - MIN_OF((int)measured->span_counter_count + 2, inside.height / 2);
    const int height = measured->span_counter_count ? MIN_OF(wanted, most) : inside.height;
    table_draw(view->table, canvas_part(inside, (struct rect){0, 0, inside.width, height}), focused);
    if (measured->span_counter_count)
        draw_counters(view, canvas_inset(canvas_below(inside, height + 1)));
    table_draw_footer(view->table, canvas);
}

const struct view_type spans_view = {
    .name = "Spans",
    .size = sizeof(struct view),
    .actions = {ACTION_SORT_NEXT, ACTION_REVERSE},
    .model = &model,
    .refresh = refresh,
    .draw = draw,
};

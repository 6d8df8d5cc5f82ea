/* One task: its load and slices, its functions, and what preempted it. */
#include "ui/views/detail.h"
#include "ui/widgets/sparkline.h"

enum {
    CHART_HEIGHT = 4
};

static const struct task_figures *task_of(const struct page *page)
{
    return figures_task(page->scene->figures, page->detail->view.subject.context);
}

static void write_figures(struct page *page)
{
    struct name_buffer buffer;
    const struct metric_source source = {.figures = page->scene->figures, .buffer = &buffer};
    const struct metric_row row = {.source = &source, .data = task_of(page)};
    struct format_style style = page->style;
    const char *names = task_metrics.detail;
    for (const struct metric *metric; (metric = metric_next(&task_metrics, &names));) {
        const struct metric_value value = metric_get(&task_metrics, metric, &row);
        style.brief_counts = metric->unit == METRIC_COUNT;
        if (value.figure.certainty || metric->unit != METRIC_INTEGER)
            page_row(page, metric_text(metric, &row, value, style), metric->help);
    }
    page_functions(page);
}

static void write_surroundings(struct page *page)
{
    const struct history *history = &task_of(page)->history;
    const double top = sparkline_top(history, SPARKLINE_LEAST_TOP);
    page_preemptions(page, true);
    page_heading(page, "LOAD IN EACH WINDOW");
    page_right(page, DETAIL_FIGURE_END, ROLE_DIM, format_percent(exactly(top), page->style).text);
    /* A chart that is cut would have the wrong scale. */
    if (page->y >= 0 && page->y + CHART_HEIGHT <= page->canvas.height)
        sparkline_draw(
            canvas_part(page->canvas, (struct rect){DETAIL_TEXT_START, page->y,
                                                    page->canvas.width - DETAIL_TEXT_START, CHART_HEIGHT}),
            history, top, ROLE_TASK);
    page->y += CHART_HEIGHT;
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    detail_draw(view, canvas, focused, (struct detail_parts){write_figures, write_surroundings});
}

const struct view_type task_detail_view = {
    .name = "task",
    .size = sizeof(struct detail),
    .actions = {DETAIL_ACTIONS},
    .scope = SCOPE_DETAIL,
    .close = detail_close,
    .refresh = detail_refresh,
    .draw = draw,
    .act = detail_act,
    .click = detail_click,
};

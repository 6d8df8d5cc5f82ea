/* One interrupt: its worst runs and its functions, how its durations and periods are spread, and preemption.
 */
#include "probe/base/memory.h"
#include "ui/base/scene.h"
#include "ui/views/detail.h"
#include "ui/widgets/meter.h"

#include <math.h>
#include <stdio.h>

enum {
    RANGE_END = 24,
    COUNT_END = 32,
    WIDEST_BAR = 60,
};

static const struct interrupt_figures *row_in(const struct page *page, const struct figures *figures)
{
    return figures_interrupt(figures, page->detail->view.subject.context);
}

static void write_bins(struct page *page, const struct bins *bins)
{
    const int x = COUNT_END + SLOT_GAP, width = MIN_OF(page->canvas.width - x, WIDEST_BAR);
    uint64_t most = 0;
    for (size_t i = 0; i < bins->count; i++)
        most = MAX_OF(most, bins->runs[i]);
    if (!most)
        page_remark(page, "None was measured.");
    for (size_t i = 0; i < bins->count; i++) {
        /* A stretch of empty bins is one row. */
        if (!bins->runs[i]) {
            if (i && bins->runs[i - 1])
                canvas_text(page->canvas, DETAIL_TEXT_START, page->y++, ROLE_DIM,
                            page->canvas.symbols->ellipsis);
            continue;
        }
        page_right(page, DETAIL_FIGURE_END, ROLE_TEXT, format_duration(bins->edges[i], page->style).text);
        canvas_text(page->canvas, DETAIL_TEXT_START, page->y, ROLE_DIM, "to");
        page_right(page, RANGE_END, ROLE_TEXT, format_duration(bins->edges[i + 1], page->style).text);
        page_right(page, COUNT_END, ROLE_STRONG,
                   format_count(exactly((double)bins->runs[i]), page->style).text);
        /* By the logarithm, or one run in a million would not show. */
        if (width > 0 && page->y >= 0 && page->y < page->canvas.height)
            meter_bar(canvas_part(page->canvas, (struct rect){x, page->y, width, 1}),
                      log1p((double)bins->runs[i]) / log1p((double)most), ROLE_INTERRUPT);
        page->y++;
    }
}

static void write_worst_runs(struct page *page, const struct interrupt_figures *ever)
{
    page_heading(page, "WORST RUNS SINCE THE START; ENTER SHOWS WHY");
    if (!ever || !ever->worst_run_count) {
        page_remark(page, "None was measured.");
        return;
    }
    for (const struct worst_run *run = ever->worst_runs; run < ever->worst_runs + ever->worst_run_count;
         run++) {
        char text[3 * sizeof(struct formatted)];
        snprintf(text, sizeof text, "wall %s, at %s", format_duration(run->wall, page->style).text,
                 moment_text(page->scene, run->entered, 0).text);
        /* Part of a number would be a wrong one. */
        if (canvas_measure(page->canvas, text) > page->canvas.width - DETAIL_TEXT_START)
            snprintf(text, sizeof text, "at %s", moment_text(page->scene, run->entered, 0).text);
        page_row(page, format_duration(run->self, page->style).text, text);
        page_link(page, &timeline_view,
                  (struct view_subject){.context = ever->number, .range = {run->entered, run->exited}});
    }
}

static void write_runs(struct page *page)
{
    const struct interrupt_figures *row = row_in(page, page->scene->figures);
    char text[5 * sizeof(struct formatted)];
    snprintf(text, sizeof text, "%s of the CPU, %s runs, mean %s, p99 %s",
             format_percent(row->load, page->style).text, format_count(row->count, page->style).text,
             format_duration(row->self.mean, page->style).text,
             format_duration(row->self.p99, page->style).text);
    page->y = canvas_paragraph(page->canvas, 0, page->y, ROLE_TEXT, text);
    write_worst_runs(page, row_in(page, &page->scene->snapshot->total));
    page_functions(page);
    page_preemptions(page, true);
    page_preemptions(page, false);
}

static void write_histograms(struct page *page)
{
    const struct interrupt_figures *row = row_in(page, page->scene->figures);
    page_heading(page, "SELF TIME; THE BARS ARE LOGARITHMIC");
    write_bins(page, &row->self_bins);
    page_heading(page, "PERIOD");
    write_bins(page, &row->period_bins);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    detail_draw(view, canvas, focused, (struct detail_parts){write_runs, write_histograms});
}

const struct view_type interrupt_detail_view = {
    .name = "interrupt",
    .size = sizeof(struct detail),
    .actions = {DETAIL_ACTIONS},
    .scope = SCOPE_DETAIL,
    .close = detail_close,
    .refresh = detail_refresh,
    .draw = draw,
    .act = detail_act,
    .click = detail_click,
};

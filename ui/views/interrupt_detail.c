/* One interrupt: how its durations and periods are spread, its worst runs, preemption, and its functions. */
#include "probe/base/memory.h"
#include "src/report/names.h"
#include "ui/views/document.h"
#include "ui/widgets/meter.h"

#include <math.h>
#include <stdlib.h>

enum {
    LABEL_WIDTH = 24,
    COUNT_WIDTH = 9,
    WIDEST_BAR = 60,
    ROWS_SHOWN = 6,
};

struct detail {
    struct document document;
    struct hot_functions hot;
};

struct page {
    struct canvas canvas;
    int y;
    const struct scene *scene;
    struct format_style style;
};

static void heading(struct page *page, const char *text)
{
    canvas_text(page->canvas, 0, page->y + 1, ROLE_HEADING, text);
    page->y += 2;
}

static void write_none(struct page *page, const char *why)
{
    canvas_text(page->canvas, 0, page->y++, ROLE_DIM, why);
}

static void write_right(struct page *page, int end, enum role role, const char *text)
{
    canvas_text(page->canvas, end - canvas_measure(page->canvas, text), page->y, role, text);
}

static void write_bins(struct page *page, const struct bins *bins)
{
    const struct symbols *symbols = page->canvas.symbols;
    const int x = LABEL_WIDTH + COUNT_WIDTH + 2, width = MIN_OF(page->canvas.width - x, WIDEST_BAR);
    uint64_t most = 0;
    for (size_t i = 0; i < bins->count; i++)
        most = MAX_OF(most, bins->runs[i]);
    if (!most)
        write_none(page, "None was measured.");
    for (size_t i = 0; i < bins->count; i++) {
        /* A stretch of empty bins is one row. */
        if (!bins->runs[i]) {
            if (i && bins->runs[i - 1])
                canvas_text(page->canvas, LABEL_WIDTH / 2 - 1, page->y++, ROLE_DIM, symbols->ellipsis);
            continue;
        }
        write_right(page, LABEL_WIDTH / 2 - 2, ROLE_TEXT, format_duration(bins->edges[i], page->style).text);
        canvas_text(page->canvas, LABEL_WIDTH / 2 - 1, page->y, ROLE_DIM, "to");
        write_right(page, LABEL_WIDTH, ROLE_TEXT, format_duration(bins->edges[i + 1], page->style).text);
        write_right(page, LABEL_WIDTH + COUNT_WIDTH, ROLE_STRONG,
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
    /* After a change of clock, a count of cycles since the start is no one time. */
    const bool by_seconds = !page->scene->snapshot->total.mixed_clocks && !page->scene->style.cycles;
    heading(page, "WORST RUNS SINCE THE START, BY SELF TIME");
    if (!ever->worst_run_count)
        write_none(page, "None was measured.");
    for (const struct worst_run *run = ever->worst_runs; run < ever->worst_runs + ever->worst_run_count;
         run++, page->y++) {
        write_right(page, LABEL_WIDTH / 2 - 2, ROLE_STRONG, format_duration(run->self, page->style).text);
        const int x = canvas_print(page->canvas, LABEL_WIDTH / 2, page->y, ROLE_TEXT, "wall %s, ",
                                   format_duration(run->wall, page->style).text);
        if (by_seconds && run->entered.seconds >= 0)
            canvas_print(page->canvas, x, page->y, ROLE_TEXT, "at %.6f s of target time",
                         run->entered.seconds);
        else
            canvas_print(page->canvas, x, page->y, ROLE_TEXT, "at cycle %.0f", run->entered.cycles);
    }
}

static void write_preemptions(struct page *page, uint16_t number, bool as_victim)
{
    const struct figures *figures = page->scene->figures;
    int rows = 0;
    heading(page, as_victim ? "PREEMPTED BY" : "IT PREEMPTED");
    for (size_t i = 0; i < figures->preemption_count && rows < ROWS_SHOWN; i++) {
        const struct preemption *pair = &figures->preemptions[i];
        struct name_buffer buffer;
        if ((as_victim ? pair->victim : pair->interrupt) != number)
            continue;
        write_right(page, LABEL_WIDTH / 2 - 2, ROLE_STRONG, format_count(pair->count, page->style).text);
        canvas_fit(page->canvas, LABEL_WIDTH / 2, page->y++, page->canvas.width, ROLE_TEXT,
                   name_context(page->scene->firmware, figures, as_victim ? pair->interrupt : pair->victim,
                                &buffer));
        rows++;
    }
    if (!rows)
        write_none(page, "None was seen.");
}

static void write_functions(struct page *page, const struct hot_functions *hot)
{
    heading(page, "ITS HOTTEST FUNCTIONS; ENTER FOR ALL");
    if (!hot->count)
        write_none(page, "No PC sample is known to have fallen in it.");
    for (size_t i = 0; i < MIN_OF(hot->count, ROWS_SHOWN); i++) {
        struct name_buffer buffer;
        const struct figure load = figures_sample_load(page->scene->figures, hot->rows[i].weight);
        write_right(page, LABEL_WIDTH / 2 - 2, ROLE_STRONG, format_percent(load, page->style).text);
        canvas_fit(page->canvas, LABEL_WIDTH / 2, page->y++, page->canvas.width, ROLE_TEXT,
                   name_function(&hot->rows[i], &buffer));
    }
}

static int write_detail(struct canvas canvas, int y, const struct view *view)
{
    const struct scene *scene = view->scene;
    const uint16_t number = view->subject.context;
    const struct interrupt_figures *row = figures_interrupt(scene->figures, number);
    const struct interrupt_figures *ever = figures_interrupt(&scene->snapshot->total, number);
    struct page page = {canvas, y + 1, scene, scene->style};
    struct name_buffer buffer;
    if (!row || !ever)
        return canvas_paragraph(canvas, 0, y, ROLE_TEXT, "It had not run by then.");
    page.style.cycles &= !scene->snapshot->total.mixed_clocks;

    const int x = canvas_fit(canvas, 0, y, canvas.width / 2, ROLE_STRONG,
                             name_interrupt_row(scene->firmware, row, &buffer));
    canvas_print(canvas, x, y, ROLE_TEXT, "  %s of the CPU  %s runs",
                 format_percent(row->load, page.style).text, format_count(row->count, page.style).text);
    write_worst_runs(&page, ever);
    heading(&page, "SELF TIME OF THE MEASURED RUNS; THE BARS ARE LOGARITHMIC");
    write_bins(&page, &row->self_bins);
    heading(&page, "PERIOD");
    write_bins(&page, &row->period_bins);
    write_preemptions(&page, number, true);
    write_preemptions(&page, number, false);
    write_functions(&page, &((const struct detail *)view)->hot);
    return page.y;
}

static void release(struct view *view)
{
    hot_functions_free(&((struct detail *)view)->hot);
}

static void refresh(struct view *view)
{
    release(view);
    ((struct detail *)view)->hot =
        hot_functions_collect(view->scene->figures, view->scene->catalog, view->subject.context);
}

static void draw(struct view *view, struct canvas canvas, bool focused)
{
    document_draw(view, canvas, focused, write_detail);
}

static struct outcome act(struct view *view, enum action action)
{
    if (action == ACTION_OPEN)
        return (struct outcome){.handled = true, .open = &functions_view, .subject = view->subject};
    return document_act(view, action);
}

const struct view_type interrupt_detail_view = {
    .name = "Interrupt",
    .size = sizeof(struct detail),
    .actions = ACTION_BIT(ACTION_OPEN),
    .close = release,
    .refresh = refresh,
    .draw = draw,
    .act = act,
};

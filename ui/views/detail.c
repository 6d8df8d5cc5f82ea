/* An interrupt or a task in detail: a page of sections, in which some rows can be opened. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/query/culprits.h"
#include "src/query/fault_lines.h"
#include "src/query/task_words.h"
#include "src/snapshot/wake_figures.h"
#include "ui/base/scene.h"
#include "ui/base/short_name.h"
#include "ui/views/code.h"
#include "ui/views/memory_rows.h"
#include "ui/views/view.h"
#include "ui/widgets/border.h"
#include "ui/widgets/chart.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TWO_COLUMN_WIDTH = 114,
    RANGE_END = 24, /* this and the next are columns of a histogram */
    COUNT_END = 32,
    WIDEST_BAR = 60,
    CHART_HEIGHT = 4,
};

#define DETAIL_FIGURE_END 10 /* the column at which a row's figure ends */
#define DETAIL_TEXT_START 12
#define DETAIL_ROWS 6 /* of a list */
#define DETAIL_LINK_LIMIT                                                                                    \
    (1 + WAKE_ROWS + WORST_RUN_LIMIT + LATEST_LIMIT + 2 * DETAIL_ROWS + 2 * CODE_PLACE_LIMIT +               \
     INVERSION_LIMIT)
#define WAKE_ROWS 3

struct detail {
    struct view view;
    struct scroll scroll;
    struct hot_functions hot;
    size_t chosen;
    bool is_focused;

    /* As last drawn. */
    struct link {
        struct rect place; /* on the screen */
        int row;           /* of the page */
        struct view_result result;
    } links[DETAIL_LINK_LIMIT];
    size_t link_count;
};

/* A column of the view, while it is drawn. */
struct page {
    struct detail *detail;
    const struct scene *scene;
    struct format_style style;
    struct canvas canvas;
    int y; /* may be above the canvas */
};

static void page_heading(struct page *page, const char *text)
{
    /* Enter goes to the view in focus. */
    const char *hint = page->detail->is_focused ? NULL : strstr(text, "; ENTER");
    char shown[160];
    snprintf(shown, sizeof shown, "%.*s", hint ? (int)(hint - text) : (int)sizeof shown - 1, text);
    canvas_fit(page->canvas, 0, page->y + 1, page->canvas.width, ROLE_HEADING, shown);
    page->y += 2;
}

static void page_remark(struct page *page, const char *text)
{
    page->y = canvas_paragraph(page->canvas, 0, page->y, ROLE_DIM, text);
}

static void page_right(const struct page *page, int end, enum role role, const char *text)
{
    canvas_text(page->canvas, end - canvas_measure(page->canvas, text), page->y, role, text);
}

static void page_row(struct page *page, const char *figure, const char *text)
{
    page_right(page, DETAIL_FIGURE_END, ROLE_STRONG, figure);
    canvas_fit(page->canvas, DETAIL_TEXT_START, page->y++, page->canvas.width, ROLE_TEXT, text);
}

/* Makes the row that was written last one that can be chosen and opened. */
static void page_link(struct page *page, const struct view_type *type, struct view_subject subject)
{
    struct detail *detail = page->detail;
    const struct canvas canvas = page->canvas;
    const int y = page->y - 1;
    if (detail->is_focused && detail->link_count == detail->chosen && y >= 0 && y < canvas.height)
        canvas_highlight(canvas, y, ROLE_SELECTED);
    detail->links[detail->link_count++] =
        (struct link){{canvas.x, canvas.y + y, canvas.width, y >= 0 && y < canvas.height},
                      y + detail->scroll.top,
                      {.handled = true, .open = type, .subject = subject}};
}

static void write_function(struct page *page, const struct hot_function *function)
{
    struct name_buffer buffer, shortened;
    char line[128] = "", text[sizeof buffer.text + sizeof line];
    struct hot_lines lines =
        hot_lines_collect(&page->detail->hot, function, page->scene->store, LINES_OUTERMOST, LOOKUP_NO_WAIT);
    if (!lines.pending && lines.count)
        snprintf(line, sizeof line, "  %.100s:%" PRIu32, name_of_file(lines.rows[0].file),
                 lines.rows[0].line);
    hot_lines_free(&lines);
    const int room = page->canvas.width - DETAIL_TEXT_START;
    const char *name = short_name(name_function(function, &buffer), room, page->style.ascii, &shortened);
    snprintf(text, sizeof text, "%s%s", name,
             canvas_measure(page->canvas, name) + canvas_measure(page->canvas, line) <= room ? line : "");
    page_row(page,
             format_percent(figures_sample_load(page->scene->figures, function->weight), page->style).text,
             text);
}

static void page_functions(struct page *page)
{
    const struct hot_functions *hot = &page->detail->hot;
    const uint16_t context = page->detail->view.subject.context;
    const size_t shown = hot->count > DETAIL_ROWS ? DETAIL_ROWS - 1 : hot->count;
    page_heading(page, "ITS HOTTEST FUNCTIONS, OVER ALL ITS TIME");
    if (!hot->count)
        page_remark(page, page->scene->figures->monitored
                              ? "While the monitor is awake, samples have no context."
                              : "No PC sample is known to have fallen in it.");
    for (const struct hot_function *function = hot->rows; function < hot->rows + shown; function++) {
        write_function(page, function);
        page_link(page, &source_view,
                  (struct view_subject){
                      .context = context, .build = function->build, .address = function->address});
    }
    if (shown < hot->count) {
        page_row(page, format_count(exactly((double)(hot->count - shown)), page->style).text, "more");
        page_link(page, &functions_view, (struct view_subject){.context = context});
    }
}

static void page_preemptions(struct page *page, bool as_victim)
{
    const struct figures *figures = page->scene->figures;
    int rows = 0;
    page_heading(page, as_victim ? "PREEMPTED BY" : "IT PREEMPTED");
    for (size_t i = 0; i < figures->preemption_count && rows < DETAIL_ROWS; i++) {
        const struct preemption *pair = &figures->preemptions[i];
        struct name_buffer buffer;
        if ((as_victim ? pair->victim : pair->interrupt) != page->detail->view.subject.context)
            continue;
        page_row(
            page, format_count(pair->count, page->style).text,
            name_context(page->scene->names, figures, as_victim ? pair->interrupt : pair->victim, &buffer));
        rows++;
    }
    if (!rows)
        page_remark(page, figures->monitored ? "The monitor does not tell." : "None was seen.");
}

static void detail_close(struct view *view)
{
    hot_functions_free(&((struct detail *)view)->hot);
}

static void detail_refresh(struct view *view)
{
    detail_close(view);
    ((struct detail *)view)->hot =
        hot_functions_collect(view->scene->figures, view->scene->store, view->subject.context);
}

static bool is_in_sight(const struct detail *self, size_t link)
{
    return link < self->link_count && self->links[link].row >= self->scroll.top &&
           self->links[link].row < self->scroll.top + self->scroll.page;
}

/* Up and Down go from link to link while the next is in sight, and else scroll. */
static struct view_result detail_act(struct view *view, enum action action)
{
    struct detail *self = (struct detail *)view;
    if (action == ACTION_OPEN)
        return self->chosen < self->link_count ? self->links[self->chosen].result : (struct view_result){0};
    const size_t next = action == ACTION_DOWN ? self->chosen + 1 : self->chosen - 1;
    if ((action == ACTION_DOWN || action == ACTION_UP) && is_in_sight(self, next)) {
        self->chosen = next;
        return (struct view_result){.handled = true};
    }
    if (!scroll_pan(&self->scroll, action))
        return (struct view_result){0};
    for (size_t link = 0; link < self->link_count && !is_in_sight(self, self->chosen); link++)
        self->chosen = is_in_sight(self, link) ? link : self->chosen;
    return (struct view_result){.handled = true};
}

static struct view_result detail_click(struct view *view, int key, struct point point)
{
    struct detail *self = (struct detail *)view;
    for (size_t link = 0; key == PRESS_CLICK && link < self->link_count; link++)
        self->chosen = rect_holds(self->links[link].place, point) ? link : self->chosen;
    return (struct view_result){0};
}

/* `figures` is the struct of the interrupt's or the task's figures. */
static struct formatted spell_metric(const struct page *page, const struct metric_table *table,
                                     const struct metric *metric, const void *figures)
{
    struct name_buffer buffer;
    const struct metric_source source = {.figures = page->scene->figures, .buffer = &buffer};
    const struct metric_row row = {&source, 0, figures, page->detail->view.subject.context};
    struct format_style style = page->style;
    struct formatted spelt;
    style.brief_counts = metric->unit == METRIC_COUNT;
    text_copy(spelt.text, sizeof spelt.text,
              metric_text(metric, &row, metric_get(table, metric, &row), style));
    return spelt;
}

static const struct interrupt_figures *row_in(const struct page *page, const struct figures *figures)
{
    return figures_interrupt(figures, page->detail->view.subject.context);
}

/* `before` is left out if the culprit would not fit after it. */
static void write_culprit(struct page *page, struct duration figure, const char *before,
                          struct culprit culprit)
{
    struct name_buffer buffer;
    char text[sizeof buffer.text + 2 * sizeof(struct formatted)];
    const char *words = culprit_words(&page->scene->snapshot->total, page->scene->store, culprit, &buffer);
    snprintf(text, sizeof text, "%s %s", before, words);
    const bool fits = canvas_measure(page->canvas, text) <= page->canvas.width - DETAIL_TEXT_START;
    page_row(page, format_duration(figure, page->style).text, fits ? text : words);
}

static void link_culprit(struct page *page, struct culprit culprit)
{
    if (culprit_has_code(culprit))
        page_link(page, &source_view,
                  code_subject_at(page->scene->store,
                                  culprit.context == CONTEXT_UNKNOWN ? CONTEXT_ANY : culprit.context,
                                  culprit.build, culprit.address));
}

static void write_latest(struct page *page, const struct late_entry *entry)
{
    const struct culprit culprit = entry->culprit;
    const double resolution = entry->is_summed ? (double)snapshot_clock(page->scene->snapshot) / 10 : 0;
    char when[2 * sizeof(struct formatted)];
    snprintf(when, sizeof when, "%s %s,", entry->is_summed ? "near" : "at",
             moment_text(page->scene, entry->entered, resolution).text);
    write_culprit(page, entry->late, when, culprit);
    if (entry->is_summed)
        link_culprit(page, culprit);
    else
        page_link(page, &timeline_view,
                  (struct view_subject){.context = culprit.context,
                                        .range = {entry->due, entry->entered},
                                        .build = culprit.build,
                                        .sample = culprit_has_code(culprit) ? culprit.address : 0});
}

static void write_culprit_sums(struct page *page, uint16_t number)
{
    const struct culprit_sums sums =
        culprits_collect(&page->scene->snapshot->total, page->scene->store, number);
    if (sums.count)
        page_heading(page, "LATENESS BY CULPRIT, SINCE THE START");
    for (const struct late_sum *sum = sums.rows; sum < sums.rows + MIN_OF(sums.count, DETAIL_ROWS); sum++) {
        char times[2 * sizeof(struct formatted)];
        snprintf(times, sizeof times, "%s %s,", format_count(sum->count, page->style).text,
                 sum->count.value == 1 ? "time" : "times");
        write_culprit(page, sum->total, times, sum->culprit);
        link_culprit(page, sum->culprit);
    }
    free(sums.rows);
}

static void write_lateness(struct page *page, const struct interrupt_figures *ever)
{
    if (!ever || !ever->late.max.certainty)
        return;
    char text[6 * sizeof(struct formatted)];
    const int at = !ever->late.p50.certainty ? 0
                                             : snprintf(text, sizeof text, "p50 %s, p99 %s, ",
                                                        format_duration(ever->late.p50, page->style).text,
                                                        format_duration(ever->late.p99, page->style).text);
    snprintf(text + at, sizeof text - (size_t)at, "worst %s, %s %s missed",
             format_duration(ever->late.max, page->style).text,
             format_count(ever->missed_periods, page->style).text,
             ever->missed_periods.value == 1 ? "period" : "periods");
    page_heading(page, ever->latest_count ? "LATE SINCE THE START; ENTER SHOWS WHY" : "LATE SINCE THE START");
    page->y = canvas_paragraph(page->canvas, 0, page->y, ROLE_TEXT, text);
    for (size_t i = 0; i < ever->latest_count; i++)
        write_latest(page, &ever->latest[i]);
    if (ever->latest_count && ever->latest->is_summed && !ever->latest->culprit.address)
        page_remark(
            page,
            "The monitor cannot tell which handler. Look for one with a long WORST, or give --monitor off.");
    write_culprit_sums(page, ever->number);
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
    size_t summed = 0;
    for (size_t i = 0; ever && i < ever->worst_run_count; i++)
        summed += ever->worst_runs[i].is_summed;
    const bool is_left = ever && ever->timed_by == TIMED_BY_NOTHING;
    page_heading(page, is_left || (summed && summed == ever->worst_run_count)
                           ? "WORST RUNS SINCE THE START"
                           : "WORST RUNS SINCE THE START; ENTER SHOWS WHY");
    if (!ever || !ever->worst_run_count) {
        page_remark(page, is_left ? "The monitor leaves this handler alone, so it is only polled. For trace, "
                                    "give --monitor off."
                                  : "None was measured.");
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
        if (!run->is_summed)
            page_link(page, &timeline_view,
                      (struct view_subject){.context = ever->number, .range = {run->entered, run->exited}});
    }
    if (summed)
        page_remark(page, "The monitor keeps the worst run of each tenth of a second, but not what led up to "
                          "it. A timeline needs SWO and --monitor off.");
}

static void write_worst_case(struct page *page, const struct worst_case *worst, const char *what)
{
    char text[2 * sizeof(struct formatted)];
    if (!worst->length.certainty)
        return;
    snprintf(text, sizeof text, "%s, at %s", what, moment_text(page->scene, worst->from, 0).text);
    page_row(page, format_duration(worst->length, page->style).text, text);
    page_link(page, &timeline_view,
              (struct view_subject){.context = page->detail->view.subject.context,
                                    .range = {worst->from, worst->to}});
}

static void write_runs(struct page *page)
{
    const char *names = interrupt_metrics.detail;
    char text[512] = "";
    for (const struct metric *metric; (metric = metric_next(&interrupt_metrics, &names));) {
        const struct formatted value =
            spell_metric(page, &interrupt_metrics, metric, row_in(page, page->scene->figures));
        const bool is_time = metric->unit == METRIC_DURATION;
        const size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%s %s", used ? ", " : "",
                 is_time ? metric->help : value.text, is_time ? value.text : metric->help);
    }
    page->y = canvas_paragraph(page->canvas, 0, page->y, ROLE_TEXT, text);
    const struct interrupt_figures *ever = row_in(page, &page->scene->snapshot->total);
    const bool is_late_first = ever && interrupt_is_notably_late(ever);
    if (is_late_first)
        write_lateness(page, ever);
    write_worst_runs(page, ever);
    page_functions(page);
    if (!is_late_first)
        write_lateness(page, ever);
    page_preemptions(page, true);
    page_preemptions(page, false);
}

static void write_histograms(struct page *page)
{
    const struct interrupt_figures *row = row_in(page, page->scene->figures);
    page_heading(page, "SELF TIME; THE BARS ARE LOGARITHMIC");
    write_bins(page, &row->self_bins);
    page_heading(page, "PERIOD");
    const struct interrupt_figures *ever = row_in(page, &page->scene->snapshot->total);
    if (ever)
        write_worst_case(page, &ever->longest_period, "the longest of all");
    write_bins(page, &row->period_bins);
}

static void write_monitor(struct page *page, const struct interrupt_figures *own)
{
    page_row(page, format_percent(own->load, page->style).text, "of the CPU");
    page->y++;
    page_remark(page,
                "This is what the monitor in the firmware costs while it times the interrupts. It is an "
                "estimate, and no part of their self and wall times. --monitor off leaves it asleep.");
}

static const struct task_figures *task_of(const struct page *page)
{
    return figures_task(page->scene->figures, page->detail->view.subject.context);
}

static const char *name_other_task(const struct page *page, uint16_t context, struct name_buffer *buffer)
{
    return name_context(page->scene->names, &page->scene->snapshot->total, context, buffer);
}

static void write_worst_cases(struct page *page, const struct task_figures *ever)
{
    if (!ever || (!ever->longest_slice.length.certainty && !ever->longest_away.length.certainty))
        return;
    page_heading(page, "WORST SINCE THE START; ENTER SHOWS WHY");
    write_worst_case(page, &ever->longest_slice, "slice");
    write_worst_case(page, &ever->longest_away, "away");
    for (size_t i = 0; i < ever->stand_in_count; i++) {
        struct name_buffer buffer;
        char text[sizeof buffer.text + 32];
        snprintf(text, sizeof text, "  of that, %s ran",
                 name_other_task(page, ever->stand_ins[i].context, &buffer));
        page_row(page, format_duration(ever->stand_ins[i].time, page->style).text, text);
    }
}

static void write_successors(struct page *page)
{
    const struct task_figures *row = task_of(page);
    if (row->successor_count)
        page_heading(page, "TASKS THAT RAN IN ITS PLACE");
    for (size_t i = 0; i < row->successor_count; i++) {
        struct name_buffer buffer;
        page_row(page, format_count(row->successors[i].count, page->style).text,
                 name_other_task(page, row->successors[i].context, &buffer));
    }
}

static void write_state(struct page *page, const struct task_figures *task)
{
    const struct task_condition *condition = &task->condition;
    const struct task_status *status = &condition->status;
    const char *kind = wait_kind_name(status->wait);
    const bool has_end = status->flags & (STATUS_HAS_TIMEOUT | STATUS_IS_ASYNC | STATUS_TIMEOUT_IS_UNKNOWN);
    const struct short_text object = object_words(status->object, status->object_name);
    char text[2 * sizeof object.text];
    snprintf(text, sizeof text, "%s%s%s%s%s%s", kind ? kind : "", kind && object.text[0] ? " " : "",
             object.text, kind || object.text[0] ? "" : "as last read",
             status->state == TASK_BLOCKED && !has_end ? ", with no timeout" : "",
             condition->is_deadlocked ? ", in a deadlock"
             : condition->is_starved  ? ", and starved"
                                      : "");
    page_row(page, status->state ? task_state_name(status->state) : "-", text);
    if (condition->owner) {
        struct name_buffer buffer;
        page_row(page, "held by", name_other_task(page, condition->owner, &buffer));
    }
    if (status->flags & STATUS_HAS_BASE_PRIORITY && status->base_priority != status->priority) {
        snprintf(text, sizeof text, "%" PRId32, status->base_priority);
        page_row(page, text, "its base priority; it has inherited another");
    }
    page_row(page, last_ran_words(condition, page->style).text, "since it last ran");
}

static void write_stack(struct page *page, const struct task_status *status)
{
    const bool is_known = status->flags & STATUS_HAS_STACK_USED;
    char text[2 * sizeof(struct formatted)];
    if (!is_known && !status->stack_size)
        return;
    snprintf(text, sizeof text, "of its stack, %s bytes",
             stack_words(is_known, status->stack_used, status->stack_size).text);
    const int x = DETAIL_TEXT_START + canvas_measure(page->canvas, text) + SLOT_GAP;
    if (page->y >= 0 && page->y < page->canvas.height && x < page->canvas.width)
        memory_meter(
            canvas_part(page->canvas,
                        (struct rect){x, page->y, MIN_OF(page->canvas.width - x, WIDEST_BAR / 2), 1}),
            stack_share(status));
    page_row(page, format_percent(stack_share(status), page->style).text, text);
}

static void write_backtrace(struct page *page, const char *heading, const struct backtrace *backtrace)
{
    const struct scene *scene = page->scene;
    struct code_place places[CODE_PLACE_LIMIT];
    const size_t count =
        backtrace_places(backtrace, scene->store, scene->snapshot->build, LOOKUP_NO_WAIT, places);
    if (count)
        page_heading(page, heading);
    int widest = 0;
    for (size_t i = 0; i < count; i++)
        widest = MAX_OF(widest, canvas_measure(page->canvas, places[i].function ? places[i].function : ""));
    for (const struct code_place *place = places; place < places + count; place++) {
        const struct short_text line = line_words(place);
        const int room =
            page->canvas.width - DETAIL_TEXT_START - canvas_measure(page->canvas, line.text) - SLOT_GAP;
        struct name_buffer shortened;
        char text[sizeof shortened.text + sizeof line.text];
        const char *name = short_name(place->function ? place->function : "(in no function)",
                                      MAX_OF(room, DETAIL_TEXT_START), page->style.ascii, &shortened);
        const int padding = MIN_OF(widest, MIN_OF(room, WIDEST_BAR / 2)) - canvas_measure(page->canvas, name);
        snprintf(text, sizeof text, "%.900s%*s  %s", name, MAX_OF(padding, 0), "", line.text);
        page_row(page, place->is_inlined ? "inlined" : object_words(place->address, "").text, text);
        if (place->function)
            page_link(page, &source_view,
                      code_subject_at(scene->store, CONTEXT_ANY, scene->snapshot->build, place->address));
    }
    if (count && !backtrace_is_whole(backtrace))
        page_remark(page, "Callers may be missing.");
}

static void write_inversions(struct page *page, uint16_t context)
{
    const struct kernel_figures *kernel = &page->scene->snapshot->kernel;
    for (size_t i = 0, shown = 0; i < kernel->inversion_count; i++) {
        const struct inversion *inversion = &kernel->inversions[i];
        struct name_buffer buffer;
        if (inversion->waiter != context)
            continue;
        if (!shown++)
            page_heading(page, "PRIORITY INVERSIONS, THE WORST FIRST");
        snprintf(buffer.text, sizeof buffer.text, "for %s",
                 object_words(inversion->object, inversion->object_name).text);
        page_row(page, format_duration(inversion->longest, page->style).text, buffer.text);
        if (inversion->longest.certainty)
            page_link(page, &timeline_view,
                      (struct view_subject){.context = context, .range = {inversion->from, inversion->to}});
        page_row(page, "held by", name_other_task(page, inversion->holder, &buffer));
        if (inversion->runner)
            page_row(page, "ran", name_other_task(page, inversion->runner, &buffer));
    }
}

static void write_condition(struct page *page, const struct task_figures *task)
{
    if (!task->condition.is_read)
        return;
    write_state(page, task);
    write_stack(page, &task->condition.status);
    write_inversions(page, task->context);
    write_backtrace(page, "WHERE IT WAITS; ENTER SHOWS THE SOURCE", &task->condition.status.backtrace);
    const struct task_figures *holder =
        task->condition.owner ? figures_task(page->scene->figures, task->condition.owner) : NULL;
    if (holder && holder != task) {
        struct name_buffer buffer;
        char heading[128];
        snprintf(heading, sizeof heading, "WHERE THE HOLDER, %.64s, WAITS",
                 name_other_task(page, holder->context, &buffer));
        write_backtrace(page, heading, &holder->condition.status.backtrace);
    }
    page_heading(page, "ITS TIME");
}

static void write_wakes(struct page *page)
{
    const struct figures *total = &page->scene->snapshot->total;
    const struct wake_figures *row = figures_wakes(total, page->detail->view.subject.context);
    const struct diagnostic *obstacle = figures_diagnostic(total, "no-wakes");
    struct name_buffer buffer;
    char text[sizeof buffer.text + 4 * sizeof(struct formatted)];
    if (obstacle && (!row || !row->is_on)) {
        page_remark(page, obstacle->message);
        page->y++;
    }
    if (!row)
        return;
    snprintf(text, sizeof text, "wakes, %s%s", format_rate(row->rate, page->style).text,
             row->is_on ? "" : "; no longer traced");
    page_row(page, format_count(row->count, page->style).text, text);
    for (const struct waker *it = row->wakers; it < row->wakers + row->waker_count; it++) {
        snprintf(text, sizeof text, "  of those, by %s", name_other_task(page, it->context, &buffer));
        page_row(page, format_count(it->count, page->style).text, text);
    }
    if (row->is_async)
        page_row(page, format_count(row->polls, page->style).text, "polls");
    snprintf(text, sizeof text, "mean from wake to %s; p99 %s", row->is_async ? "poll" : "switch",
             format_duration(row->delay.p99, page->style).text);
    page_row(page, format_duration(row->delay.mean, page->style).text, text);
    if (row->delay.max.certainty == FIGURE_AT_LEAST)
        page_row(page, format_duration(row->delay.max, page->style).text, "the longest");
    if (row->worst_count)
        page_heading(page, "LONGEST DELAYS AFTER A WAKE; ENTER SHOWS WHY");
    for (const struct worst_wake *it = row->worst; it < row->worst + MIN_OF(row->worst_count, WAKE_ROWS);
         it++) {
        const bool has_waker = it->waker != CONTEXT_UNKNOWN;
        snprintf(text, sizeof text, "at %s%s%s", moment_text(page->scene, it->woken, 0).text,
                 has_waker ? ", by " : "", has_waker ? name_other_task(page, it->waker, &buffer) : "");
        page_row(page, format_duration(it->delay, page->style).text, text);
        page_link(page, &timeline_view,
                  (struct view_subject){.context = row->is_async ? CONTEXT_ANY : row->context,
                                        .range = {it->woken, it->ran}});
    }
    page->y++;
}

static void write_figures(struct page *page)
{
    write_condition(page, task_of(page));
    write_wakes(page);
    const char *names = task_metrics.detail;
    for (const struct metric *metric; (metric = metric_next(&task_metrics, &names));) {
        const struct formatted value = spell_metric(page, &task_metrics, metric, task_of(page));
        if (metric->unit != METRIC_INTEGER || strcmp(value.text, "-") != 0)
            page_row(page, value.text, metric->help);
    }
    write_worst_cases(page, figures_task(&page->scene->snapshot->total, page->detail->view.subject.context));
    page_functions(page);
}

static void write_history(struct page *page)
{
    const struct history *history = &task_of(page)->history;
    const double top = sparkline_top(history, SPARKLINE_LEAST_TOP);
    write_successors(page);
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

/* The two parts go side by side where there is room, else one after the other. Returns the rows in all. */
static int write_parts(struct detail *self, struct canvas canvas)
{
    const struct scene *scene = self->view.scene;
    const bool is_interrupt = context_is_interrupt(self->view.subject.context);
    const bool beside = canvas.width >= TWO_COLUMN_WIDTH;
    const int half = canvas.width / 2, top = -self->scroll.top;
    struct page page = {
        self, scene, scene->style,
        canvas_part(canvas, (struct rect){0, 0, beside ? half - SLOT_GAP : canvas.width, canvas.height}),
        top};
    page.style.cycles &= !scene->snapshot->total.mixed_clocks;
    self->link_count = 0;
    const struct interrupt_figures *row = row_in(&page, scene->figures);
    if (row && row->is_monitor) {
        write_monitor(&page, row);
        return page.y - top;
    }
    (is_interrupt ? write_runs : write_figures)(&page);
    const int first_end = page.y;
    if (beside) {
        page.canvas = canvas_part(canvas, (struct rect){half, 0, half, canvas.height});
        page.y = top - 1;
    }
    (is_interrupt ? write_histograms : write_history)(&page);
    return MAX_OF(first_end, page.y) - top;
}

static void detail_draw(struct view *view, struct canvas canvas, bool focused)
{
    struct detail *self = (struct detail *)view;
    const struct scene *scene = view->scene;
    const uint16_t context = view->subject.context;
    struct name_buffer buffer;
    const char *name = name_context(scene->names, &scene->snapshot->total, context, &buffer);
    const struct interrupt_figures *row = figures_interrupt(scene->figures, context);
    const char *kind = !context_is_interrupt(context)              ? "task"
                       : !row || row->timed_by != TIMED_BY_MONITOR ? "interrupt"
                       : row->is_monitor                           ? NULL
                                                                   : "interrupt, timed by the monitor";
    const struct canvas inside = canvas_inset(border_draw(canvas, (struct border){0, name, kind, focused}));
    if (!row && !figures_task(scene->figures, context)) {
        self->link_count = 0;
        canvas_paragraph(inside, 0, 0, ROLE_TEXT, "It had not run by then.");
        return;
    }
    self->is_focused = focused;
    /* A canvas without rows only measures. */
    self->scroll.count = write_parts(self, canvas_below(inside, inside.height));
    self->scroll.page = inside.height;
    self->chosen = MIN_OF(self->chosen, self->link_count - (self->link_count > 0));
    scroll_pan(&self->scroll, ACTION_NONE);
    write_parts(self, inside);
    const bool has_more = self->scroll.top + self->scroll.page < self->scroll.count;
    border_footer(canvas, scroll_describe(&self->scroll).text,
                  !focused   ? "i opens this"
                  : has_more ? "Space for more"
                             : "");
}

const struct view_type detail_view = {
    .name = "Detail",
    .size = sizeof(struct detail),
    .actions = {ACTION_OPEN, ACTION_DOWN, ACTION_CYCLES},
    .scope = SCOPE_DETAIL,
    .close = detail_close,
    .refresh = detail_refresh,
    .draw = detail_draw,
    .act = detail_act,
    .click = detail_click,
};

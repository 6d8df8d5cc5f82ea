#include "src/report/report.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/format/format.h"
#include "src/format/text_table.h"
#include "src/format/watch_words.h"
#include "src/query/derived.h"
#include "src/query/evidence_kinds.h"
#include "src/query/kernel_findings.h"
#include "src/query/metrics.h"
#include "src/query/names.h"
#include "src/report/late_report.h"
#include "src/report/stack_report.h"
#include "src/report/wake_report.h"
#include "src/snapshot/timed_function.h"
#include "src/symbols/image_store.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    PLOT_WIDTH = 20,
};

struct page {
    FILE *to;
    const struct snapshot *snapshot;
    const struct figures *figures;
    struct image_store *store;
    struct metric_source source;
    struct format_style style;
    size_t most_rows;
};

/* Blank unless the value is an estimate. */
static struct formatted format_error(const struct page *page, enum metric_unit unit,
                                     struct metric_value value)
{
    const double error = value.figure.error;
    if (value.figure.certainty != FIGURE_ESTIMATE || !(error > 0))
        return (struct formatted){""};
    if (unit != METRIC_DURATION)
        return unit == METRIC_SHARE ? format_share_error(value.figure)
                                    : format_rate_error(value.figure, page->style);
    const double seconds = value.seconds < 0 ? -1 : duration_in_seconds(metric_duration(value)).error;
    return format_duration((struct duration){ceil(error), seconds, FIGURE_EXACT, 0}, page->style);
}

static void add_plot(struct text_table *table, const struct variable_figures *row, bool ascii)
{
    char text[PLOT_WIDTH * sizeof "█"];
    size_t used = 0;
    for (size_t column = 0; column < PLOT_WIDTH; column++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s",
                                 plot_symbol(variable_plot_at(row, column, PLOT_WIDTH), ascii));
    text_table_add(table, text);
}

static struct text_table *begin_table(const struct page *page, const struct metric_table *metrics)
{
    struct text_table *table = text_table_new(NULL);
    const char *names = metrics->report;
    for (const struct metric *metric; (metric = metric_next(metrics, &names));) {
        text_table_add_column(table, metric->title,
                              metric->unit == METRIC_TEXT || metric->unit == METRIC_HISTORY);
        if (metric->shows_error)
            text_table_add_column(table, format_plus_minus(page->style), false);
    }
    return table;
}

/* The index after the last row gives the row for the rest of the time. */
static void add_row(const struct page *page, struct text_table *table, const struct metric_table *metrics,
                    size_t index)
{
    struct metric_row row;
    metric_row_at(metrics, &page->source, index, &row);
    const char *names = metrics->report;
    for (const struct metric *metric; (metric = metric_next(metrics, &names));) {
        const struct metric_value value = metric_get(metrics, metric, &row);
        if (metric->unit == METRIC_HISTORY)
            add_plot(table, row.data, page->style.ascii);
        else if (metric->hides_zero && value.figure.value == 0)
            text_table_add(table, "");
        else
            text_table_add(table, metric_text(metric, &row, value, page->style));
        if (metric->shows_error)
            text_table_add(table, format_error(page, metric->unit, value).text);
    }
}

/* Prints nothing if there is no row. */
static void print_rows(const struct page *page, const char *title, const struct metric_table *metrics,
                       size_t count)
{
    if (!count)
        return;
    struct text_table *table = begin_table(page, metrics);
    for (size_t i = 0; i < count + (metrics->rest_name != NULL); i++)
        add_row(page, table, metrics, i);
    text_table_finish(table, title, page->to, page->style.ascii);
}

static void print_source(const struct page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    const struct settings *settings = &snapshot->settings;
    fputs("Source   ", page->to);
    text_print(page->to, snapshot->source, page->style.ascii);
    const enum framing framing = (enum framing)settings_get(settings, SETTING_FRAMING, 0);
    if (framing != FRAMING_AUTO)
        fprintf(page->to, ", %s", framing_name(framing));
    if (settings_get(settings, SETTING_STREAM, 0))
        fprintf(page->to, " stream %" PRIu64, settings_get(settings, SETTING_STREAM, 0));
    if (settings_has(settings, SETTING_CORE))
        fprintf(page->to, ", core %" PRIu64, settings_get(settings, SETTING_CORE, 0));
    if (settings_get(settings, SETTING_BUFFER_BYTES, 0))
        fputs(" from the chip's trace buffer", page->to);
    else if (settings_get(settings, SETTING_BAUD, 0))
        fprintf(page->to, " at %s, %s used",
                format_frequency((double)settings_get(settings, SETTING_BAUD, 0), "baud").text,
                format_percent(page->figures->link_use, page->style).text);
    fputc('\n', page->to);
    if (snapshot->chip[0]) {
        fputs("Chip     ", page->to);
        text_print(page->to, snapshot->chip, page->style.ascii);
        fputc('\n', page->to);
    }
}

static void print_evidence(const struct page *page)
{
    bool is_first = true;
    for (enum evidence_kind kind = 0; kind < EVIDENCE_KIND_COUNT; kind++) {
        if (!evidence_is_used(page->snapshot, page->figures, kind))
            continue;
        fprintf(page->to, "%s%s%s", is_first ? "Evidence " : ", ", evidence_names(kind)->words,
                kind == EVIDENCE_MONITOR && page->figures->monitored == MONITORED_IN_PART
                    ? " for part of the time"
                    : "");
        is_first = false;
    }
    if (!is_first)
        fputc('\n', page->to);
}

static void print_length(const struct page *page)
{
    const struct figures *figures = page->figures;
    const uint64_t clock = snapshot_clock(page->snapshot);
    if (figures == &page->snapshot->window)
        fprintf(page->to, "Window   %" PRIu64 ", ending at %s\n", page->snapshot->windows,
                format_duration(page->snapshot->elapsed, page->style).text);
    if (!figures->length.certainty)
        return;
    fprintf(page->to, "Length   %s", format_duration(figures->length, page->style).text);
    if (figures->timed)
        fprintf(page->to, ", %" PRIu64 " cycles", figures->cycles);
    if (clock)
        fprintf(page->to, " at %s", format_frequency((double)clock, "Hz").text);
    fputc('\n', page->to);
}

static void print_packets(const struct page *page)
{
    const struct figures *figures = page->figures;
    if (figures->polled_addresses || figures->polled_contexts)
        fprintf(page->to, "Polled   addresses %" PRIu64 " contexts %" PRIu64 "\n", figures->polled_addresses,
                figures->polled_contexts);
    if (!page->snapshot->total.bytes)
        return;
    fputs("Packets ", page->to);
    for (enum packet_class kind = 0; kind < PACKET_CLASS_COUNT; kind++)
        if (figures->packets[kind])
            fprintf(page->to, " %s %" PRIu64, packet_class_name(kind), figures->packets[kind]);
    fputc('\n', page->to);
}

static void print_losses(const struct page *page)
{
    struct loss losses[LOSS_KINDS];
    losses_list(page->snapshot, losses);
    const bool has_gap = page->figures->monitored == MONITORED_IN_PART;
    fputs(has_gap                        ? "Lost     runs that the monitor missed"
          : page->figures->losses.events ? "Lost   "
                                         : "Lost     nothing",
          page->to);
    for (const struct loss *loss = losses; loss < losses + LOSS_KINDS; loss++) {
        const uint64_t count = page->figures == &page->snapshot->window ? loss->window : loss->total;
        if (count)
            fprintf(page->to, "  %s %" PRIu64, loss->name, count);
    }
    fputc('\n', page->to);
}

static void print_marks(const struct page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    const double from =
        page->figures == &snapshot->window ? snapshot->elapsed.seconds - snapshot->interval.seconds : 0;
    for (size_t i = snapshot->mark_count - MIN_OF(snapshot->mark_count, page->most_rows);
         i < snapshot->mark_count; i++)
        if (snapshot->marks[i].seconds >= from)
            fprintf(page->to, "Mark     at %.2f s, %s\n", snapshot->marks[i].seconds,
                    mark_style(snapshot->marks[i].kind)->meaning);
}

static void print_load(const struct page *page, const char *label, struct figure load)
{
    fprintf(page->to, "  %s %s", label, format_percent(load, page->style).text);
    if (load.certainty == FIGURE_ESTIMATE && load.error > 0)
        fprintf(page->to, " %s%s", format_plus_minus(page->style), format_share_error(load).text);
}

static void print_summary(const struct page *page)
{
    const struct figures *figures = page->figures;
    print_source(page);
    print_evidence(page);
    print_length(page);
    fputs("CPU    ", page->to);
    print_load(page, "irq", figures->interrupt_load);
    print_load(page, figures->task_count ? "tasks" : "thread", figures->thread_load);
    print_load(page, "sleep", figures->sleep_load);
    print_load(page, "unknown", figures->unknown_load);
    fputc('\n', page->to);
    print_packets(page);
    print_losses(page);
    print_marks(page);
}

struct ranked {
    double load, count;
    size_t index;
};

static int busiest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->load != b->load)
        return a->load < b->load ? 1 : -1;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return a->index < b->index ? -1 : a->index > b->index;
}

static void add_duration(const struct page *page, struct text_table *table, struct duration duration,
                         bool with_error)
{
    text_table_add(table, format_duration(duration, page->style).text);
    if (with_error)
        text_table_add(table, format_error(page, METRIC_DURATION, metric_of_duration(duration)).text);
}

static void add_durations(const struct page *page, struct text_table *table,
                          const struct interrupt_figures *row, bool wall)
{
    const struct spread *spread = wall ? &row->wall : &row->self;
    const bool has_worst = !wall && page->figures == &page->snapshot->window;
    text_table_add(table, wall ? "" : name_interrupt_row(page->source.firmware, row, page->source.buffer));
    text_table_add(table, wall ? "wall" : "self");
    add_duration(page, table, spread->mean, true);
    add_duration(page, table, spread->min, false);
    add_duration(page, table, spread->p50, true);
    add_duration(page, table, spread->p99, false);
    add_duration(page, table, spread->max, false);
    text_table_add(table, has_worst ? format_duration(row->worst, page->style).text : "");
}

static void print_interrupts(const struct page *page)
{
    const char *const error = format_plus_minus(page->style);
    const char *const time_headings[] = {"<NAME", "<TIME", "MEAN", error,   "MIN", "P50",
                                         error,   "P99",   "MAX",  "WORST", NULL};
    const struct figures *figures = page->figures;
    struct ranked order[EXCEPTION_COUNT];
    for (size_t i = 0; i < figures->interrupt_count; i++)
        order[i] = (struct ranked){figures->interrupts[i].load.value, figures->interrupts[i].count.value, i};
    qsort(order, figures->interrupt_count, sizeof order[0], busiest_first);

    struct text_table *counts = begin_table(page, &interrupt_metrics), *times = text_table_new(time_headings);
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        const struct interrupt_figures *row = &figures->interrupts[order[i].index];
        add_row(page, counts, &interrupt_metrics, order[i].index);
        if (!row->worst.certainty)
            continue;
        add_durations(page, times, row, false);
        if (row->wall.total_cycles != row->self.total_cycles)
            add_durations(page, times, row, true);
    }
    text_table_finish(counts, "Interrupts", page->to, page->style.ascii);
    text_table_finish(times, "Interrupt durations (wall time is given where it was preempted)", page->to,
                      page->style.ascii);
}

static struct formatted format_moment(const struct page *page, uint64_t cycle)
{
    const uint64_t clock = page->figures->mixed_clocks ? 0 : snapshot_clock(page->snapshot);
    struct formatted text;
    if (clock)
        snprintf(text.text, sizeof text.text, "%.6f s", (double)cycle / (double)clock);
    else
        snprintf(text.text, sizeof text.text, "%" PRIu64 " cy", cycle);
    return text;
}

static void print_absences(const struct page *page, const struct ranked *order)
{
    static const char *const headings[] = {"<NAME", "AWAY", "AT", "FOR", "<MOSTLY RAN", NULL};
    const struct figures *figures = page->figures;
    struct text_table *table = text_table_new(headings);
    for (size_t i = 0; i < figures->task_count; i++) {
        const struct task_figures *row = &figures->tasks[order[i].index];
        struct name_buffer buffer;
        if (!row->longest_away.length.certainty || !row->stand_in_count)
            continue;
        text_table_add(table, name_context(page->source.firmware, figures, row->context, &buffer));
        text_table_add(table, format_duration(row->longest_away.length, page->style).text);
        text_table_add(table, format_moment(page, row->longest_away.from).text);
        text_table_add(table, format_duration(row->stand_ins[0].time, page->style).text);
        text_table_add(table,
                       name_context(page->source.firmware, figures, row->stand_ins[0].context, &buffer));
    }
    text_table_finish(table, "Longest times away, and who ran instead", page->to, page->style.ascii);
}

static void print_tasks(const struct page *page)
{
    const struct figures *figures = page->figures;
    struct ranked order[TASK_LIMIT + 1];
    if (!figures->task_count)
        return;
    for (size_t i = 0; i < figures->task_count; i++)
        order[i] = (struct ranked){figures->tasks[i].load.value, figures->tasks[i].switches.value, i};
    qsort(order, figures->task_count, sizeof order[0], busiest_first);

    struct text_table *table = begin_table(page, &task_metrics);
    for (size_t i = 0; i < figures->task_count; i++)
        add_row(page, table, &task_metrics, order[i].index);
    if (figures->taskless_load.value >= 0.0005)
        add_row(page, table, &task_metrics, figures->task_count);
    char title[96];
    snprintf(title, sizeof title, "Tasks (%s context switches)",
             format_whole(figures->switches, page->style).text);
    text_table_finish(table, figures->switches.certainty ? title : "Tasks", page->to, page->style.ascii);
    print_absences(page, order);
    wake_report_print(page->to, &page->source, page->style);
}

static void add_samples(const struct page *page, struct text_table *table, uint64_t samples,
                        struct figure share)
{
    text_table_add(table, format_percent(share, page->style).text);
    text_table_add(table, format_share_error(share).text);
    text_table_add(table, format_whole(exactly((double)samples), page->style).text);
}

static void add_rest(const struct page *page, struct text_table *table, size_t rows, uint64_t samples,
                     struct figure share)
{
    char label[40];
    if (rows <= page->most_rows)
        return;
    snprintf(label, sizeof label, "(%zu more)", rows - page->most_rows);
    add_samples(page, table, samples, share);
    text_table_add(table, "");
    text_table_add(table, label);
}

static void print_functions(const struct page *page, const struct hot_functions *hot)
{
    const char *const headings[] = {
        "CPU", format_plus_minus(page->style), "SAMPLES", "<MOSTLY IN", "<FUNCTION", NULL};
    struct text_table *table = text_table_new(headings);
    uint64_t samples = hot->samples, weight = hot->weight;
    for (size_t i = 0; i < MIN_OF(hot->count, page->most_rows); i++) {
        const struct hot_function *row = &hot->rows[i];
        struct name_buffer buffer;
        add_samples(page, table, row->samples, figures_sample_load(page->figures, row->weight));
        text_table_add(table, page->figures->has_thread && page->figures->monitored != MONITORED_WHOLLY
                                  ? name_context(page->source.firmware, page->figures, row->context, &buffer)
                                  : "");
        text_table_add(table, name_function(row, &buffer));
        samples -= row->samples;
        weight -= row->weight;
    }
    add_rest(page, table, hot->count, samples, figures_sample_load(page->figures, weight));
    text_table_finish(table, "Functions", page->to, page->style.ascii);
}

static void print_lines(const struct page *page, const struct hot_functions *hot)
{
    const char *const headings[] = {"CPU", format_plus_minus(page->style), "SAMPLES", "<LINE", "<FUNCTION",
                                    NULL};
    struct hot_lines lines = hot_lines_collect(hot, NULL, page->store, LINES_INNERMOST, LOOKUP_WAIT);
    struct text_table *table = text_table_new(headings);
    uint64_t samples = 0, weight = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const struct hot_line *row = &lines.rows[i];
        char place[300];
        if (i >= page->most_rows) {
            samples += row->samples;
            weight += row->weight;
            continue;
        }
        snprintf(place, sizeof place, "%.256s:%" PRIu32, name_of_file(row->file), row->line);
        add_samples(page, table, row->samples, figures_line_load(page->figures, row->weight));
        text_table_add(table, place);
        struct name_buffer buffer;
        const char *function = row->function ? row->function : "";
        text_table_add(table, row->build == page->figures->build
                                  ? function
                                  : name_outdated(function, row->build, &buffer));
    }
    add_rest(page, table, lines.count, samples, figures_line_load(page->figures, weight));
    text_table_finish(table, "Lines", page->to, page->style.ascii);
    hot_lines_free(&lines);
}

static void print_calls(const struct page *page)
{
    const size_t count = page->source.calls->count;
    const bool is_monitored = page->figures && page->figures->monitored;
    print_rows(page, is_monitored ? "Calls (times include the interrupts that the monitor sums)" : "Calls",
               &call_metrics, MIN_OF(count, page->most_rows));
    if (count > page->most_rows)
        fprintf(page->to, "and %zu more\n", count - page->most_rows);
}

void text_report_print_calls(FILE *to, const struct call_summary *calls)
{
    struct name_buffer buffer;
    print_calls(&(struct page){.to = to,
                               .source = {.calls = calls, .buffer = &buffer},
                               .style = {.ascii = !text_locale_is_utf8()},
                               .most_rows = SIZE_MAX});
}

static void print_timed_functions(const struct page *page)
{
    static const char *const headings[] = {"SELF", "WALL", "AT", "<FUNCTION", "<CONTEXT", NULL};
    const struct measurements *measured = &page->figures->measurements;
    struct metric_table walls = timed_metrics;
    walls.report = "wall.min wall.mean wall.p50 wall.p99 wall.max name";
    print_rows(page, "Timed functions, without interrupts and other tasks", &timed_metrics,
               measured->timed_count);
    print_rows(page, "Timed functions, from entry to return", &walls, measured->timed_count);
    struct text_table *table = text_table_new(headings);
    for (size_t index = 0; index < measured->timed_count; index++) {
        const struct timed_function *row = &measured->timed[index];
        for (const struct worst_call *call = row->worst_calls;
             !row->is_by_etm && call < row->worst_calls + row->worst_call_count; call++) {
            struct name_buffer buffer;
            text_table_add(table, format_duration(call->self, page->style).text);
            text_table_add(table, format_duration(call->wall, page->style).text);
            text_table_add(table, format_moment(page, call->entered).text);
            text_table_add(table, row->name);
            text_table_add(table, name_context(page->source.firmware, page->figures, call->context, &buffer));
        }
    }
    text_table_finish(table, "Worst calls", page->to, page->style.ascii);
}

static void print_span_counters(const struct page *page, const struct measurements *measured)
{
    static const char *const headings[] = {"<UNIT", "TOTAL", "<COUNTER", "OF", "<WHOLE", "RATIO", NULL};
    struct text_table *table = text_table_new(headings);
    for (size_t i = 0; i < measured->span_counter_count; i++) {
        const struct span_counter *row = &measured->span_counters[i];
        const struct figure amount = {(double)row->amount, row->certainty, 0},
                            whole = {(double)row->whole, row->certainty, 0};
        const bool is_ratio = row->whole_name[0];
        text_table_add(table, measured->spans[row->unit].name);
        text_table_add(table, format_whole(amount, page->style).text);
        text_table_add(table, row->name);
        text_table_add(table, is_ratio ? format_whole(whole, page->style).text : "");
        text_table_add(table, row->whole_name);
        text_table_add(table, is_ratio ? format_percent(row->ratio, page->style).text : "");
    }
    text_table_finish(table, "Counters of spans", page->to, page->style.ascii);
}

static void print_measurements(const struct page *page)
{
    const struct measurements *measured = &page->figures->measurements;
    print_timed_functions(page);
    print_calls(page);
    print_rows(page, "Spans", &span_metrics, measured->span_count);
    print_span_counters(page, measured);
    print_rows(page, "Variables", &variable_metrics, measured->variable_count);
    if (measured->has_counters) {
        print_rows(page, "Event counters", &event_counter_metrics, EVENT_COUNTER_COUNT);
        fprintf(page->to, "Cycles per instruction, while awake: %s\n" COUNTER_RESOLUTION_NOTE "\n",
                format_ratio(measured->cycles_per_instruction).text);
    }
    const char *heading = "\nPMU overflows\n";
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++) {
        if (!measured->pmu_overflows[i].certainty)
            continue;
        fprintf(page->to, "%scounter %zu: %s\n", heading, i,
                format_whole(measured->pmu_overflows[i], page->style).text);
        heading = "";
    }
}

static void print_diagnostic(const struct page *page, const struct diagnostic *diagnostic)
{
    int column = fprintf(page->to, "%s ", diagnostic->severity == SEVERITY_WARNING ? "Warning" : "Note");
    column += text_print(page->to, diagnostic->code, page->style.ascii) + fprintf(page->to, ":");
    text_print_wrapped(page->to, diagnostic->message, column, 2, page->style.ascii);
}

void text_report_print(FILE *to, const struct snapshot *snapshot, const struct figures *figures,
                       struct image_store *store, struct text_report_options options)
{
    const struct call_summary calls = call_summary_make(figures, store, (struct call_filter){0});
    struct name_buffer buffer;
    const struct page page = {.to = to,
                              .snapshot = snapshot,
                              .figures = figures,
                              .store = store,
                              .source = {figures, image_store_names(store, snapshot->build), &calls, &buffer},
                              .style = {.ascii = !text_locale_is_utf8()},
                              .most_rows = options.most_rows};
    print_summary(&page);
    fault_report_print(to, snapshot, options.faults_told + 1, store, options.sources);
    kernel_report_print_findings(to, snapshot, store);
    print_interrupts(&page);
    late_report_print(to, figures, store, page.style, page.most_rows);
    print_tasks(&page);
    kernel_report_print(to, snapshot, store);
    struct hot_functions hot = hot_functions_collect(figures, store, CONTEXT_ANY);
    print_functions(&page, &hot);
    stack_report_print(to, figures, store, &hot, page.style);
    if (options.lines)
        print_lines(&page, &hot);
    hot_functions_free(&hot);
    print_measurements(&page);
    free(calls.rows);
    for (size_t i = 0, printed = 0; i < figures->diagnostic_count; i++) {
        if (kernel_findings_has_code(figures->diagnostics[i].code))
            continue; /* it stands in full at the top */
        fputs(printed++ ? "" : "\n", to);
        print_diagnostic(&page, &figures->diagnostics[i]);
    }
}

#include "src/report/text_report.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/format/format.h"
#include "src/format/text_table.h"
#include "src/query/losses.h"
#include "src/query/names.h"
#include "src/report/text_measurements.h"
#include "src/symbols/chip_names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WRAP_COLUMN = 100
};

struct page {
    FILE *to;
    const struct snapshot *snapshot;
    const struct figures *figures;
    struct image_store *store;
    const struct firmware *firmware;
    struct format_style style;
    size_t most_rows;
};

static void add_percent(const struct page *page, struct text_table *table, struct figure share)
{
    text_table_add(table, format_percent(share, page->style).text);
}

static void add_duration(const struct page *page, struct text_table *table, struct duration duration)
{
    text_table_add(table, format_duration(duration, page->style).text);
}

/* These three fill two cells. The second has the error of an estimate. */
static void add_load(const struct page *page, struct text_table *table, struct figure load)
{
    add_percent(page, table, load);
    text_table_add(table, load.certainty == FIGURE_ESTIMATE ? format_share_error(load).text : "");
}

static void add_rate(const struct page *page, struct text_table *table, struct figure rate)
{
    const bool has_error = rate.certainty == FIGURE_ESTIMATE && rate.error > 0;
    text_table_add(table, format_rate(rate, page->style).text);
    text_table_add(table, has_error ? format_rate(exactly(rate.error), page->style).text : "");
}

static void add_duration_and_error(const struct page *page, struct text_table *table,
                                   struct duration duration)
{
    const struct duration error = {ceil(duration.error),
                                   duration.seconds < 0 ? -1 : duration_in_seconds(duration).error,
                                   FIGURE_EXACT, 0};
    const bool has_error = duration.certainty == FIGURE_ESTIMATE && duration.error > 0;
    add_duration(page, table, duration);
    text_table_add(table, has_error ? format_duration(error, page->style).text : "");
}

static void add_whole(const struct page *page, struct text_table *table, uint64_t count)
{
    text_table_add(table, format_whole(exactly((double)count), page->style).text);
}

static void add_priority(const struct page *page, struct text_table *table, bool known, int32_t priority)
{
    text_table_add(
        table,
        format_whole((struct figure){priority, known ? FIGURE_EXACT : FIGURE_UNKNOWN, 0}, page->style).text);
}

static void add_blanks(struct text_table *table, size_t count)
{
    while (count--)
        text_table_add(table, "");
}

static void finish_table(const struct page *page, const char *title, struct text_table *table)
{
    fprintf(page->to, "\n%s\n", title);
    text_table_finish(table, page->to, page->style.ascii);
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
    if (settings_get(settings, SETTING_BAUD, 0))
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

static void print_length(const struct page *page)
{
    const struct figures *figures = page->figures;
    const uint64_t clock = settings_get(&page->snapshot->settings, SETTING_CLOCK_HZ, 0);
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
    fputs(page->figures->losses.events ? "Lost   " : "Lost     nothing", page->to);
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

static void add_interrupt(const struct page *page, struct text_table *table,
                          const struct interrupt_figures *row)
{
    struct name_buffer buffer;

    if (row->number >= EXCEPTION_FIRST_IRQ)
        add_whole(page, table, (uint64_t)row->number - EXCEPTION_FIRST_IRQ);
    else
        add_blanks(table, 1);
    text_table_add(table, name_interrupt_row(page->firmware, row, &buffer));
    add_priority(page, table, row->has_priority, row->priority);
    add_load(page, table, row->load);
    text_table_add(table, format_whole(row->count, page->style).text);
    text_table_add(table,
                   format_whole((struct figure){(double)row->measured,
                                                row->count.certainty ? FIGURE_EXACT : FIGURE_UNKNOWN, 0},
                                page->style)
                       .text);
    add_rate(page, table, row->rate);
    add_duration(page, table, row->period.mean);
    add_duration(page, table, row->jitter);
    text_table_add(
        table,
        format_whole((struct figure){row->depth, row->depth ? FIGURE_EXACT : FIGURE_UNKNOWN, 0}, page->style)
            .text);
}

static void add_durations(const struct page *page, struct text_table *table,
                          const struct interrupt_figures *row, bool wall)
{
    const struct spread *spread = wall ? &row->wall : &row->self;
    struct name_buffer buffer;
    text_table_add(table, wall ? "" : name_interrupt_row(page->firmware, row, &buffer));
    text_table_add(table, wall ? "wall" : "self");
    add_duration_and_error(page, table, spread->mean);
    add_duration(page, table, spread->min);
    add_duration_and_error(page, table, spread->p50);
    add_duration(page, table, spread->p99);
    add_duration(page, table, spread->max);
    if (!wall && page->figures == &page->snapshot->window)
        add_duration(page, table, row->worst);
    else
        add_blanks(table, 1);
}

static void print_interrupts(const struct page *page)
{
    const char *const error = format_plus_minus(page->style);
    const char *const count_headings[] = {"IRQ",  "<NAME", "PRIO",   "CPU",    error,   "COUNT", "TIMED",
                                          "RATE", error,   "PERIOD", "JITTER", "DEPTH", NULL};
    const char *const time_headings[] = {"<NAME", "<TIME", "MEAN", error,   "MIN", "P50",
                                         error,   "P99",   "MAX",  "WORST", NULL};
    const struct figures *figures = page->figures;
    struct ranked order[EXCEPTION_COUNT];
    if (!figures->interrupt_count)
        return;
    for (size_t i = 0; i < figures->interrupt_count; i++)
        order[i] = (struct ranked){figures->interrupts[i].load.value, figures->interrupts[i].count.value, i};
    qsort(order, figures->interrupt_count, sizeof order[0], busiest_first);

    struct text_table *counts = text_table_new(count_headings), *times = NULL;
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        const struct interrupt_figures *row = &figures->interrupts[order[i].index];
        add_interrupt(page, counts, row);
        if (!row->worst.certainty)
            continue;
        times = times ? times : text_table_new(time_headings);
        add_durations(page, times, row, false);
        if (row->wall.total_cycles != row->self.total_cycles)
            add_durations(page, times, row, true);
    }
    finish_table(page, "Interrupts", counts);
    if (times)
        finish_table(page, "Interrupt durations (wall time is given where it was preempted)", times);
}

static void print_tasks(const struct page *page)
{
    const char *const error = format_plus_minus(page->style);
    const char *const headings[] = {"<NAME", "PRIO",       "CPU",     error,          "SWITCHES", "RATE",
                                    error,   "MEAN SLICE", "LONGEST", "LONGEST AWAY", NULL};
    const struct figures *figures = page->figures;
    struct ranked order[TASK_LIMIT + 1];
    if (!figures->task_count)
        return;
    for (size_t i = 0; i < figures->task_count; i++)
        order[i] = (struct ranked){figures->tasks[i].load.value, figures->tasks[i].switches.value, i};
    qsort(order, figures->task_count, sizeof order[0], busiest_first);

    struct text_table *table = text_table_new(headings);
    for (size_t i = 0; i < figures->task_count; i++) {
        const struct task_figures *row = &figures->tasks[order[i].index];
        struct name_buffer buffer;
        text_table_add(table, name_context(page->firmware, figures, row->context, &buffer));
        add_priority(page, table, row->has_priority, row->priority);
        add_load(page, table, row->load);
        text_table_add(table, format_whole(row->switches, page->style).text);
        add_rate(page, table, row->switch_rate);
        add_duration(page, table, row->slice.mean);
        add_duration(page, table, row->slice.max);
        add_duration(page, table, row->away);
    }
    if (figures->taskless_load.value >= 0.0005) {
        text_table_add(table, "(task unknown)");
        add_blanks(table, 1);
        add_load(page, table, figures->taskless_load);
        add_blanks(table, 6);
    }
    char title[96];
    snprintf(title, sizeof title, "Tasks (%s context switches)",
             format_whole(figures->switches, page->style).text);
    finish_table(page, figures->switches.certainty ? title : "Tasks", table);
}

static void add_samples(const struct page *page, struct text_table *table, uint64_t samples,
                        struct figure share)
{
    add_percent(page, table, share);
    text_table_add(table, format_share_error(share).text);
    add_whole(page, table, samples);
}

static void add_rest(const struct page *page, struct text_table *table, size_t rows, uint64_t samples,
                     struct figure share)
{
    char label[40];
    if (rows <= page->most_rows)
        return;
    snprintf(label, sizeof label, "(%zu more)", rows - page->most_rows);
    add_samples(page, table, samples, share);
    add_blanks(table, 1);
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
        text_table_add(table, page->figures->has_thread
                                  ? name_context(page->firmware, page->figures, row->context, &buffer)
                                  : "");
        text_table_add(table, name_function(row, &buffer));
        samples -= row->samples;
        weight -= row->weight;
    }
    add_rest(page, table, hot->count, samples, figures_sample_load(page->figures, weight));
    finish_table(page, "Functions", table);
}

static void print_lines(const struct page *page, const struct hot_functions *hot)
{
    const char *const headings[] = {"CPU", format_plus_minus(page->style), "SAMPLES", "<LINE", "<FUNCTION",
                                    NULL};
    struct hot_lines lines = hot_lines_collect(hot, NULL, page->store, LINES_INNERMOST, LOOKUP_WAIT);
    struct text_table *table = lines.count ? text_table_new(headings) : NULL;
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
        text_table_add(table, row->image == page->figures->image
                                  ? function
                                  : name_outdated(function, row->image, &buffer));
    }
    if (table) {
        add_rest(page, table, lines.count, samples, figures_line_load(page->figures, weight));
        finish_table(page, "Lines", table);
    }
    hot_lines_free(&lines);
}

static void print_diagnostic(const struct page *page, const struct diagnostic *diagnostic)
{
    char words[sizeof diagnostic->message], *rest;
    int column = fprintf(page->to, "%s ", diagnostic->severity == SEVERITY_WARNING ? "Warning" : "Note");
    column += text_print(page->to, diagnostic->code, page->style.ascii) + fprintf(page->to, ":");
    memcpy(words, diagnostic->message, sizeof words);
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (column + 1 + text_width(word, page->style.ascii) > WRAP_COLUMN)
            column = fprintf(page->to, "\n ") - 1;
        column += fprintf(page->to, " ");
        column += text_print(page->to, word, page->style.ascii);
    }
    fputc('\n', page->to);
}

void text_report_print(FILE *to, const struct snapshot *snapshot, const struct figures *figures,
                       struct image_store *store, struct text_report_options options)
{
    const struct page page = {.to = to,
                              .snapshot = snapshot,
                              .figures = figures,
                              .store = store,
                              .firmware = chip_names_firmware(store, snapshot->image),
                              .style = {.ascii = !text_locale_is_utf8()},
                              .most_rows = options.most_rows};
    print_summary(&page);
    print_interrupts(&page);
    print_tasks(&page);
    struct hot_functions hot = hot_functions_collect(figures, store, CONTEXT_ANY);
    if (hot.count)
        print_functions(&page, &hot);
    if (options.lines)
        print_lines(&page, &hot);
    hot_functions_free(&hot);
    text_print_measurements(to, figures, store, page.most_rows, page.style);
    for (size_t i = 0; i < figures->diagnostic_count; i++) {
        fputs(i ? "" : "\n", to);
        print_diagnostic(&page, &figures->diagnostics[i]);
    }
}

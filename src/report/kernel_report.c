/* Tasks' conditions, stacks, heaps and findings, in the report as text. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/format/text_table.h"
#include "src/format/watch_words.h"
#include "src/query/fault_lines.h"
#include "src/query/kernel_findings.h"
#include "src/query/names.h"
#include "src/query/task_words.h"
#include "src/report/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAR_WIDTH = 10,
    PLOT_WIDTH = 20,
};

void kernel_report_print_findings(FILE *to, const struct snapshot *snapshot, struct image_store *store)
{
    const struct kernel_findings findings = kernel_findings_make(snapshot, store);
    for (size_t i = 0; i < findings.count; i++) {
        fputs(i ? "" : "\n", to);
        text_print_wrapped(to, findings.rows[i].text,
                           fprintf(to, "%s:", trouble_names(findings.rows[i].trouble)->title), 2,
                           !text_locale_is_utf8());
    }
    free(findings.rows);
}

static void add_share(struct text_table *table, struct figure share, struct format_style style)
{
    char bar[BAR_WIDTH * sizeof "█"] = "";
    const long filled = lround(fmin(share.value, 1) * BAR_WIDTH);
    for (size_t i = 0, used = 0; share.certainty && i < BAR_WIDTH; i++)
        used += (size_t)snprintf(bar + used, sizeof bar - used, "%s",
                                 (long)i < filled ? (style.ascii ? "#" : "█") : (style.ascii ? "." : "░"));
    text_table_add(table, format_percent(share, style).text);
    text_table_add(table, bar);
}

static void print_states(FILE *to, const struct snapshot *snapshot, const struct firmware *names,
                         struct format_style style)
{
    static const char *const headings[] = {"<NAME", "<STATE", "PRIO", "<WAITS FOR", "LAST RAN",
                                           "BYTES", "STACK",  "<",    NULL};
    const struct figures *total = &snapshot->total;
    const struct kernel_figures *kernel = &snapshot->kernel;
    struct text_table *table = text_table_new(headings);
    for (const struct task_figures *task = total->tasks; task < total->tasks + total->task_count; task++) {
        const struct task_status *status = &task->condition.status;
        struct name_buffer buffer;
        if (!task->condition.is_read)
            continue;
        text_table_add(table, name_task(names, task, &buffer));
        text_table_add(table, status->state ? task_state_name(status->state) : "-");
        text_table_add(table, priority_words(task).text);
        text_table_add(table, wait_words(names, total, &task->condition).text);
        text_table_add(table, last_ran_words(&task->condition, style).text);
        text_table_add(
            table,
            stack_words(status->flags & STATUS_HAS_STACK_USED, status->stack_used, status->stack_size).text);
        add_share(table, stack_share(status), style);
    }
    if (kernel->has_main_stack || kernel->main_stack_size) {
        text_table_add(table, "(main stack)");
        for (int i = 0; i < 4; i++)
            text_table_add(table, "");
        text_table_add(
            table,
            stack_words(kernel->has_main_stack, kernel->main_stack_used, kernel->main_stack_size).text);
        add_share(table, main_stack_share(kernel), style);
    }
    text_table_finish(table, "States and stacks, as last read (a base priority or a holder is in brackets)",
                      to, style.ascii);
}

static void print_backtraces(FILE *to, const struct snapshot *snapshot, struct image_store *store, bool ascii)
{
    static const char *const headings[] = {"<NAME", "<FUNCTION", "<LINE", NULL};
    const struct figures *total = &snapshot->total;
    struct text_table *table = text_table_new(headings);
    for (const struct task_figures *task = total->tasks; task < total->tasks + total->task_count; task++) {
        struct code_place places[CODE_PLACE_LIMIT];
        const struct backtrace *backtrace = &task->condition.status.backtrace;
        const size_t count = backtrace_places(backtrace, store, snapshot->build, LOOKUP_WAIT, places);
        for (size_t i = 0; i < count; i++) {
            struct name_buffer buffer;
            text_table_add(table,
                           i ? "" : name_task(image_store_names(store, snapshot->build), task, &buffer));
            text_table_add(table, places[i].function ? places[i].function
                                                     : object_words(places[i].address, "").text);
            text_table_add(table, line_words(&places[i]).text);
        }
        if (!count || backtrace_is_whole(backtrace))
            continue;
        text_table_add(table, "");
        text_table_add(table, "(callers may be missing)");
        text_table_add(table, "");
    }
    text_table_finish(table, "Where tasks wait, the innermost call first", to, ascii);
}

static void print_heaps(FILE *to, const struct kernel_figures *kernel, struct format_style style)
{
    static const char *const headings[] = {"<NAME", "SIZE",  "FREE",    "LEAST", "PEAK",
                                           "<",     "TREND", "<IN USE", NULL};
    struct text_table *table = text_table_new(headings);
    for (size_t i = 0; i < kernel->heap_count; i++) {
        const struct heap_figures *heap = &kernel->heaps[i];
        const struct heap_status *status = &heap->status;
        char plot[PLOT_WIDTH * sizeof "█"];
        for (size_t column = 0, used = 0; column < PLOT_WIDTH; column++)
            used += (size_t)snprintf(plot + used, sizeof plot - used, "%s",
                                     plot_symbol(heap_plot_at(heap, column, PLOT_WIDTH), style.ascii));
        text_table_add(table, heap_name(heap).text);
        text_table_add(table,
                       status->flags & HEAP_HAS_SIZE ? format_whole(exactly(status->size), style).text : "-");
        text_table_add(table, format_whole(exactly(status->free), style).text);
        text_table_add(table, least_free_words(heap, style).text);
        add_share(table, heap_peak_share(heap), style);
        text_table_add(table, trend_words(heap, style).text);
        text_table_add(table, plot);
    }
    text_table_finish(table, "Heaps, in bytes", to, style.ascii);
}

void kernel_report_print(FILE *to, const struct snapshot *snapshot, struct image_store *store)
{
    const struct format_style style = {.ascii = !text_locale_is_utf8()};
    print_states(to, snapshot, image_store_names(store, snapshot->build), style);
    print_backtraces(to, snapshot, store, style.ascii);
    print_heaps(to, &snapshot->kernel, style);
}

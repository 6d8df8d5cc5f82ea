#include "src/report/text_measurements.h"

#include "probe/base/memory.h"
#include "src/format/text_table.h"
#include "src/query/names.h"
#include "src/report/text_watch.h"

#include <stdlib.h>

void text_print_calls(FILE *to, const struct call_summary *summary, size_t most_rows,
                      struct format_style style)
{
    static const char *const headings[] = {"CPU", "CALLS", "SELF", "INCLUSIVE", "LONGEST", "<FUNCTION", NULL};
    if (!summary->count)
        return;
    struct text_table *table = text_table_new(headings);
    for (const struct called_function *row = summary->rows;
         row < summary->rows + MIN_OF(summary->count, most_rows); row++) {
        struct name_buffer buffer;
        text_table_add(table, format_percent(row->load, style).text);
        text_table_add(table, format_whole(row->calls, style).text);
        text_table_add(table, format_duration(row->self, style).text);
        text_table_add(table, format_duration(row->inclusive, style).text);
        text_table_add(table, format_duration(row->longest, style).text);
        text_table_add(table, name_function(&row->code, &buffer));
    }
    fputs("\nCalls\n", to);
    text_table_finish(table, to, style.ascii);
    if (summary->count > most_rows)
        fprintf(to, "and %zu more\n", summary->count - most_rows);
}

static void print_spans(FILE *to, const struct measurements *measured, struct format_style style)
{
    static const char *const headings[] = {"<UNIT", "OPERATIONS", "BUSY", "SHARE", "MEAN", "LONGEST", NULL};
    struct text_table *table = text_table_new(headings);
    for (const struct span_figures *row = measured->spans; row < measured->spans + measured->span_count;
         row++) {
        text_table_add(table, row->name);
        text_table_add(table, format_whole(row->operations, style).text);
        text_table_add(table, format_duration(row->busy, style).text);
        text_table_add(table, format_percent(row->share, style).text);
        text_table_add(table, format_duration(row->mean, style).text);
        text_table_add(table, format_duration(row->longest, style).text);
    }
    text_table_add(table, NAME_ALL_IDLE);
    text_table_add(table, "");
    text_table_add(table, format_duration(measured->all_idle, style).text);
    text_table_add(table, format_percent(measured->all_idle_share, style).text);
    text_table_add(table, "");
    text_table_add(table, "");
    fputs("\nSpans\n", to);
    text_table_finish(table, to, style.ascii);
}

static void print_span_counters(FILE *to, const struct measurements *measured, struct format_style style)
{
    static const char *const headings[] = {"<UNIT", "TOTAL", "<COUNTER", "OF", "<WHOLE", "RATIO", NULL};
    struct text_table *table = text_table_new(headings);
    for (size_t i = 0; i < measured->span_counter_count; i++) {
        const struct span_counter *row = &measured->span_counters[i];
        const bool is_ratio = row->whole_name[0];
        text_table_add(table, measured->spans[row->unit].name);
        text_table_add(table,
                       format_whole((struct figure){(double)row->amount, row->certainty, 0}, style).text);
        text_table_add(table, row->name);
        text_table_add(
            table,
            is_ratio ? format_whole((struct figure){(double)row->whole, row->certainty, 0}, style).text : "");
        text_table_add(table, row->whole_name);
        text_table_add(table, is_ratio ? format_percent(row->ratio, style).text : "");
    }
    fputs("\nCounters of spans\n", to);
    text_table_finish(table, to, style.ascii);
}

void text_print_measurements(FILE *to, const struct figures *figures, struct image_store *store,
                             size_t most_rows, struct format_style style)
{
    const struct measurements *measured = &figures->measurements;
    const struct call_summary calls = call_summary_make(figures, store, (struct call_filter){0});
    text_print_calls(to, &calls, most_rows, style);
    free(calls.rows);
    if (measured->span_count)
        print_spans(to, measured, style);
    if (measured->span_counter_count)
        print_span_counters(to, measured, style);
    text_print_watch(to, measured, style);
}

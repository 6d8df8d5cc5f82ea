#include "src/report/text_watch.h"

#include "src/format/text_table.h"
#include "src/format/watch_words.h"

#include <math.h>

enum {
    PLOT_WIDTH = 20,
    PLOT_LEVELS = 8,
};

static void add_plot(struct text_table *table, const struct variable_figures *row, bool ascii)
{
    static const char *const levels[2][PLOT_LEVELS] = {{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
                                                       {"_", ".", ":", "-", "=", "+", "*", "#"}};
    char text[PLOT_WIDTH * sizeof "█"];
    size_t used = 0;
    for (size_t column = 0; column < PLOT_WIDTH; column++) {
        const double height = variable_plot_at(row, column, PLOT_WIDTH);
        used += (size_t)snprintf(text + used, sizeof text - used, "%s",
                                 height < 0 ? " " : levels[ascii][lround(height * (PLOT_LEVELS - 1))]);
    }
    text_table_add(table, text);
}

static void print_variables(FILE *to, const struct measurements *measured, struct format_style style)
{
    static const char *const headings[] = {"<NAME",  "<TYPE", "VALUE",       "MIN",   "MAX",
                                           "WRITES", "RATE",  "OTHER WIDTH", "<PLOT", NULL};
    struct text_table *table = text_table_new(headings);
    for (size_t i = 0; i < measured->variable_count; i++) {
        const struct variable_figures *row = &measured->variables[i];
        text_table_add(table, row->name);
        text_table_add(table, format_value_type(row->form).text);
        text_table_add(table, format_value(row->form, &row->value).text);
        text_table_add(table, format_value(row->form, &row->least).text);
        text_table_add(table, format_value(row->form, &row->most).text);
        text_table_add(table, format_whole(row->writes, style).text);
        text_table_add(table, format_rate(row->rate, style).text);
        text_table_add(table, row->misfits ? format_whole(exactly((double)row->misfits), style).text : "");
        add_plot(table, row, style.ascii);
    }
    fputs("\nVariables\n", to);
    text_table_finish(table, to, style.ascii);
}

static void print_counters(FILE *to, const struct measurements *measured, struct format_style style)
{
    static const char *const headings[] = {"<COUNTER", "OF CYCLES", "COUNT", "TIME ON", NULL};
    struct text_table *table = text_table_new(headings);
    for (enum event_counter counter = 0; counter < EVENT_COUNTER_COUNT; counter++) {
        const struct counter_figures *row = &measured->counters[counter];
        text_table_add(table, event_counter_meaning(counter));
        text_table_add(table, format_percent(row->share, style).text);
        text_table_add(table, format_whole(row->count, style).text);
        text_table_add(table, format_percent(row->time_on, style).text);
    }
    fputs("\nEvent counters\n", to);
    text_table_finish(table, to, style.ascii);
    fprintf(to, "Cycles per instruction, while awake: %s\n" COUNTER_RESOLUTION_NOTE "\n",
            format_ratio(measured->cycles_per_instruction).text);
}

void text_print_watch(FILE *to, const struct measurements *measured, struct format_style style)
{
    const char *heading = "\nPMU overflows\n";
    if (measured->variable_count)
        print_variables(to, measured, style);
    if (measured->has_counters)
        print_counters(to, measured, style);
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++) {
        if (!measured->pmu_overflows[i].certainty)
            continue;
        fprintf(to, "%scounter %zu: %s\n", heading, i, format_whole(measured->pmu_overflows[i], style).text);
        heading = "";
    }
}

/* The report's tables, as RFC 4180 has it: all in one, with the first column telling them apart, or just one.
 */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/export/export.h"
#include "src/format/watch_words.h"
#include "src/query/call_summary.h"
#include "src/query/derived.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum table {
    INTERRUPTS,
    TASKS,
    FUNCTIONS,
    LINES,
    CALLS,
    SPANS,
    COUNTERS,
    VARIABLES,
    EVENTS,
    TABLE_COUNT
};

static const char *const table_names[TABLE_COUNT] = {"interrupts", "tasks",    "functions", "lines", "calls",
                                                     "spans",      "counters", "variables", "events"};
static const char table_letters[TABLE_COUNT + 1] = "itflcsnve";

/* Once released, a column keeps its place. */
#define SPREAD(X, name, tables)                                                                              \
    X(name##_total_cycles, tables)                                                                           \
    X(name##_min_cycles, tables)                                                                             \
    X(name##_mean_cycles, tables)                                                                            \
    X(name##_p50_cycles, tables) X(name##_p99_cycles, tables) X(name##_max_cycles, tables)
#define EVERY_TABLE "itflcsnve"
// clang-format off
#define COLUMNS(X) \
    X(table, "") X(name, EVERY_TABLE) X(number, "i") X(id, "t") X(address, "fc") X(file, "l") X(line, "l") \
    X(priority, "it") X(count, "itcsve") X(rate_hz, "itv") X(load, "itflc") X(samples, "itfl") X(share, "flsne") \
    X(cycles, "tcs") X(measured, "ics") X(delayed, "i") X(depth, "i") \
    SPREAD(X, self, "i") SPREAD(X, wall, "i") SPREAD(X, period, "i") X(jitter_cycles, "i") \
    X(slice_mean_cycles, "t") X(slice_max_cycles, "t") X(longest_away_cycles, "t") \
    X(inclusive_cycles, "c") X(longest_cycles, "cs") X(unit, "n") X(amount, "n") X(whole_name, "n") X(whole, "n") \
    X(type, "v") X(value, "ve") X(min, "v") X(max, "v") X(other_width_writes, "v") X(time_on, "e") \
    X(clock_hz, "itcs") X(estimates, EVERY_TABLE) X(lower_bounds, EVERY_TABLE) X(errors, EVERY_TABLE)
// clang-format on

#define AS_NUMBER(name, tables) COLUMN_##name,
enum column {
    COLUMNS(AS_NUMBER) COLUMN_COUNT
};

#define AS_ROW(name, tables) {#name, tables},
static const struct {
    const char *name;
    const char *tables; /* that have it, by their letters */
} columns[COLUMN_COUNT] = {COLUMNS(AS_ROW)};

struct row {
    struct cell {
        const char *text; /* raw; NULL for a number, or for nothing */
        char number[32];
        enum certainty certainty;
        double error;
    } cells[COLUMN_COUNT];
};

const char *csv_table_named(const char *name)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        if (strcmp(name, table_names[i]) == 0)
            return table_names[i];
    return NULL;
}

/* A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. */
static void write_text(FILE *to, const char *raw)
{
    char *plain = text_plain(raw, "");
    const char first = plain[strspn(plain, " ")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", to);
    for (const char *at = plain; *at; at++) {
        if (*at == '"')
            fputc('"', to);
        fputc(*at, to);
    }
    fputc('"', to);
    free(plain);
}

static bool is_shown(const struct export_job *job, enum column column)
{
    enum table table = 0;
    while (job->table && job->table != table_names[table])
        table++;
    return !job->table || strchr(columns[column].tables, table_letters[table]);
}

static void write_marked(FILE *to, const struct row *row, enum certainty certainty)
{
    const char *separator = "";
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (row->cells[column].certainty == certainty) {
            fprintf(to, "%s%s", separator, columns[column].name);
            separator = " ";
        }
    }
}

/* As in "load=0.0031 share=0.0031". */
static void write_errors(FILE *to, const struct row *row)
{
    const char *separator = "";
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (row->cells[column].certainty && row->cells[column].error > 0) {
            fprintf(to, "%s%s=%.6g", separator, columns[column].name, row->cells[column].error);
            separator = " ";
        }
    }
}

/* Without a row, the heading. */
static void write_row(const struct export_job *job, const struct row *row)
{
    const char *separator = "";
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (!is_shown(job, column))
            continue;
        fputs(separator, job->to);
        separator = ",";
        if (!row)
            fputs(columns[column].name, job->to);
        else if (column == COLUMN_estimates || column == COLUMN_lower_bounds)
            write_marked(job->to, row, column == COLUMN_estimates ? FIGURE_ESTIMATE : FIGURE_AT_LEAST);
        else if (column == COLUMN_errors)
            write_errors(job->to, row);
        else if (row->cells[column].text)
            write_text(job->to, row->cells[column].text);
        else
            fputs(row->cells[column].number, job->to);
    }
    fputs("\r\n", job->to);
}

static void put_figure(struct row *row, enum column column, struct figure figure, int decimals)
{
    struct cell *cell = &row->cells[column];
    cell->certainty = figure.certainty;
    cell->error = figure.error;
    if (figure.certainty)
        snprintf(cell->number, sizeof cell->number, "%.*f", decimals, figure.value);
}

/* An event a day is 0.000012 Hz. */
static void put_rate(struct row *row, struct figure rate)
{
    put_figure(row, COLUMN_rate_hz, rate, rate.value > 0 && rate.value < 1 ? 9 : 3);
}

static void put_count(struct row *row, enum column column, bool known, uint64_t count)
{
    if (known)
        snprintf(row->cells[column].number, sizeof row->cells[column].number, "%" PRIu64, count);
}

static void put_address(struct row *row, enum column column, uint32_t address)
{
    snprintf(row->cells[column].number, sizeof row->cells[column].number, "0x%08" PRIx32, address);
}

static void put_cycles(struct row *row, enum column column, struct duration duration)
{
    put_figure(row, column, (struct figure){duration.cycles, duration.certainty, duration.error}, 0);
}

static void put_spread(struct row *row, enum column first, const struct spread *spread)
{
    const struct duration parts[] = {spread->min, spread->mean, spread->p50, spread->p99, spread->max};
    put_count(row, first, spread->count, spread->total_cycles);
    for (unsigned i = 0; i < COUNT_OF(parts); i++)
        put_cycles(row, first + 1 + i, parts[i]);
}

static struct row begin_row(enum table table, const char *name)
{
    return (struct row){.cells = {[COLUMN_table].text = table_names[table], [COLUMN_name].text = name}};
}

static void end_row(struct export_job *job, struct row *row, bool wanted)
{
    const uint64_t clock = settings_get(&job->cores->snapshot->settings, SETTING_CLOCK_HZ, 0);
    put_count(row, COLUMN_clock_hz, clock && !job->cores->snapshot->total.mixed_clocks, clock);
    if (wanted)
        write_row(job, row);
    ++*(wanted ? &job->written : &job->skipped);
}

static void write_interrupts(struct export_job *job, const struct export_core *core)
{
    const struct figures *total = &core->snapshot->total;
    for (const struct interrupt_figures *it = total->interrupts;
         it < total->interrupts + total->interrupt_count; it++) {
        struct name_buffer buffer;
        struct row row = begin_row(INTERRUPTS, name_interrupt_row(core->names, it, &buffer));
        put_count(&row, COLUMN_number, true, it->number);
        put_figure(&row, COLUMN_priority, (struct figure){it->priority, it->has_priority, 0}, 0);
        put_figure(&row, COLUMN_count, it->count, 0);
        put_rate(&row, it->rate);
        put_figure(&row, COLUMN_load, it->load, 6);
        put_count(&row, COLUMN_samples, true, it->samples);
        put_count(&row, COLUMN_measured, true, it->measured);
        put_count(&row, COLUMN_delayed, true, it->delayed);
        put_count(&row, COLUMN_depth, it->depth, it->depth);
        put_spread(&row, COLUMN_self_total_cycles, &it->self);
        put_spread(&row, COLUMN_wall_total_cycles, &it->wall);
        put_spread(&row, COLUMN_period_total_cycles, &it->period);
        put_cycles(&row, COLUMN_jitter_cycles, it->jitter);
        end_row(job, &row, core->selected.contexts[it->number]);
    }
}

static void write_tasks(struct export_job *job, const struct export_core *core)
{
    const struct figures *total = &core->snapshot->total;
    for (const struct task_figures *task = total->tasks; task < total->tasks + total->task_count; task++) {
        struct name_buffer buffer;
        struct row row = begin_row(TASKS, name_context(core->names, total, task->context, &buffer));
        if (task->context != CONTEXT_OTHER_TASKS)
            put_address(&row, COLUMN_id, task->id);
        put_figure(&row, COLUMN_priority, (struct figure){task->priority, task->has_priority, 0}, 0);
        put_figure(&row, COLUMN_count, task->switches, 0);
        put_rate(&row, task->switch_rate);
        put_figure(&row, COLUMN_load, task->load, 6);
        put_count(&row, COLUMN_samples, total->has_thread, task->samples);
        put_count(&row, COLUMN_cycles, total->timed && total->has_thread, task->cycles);
        put_cycles(&row, COLUMN_slice_mean_cycles, task->slice.mean);
        put_cycles(&row, COLUMN_slice_max_cycles, task->slice.max);
        put_cycles(&row, COLUMN_longest_away_cycles, task->away);
        end_row(job, &row, core->selected.contexts[task->context]);
    }
}

static void put_samples(struct row *row, uint64_t samples, struct figure share)
{
    put_count(row, COLUMN_samples, true, samples);
    put_figure(row, COLUMN_share, share, 6);
    put_figure(row, COLUMN_load, share, 6);
}

static void write_functions(struct export_job *job, const struct hot_functions *hot)
{
    for (const struct hot_function *function = hot->rows; function < hot->rows + hot->count; function++) {
        struct name_buffer buffer;
        struct row row = begin_row(FUNCTIONS, name_function(function, &buffer));
        if (function->address % 2 == 0)
            put_address(&row, COLUMN_address, function->address);
        put_samples(
            &row, function->samples,
            derived_function_share(&job->cores->snapshot->total, function->weight, job->cores->selected.all));
        end_row(job, &row, true);
    }
}

static void write_lines(struct export_job *job, const struct hot_functions *hot)
{
    struct hot_lines lines = hot_lines_collect(hot, NULL, job->cores->store, LINES_INNERMOST, LOOKUP_WAIT);
    for (const struct hot_line *line = lines.rows; line < lines.rows + lines.count; line++) {
        struct row row = begin_row(LINES, line->function);
        row.cells[COLUMN_file].text = line->file;
        put_count(&row, COLUMN_line, true, line->line);
        put_samples(&row, line->samples,
                    derived_line_share(&job->cores->snapshot->total, line->weight, job->cores->selected.all));
        end_row(job, &row, true);
    }
    hot_lines_free(&lines);
}

static void write_calls(struct export_job *job, const struct export_core *core)
{
    const struct call_summary summary = call_summary_make(&core->snapshot->total, core->store,
                                                          (struct call_filter){.selected = &core->selected});
    for (const struct called_function *it = summary.rows; it < summary.rows + summary.count; it++) {
        struct name_buffer buffer;
        struct row row = begin_row(CALLS, name_function(&it->code, &buffer));
        put_address(&row, COLUMN_address, it->code.address);
        put_figure(&row, COLUMN_count, it->calls, 0);
        put_figure(&row, COLUMN_load, it->load, 6);
        put_count(&row, COLUMN_measured, true, it->measured);
        put_cycles(&row, COLUMN_cycles, it->self);
        put_cycles(&row, COLUMN_inclusive_cycles, it->inclusive);
        put_cycles(&row, COLUMN_longest_cycles, it->longest);
        end_row(job, &row, true);
    }
    free(summary.rows);
}

static void write_spans(struct export_job *job, const struct measurements *measured)
{
    if (!measured->span_count)
        return;
    for (const struct span_figures *it = measured->spans; it < measured->spans + measured->span_count; it++) {
        struct row row = begin_row(SPANS, it->name);
        put_figure(&row, COLUMN_count, it->operations, 0);
        put_figure(&row, COLUMN_share, it->share, 6);
        put_count(&row, COLUMN_measured, true, it->measured);
        put_cycles(&row, COLUMN_cycles, it->busy);
        put_cycles(&row, COLUMN_longest_cycles, it->longest);
        end_row(job, &row, true);
    }
    struct row row = begin_row(SPANS, NAME_ALL_IDLE);
    put_figure(&row, COLUMN_share, measured->all_idle_share, 6);
    put_cycles(&row, COLUMN_cycles, measured->all_idle);
    end_row(job, &row, true);
}

static void write_span_counters(struct export_job *job, const struct measurements *measured)
{
    for (size_t i = 0; i < measured->span_counter_count; i++) {
        const struct span_counter *it = &measured->span_counters[i];
        struct row row = begin_row(COUNTERS, it->name);
        row.cells[COLUMN_unit].text = measured->spans[it->unit].name;
        row.cells[COLUMN_whole_name].text = it->whole_name[0] ? it->whole_name : NULL;
        put_figure(&row, COLUMN_amount, (struct figure){(double)it->amount, it->certainty, 0}, 0);
        put_figure(&row, COLUMN_whole,
                   (struct figure){(double)it->whole, it->whole_name[0] ? it->certainty : FIGURE_UNKNOWN, 0},
                   0);
        put_figure(&row, COLUMN_share, it->ratio, 6);
        end_row(job, &row, true);
    }
}

/* Numbers stay bare, or a negative one would be taken for a formula. */
static void put_value(struct row *row, enum column column, struct value_form form,
                      const struct variable_value *value, struct value_text *spelt)
{
    struct cell *cell = &row->cells[column];
    *spelt = value_spelling(form, value);
    cell->certainty = value->certainty;
    if (value->certainty && (value->name[0] || form.type == VALUE_CHAR))
        cell->text = spelt->text;
    else if (value->certainty)
        text_copy(cell->number, sizeof cell->number, spelt->text);
}

static void write_variables(struct export_job *job, const struct measurements *measured)
{
    for (size_t i = 0; i < measured->variable_count; i++) {
        const struct variable_figures *it = &measured->variables[i];
        struct value_text spelt[3];
        struct row row = begin_row(VARIABLES, it->name);
        row.cells[COLUMN_type].text = value_type_name(it->form);
        put_figure(&row, COLUMN_count, it->writes, 0);
        put_rate(&row, it->rate);
        put_value(&row, COLUMN_value, it->form, &it->value, &spelt[0]);
        put_value(&row, COLUMN_min, it->form, &it->least, &spelt[1]);
        put_value(&row, COLUMN_max, it->form, &it->most, &spelt[2]);
        put_count(&row, COLUMN_other_width_writes, it->writes.certainty, it->misfits);
        end_row(job, &row, true);
    }
}

static void write_events(struct export_job *job, const struct measurements *measured)
{
    struct row row;
    for (enum event_counter counter = 0; measured->has_counters && counter < EVENT_COUNTER_COUNT; counter++) {
        row = begin_row(EVENTS, event_counter_name(counter));
        put_figure(&row, COLUMN_count, measured->counters[counter].count, 0);
        put_figure(&row, COLUMN_share, measured->counters[counter].share, 6);
        put_figure(&row, COLUMN_time_on, measured->counters[counter].time_on, 6);
        end_row(job, &row, true);
    }
    row = begin_row(EVENTS, "cycles_per_instruction");
    put_figure(&row, COLUMN_value, measured->cycles_per_instruction, 3);
    if (measured->has_counters)
        end_row(job, &row, true);
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++) {
        char name[32];
        snprintf(name, sizeof name, "pmu_%zu_overflows", i);
        row = begin_row(EVENTS, name);
        put_figure(&row, COLUMN_count, measured->pmu_overflows[i], 0);
        if (measured->pmu_overflows[i].certainty)
            end_row(job, &row, true);
    }
}

static bool is_wanted(const struct export_job *job, enum table table)
{
    return !job->table || job->table == table_names[table];
}

static bool write_csv(struct export_job *job, struct error *error)
{
    const struct export_core *core = job->cores;
    struct hot_functions hot = selection_functions(&core->selected, &core->snapshot->total, core->store);
    (void)error;
    write_row(job, NULL);
    if (is_wanted(job, INTERRUPTS))
        write_interrupts(job, core);
    if (is_wanted(job, TASKS))
        write_tasks(job, core);
    if (is_wanted(job, FUNCTIONS))
        write_functions(job, &hot);
    if (is_wanted(job, LINES))
        write_lines(job, &hot);
    if (is_wanted(job, CALLS))
        write_calls(job, core);
    if (is_wanted(job, SPANS))
        write_spans(job, &core->snapshot->total.measurements);
    if (is_wanted(job, COUNTERS))
        write_span_counters(job, &core->snapshot->total.measurements);
    if (is_wanted(job, VARIABLES))
        write_variables(job, &core->snapshot->total.measurements);
    if (is_wanted(job, EVENTS))
        write_events(job, &core->snapshot->total.measurements);
    hot_functions_free(&hot);
    return true;
}

const struct export_format csv_format = {
    .name = "csv", .input = EXPORT_FIGURES, .unit = "rows", .write = write_csv};

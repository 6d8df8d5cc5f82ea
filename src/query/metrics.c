#include "src/query/metrics.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/format/watch_words.h"
#include "src/query/call_summary.h"
#include "src/query/names.h"
#include "src/query/task_words.h"
#include "src/snapshot/timed_function.h"
#include "src/snapshot/wake_figures.h"

#include <string.h>

static struct metric_value of_text(const char *text)
{
    return (struct metric_value){.figure = exactly(0), .text = text};
}

static struct metric_value of_integer(bool is_known, int64_t integer)
{
    return (struct metric_value){.figure = {(double)integer, is_known ? FIGURE_EXACT : FIGURE_UNKNOWN, 0},
                                 .integer = integer};
}

static const char *buffered(const struct metric_row *row, const char *text)
{
    text_copy(row->source->buffer->text, sizeof row->source->buffer->text, text);
    return row->source->buffer->text;
}

static struct metric_value context_name(const struct metric_row *row)
{
    const struct metric_source *source = row->source;
    return of_text(name_context(source->firmware, source->figures, row->context, source->buffer));
}

/* A system exception has no IRQ number, but sorts by the negative one that CMSIS gives it. */
static struct metric_value irq_number(const struct metric_row *row)
{
    struct metric_value value = of_integer(true, row->context - EXCEPTION_FIRST_IRQ);
    value.text = value.integer < 0 ? "" : NULL;
    return value;
}

static struct metric_value timed_by(const struct metric_row *row)
{
    const struct interrupt_figures *interrupt = row->data;
    if (interrupt->timed_by == TIMED_BY_MONITOR)
        return of_text("monitor");
    return interrupt->timed_by == TIMED_BY_TRACE && interrupt->count.certainty ? of_text("trace")
                                                                               : of_integer(false, 0);
}

/* While the monitor is awake, nothing tells whom a sample or a cycle of trace belongs to. */
static bool has_contexts(const struct figures *figures)
{
    return figures->has_thread && !figures->monitored;
}

static struct metric_value interrupt_samples(const struct metric_row *row)
{
    return of_integer(!row->source->figures->monitored,
                      (int64_t)((const struct interrupt_figures *)row->data)->samples);
}

static struct metric_value task_id(const struct metric_row *row)
{
    return of_integer(row->context != CONTEXT_OTHER_TASKS, ((const struct task_figures *)row->data)->id);
}

static struct metric_value task_cycles(const struct metric_row *row)
{
    const struct task_figures *task = row->data;
    return of_integer(row->source->figures->timed && has_contexts(row->source->figures) && !task->is_async,
                      (int64_t)task->cycles);
}

static struct metric_value task_samples(const struct metric_row *row)
{
    const struct task_figures *task = row->data;
    return of_integer(task->is_async ? task->load.certainty != FIGURE_UNKNOWN
                                     : has_contexts(row->source->figures),
                      (int64_t)task->samples);
}

static struct metric_value call_name(const struct metric_row *row)
{
    return of_text(name_function(&((const struct called_function *)row->data)->code, row->source->buffer));
}

static struct metric_value call_mean(const struct metric_row *row)
{
    const struct called_function *call = row->data;
    const double count = (double)MAX_OF(call->measured, 1);
    const enum certainty certainty = call->self.certainty;
    return metric_of_duration((struct duration){call->self.cycles / count, call->self.seconds / count,
                                                certainty == FIGURE_AT_LEAST ? FIGURE_ESTIMATE : certainty,
                                                0});
}

static struct metric_value timed_name(const struct metric_row *row)
{
    const struct timed_function *function = row->data;
    return of_text(function->build == row->source->figures->build
                       ? function->name
                       : name_outdated(function->name, function->build, row->source->buffer));
}

static struct metric_value variable_kind(const struct metric_row *row)
{
    return of_text(value_type_name(((const struct variable_figures *)row->data)->form));
}

static struct metric_value variable_type(const struct metric_row *row)
{
    return of_text(buffered(row, format_value_type(((const struct variable_figures *)row->data)->form).text));
}

static struct metric_value counter_name(const struct metric_row *row)
{
    return of_text(event_counter_name((enum event_counter)row->index));
}

static struct metric_value counter_meaning(const struct metric_row *row)
{
    return of_text(event_counter_meaning((enum event_counter)row->index));
}

// clang-format off
#define MEMBER_OF(type, member) \
    {offsetof(type, member), sizeof((type *)0)->member, \
     _Generic(((type *)0)->member, int16_t: true, int32_t: true, default: false)}
#define AT(member) MEMBER_OF(ROW, member) /* ROW names the struct of the table at hand */
#define JUDGED(what) .is_judged = true, .quantity = QUANTITY_##what
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are the names of members
/* The total comes first in a spread, since JSON has null for all of a spread whose total is unknown. */
#define TOTAL(spread) \
    #spread ".total", METRIC_CYCLES, AT(spread.total_cycles), .known_if = AT(spread.count), \
    .json = #spread "_cycles.total"
#define PART(spread, part) #spread "." #part, METRIC_DURATION, AT(spread.part), .json = #spread "_cycles." #part
// NOLINTEND(bugprone-macro-parentheses)
#define JUDGED_PART(spread, part, what, which) \
    PART(spread, part), .csv = #spread "_" #part "_cycles", JUDGED(what), .statistic = STATISTIC_##which
#define TIME_COLUMN(heading, column_rank) .title = (heading), .screen.rank = (column_rank), .screen.width = 7

#define ROW struct interrupt_figures
static const struct metric interrupts[] = {
    {"number", METRIC_INTEGER, AT(number), .json = "number", .csv = "number"},
    {"irq", METRIC_INTEGER, .get = irq_number, .title = "IRQ", .screen = {6, 3, .ascending = true}},
    {"name", METRIC_TEXT, .get = context_name, .json = "name", .csv = "name", .title = "NAME",
     .screen = {0, 24, .most = 48}},
    {"priority", METRIC_INTEGER, AT(priority), .known_if = AT(has_priority), .json = "priority",
     .csv = "priority", .title = "PRIO", .screen = {8, 4, .ascending = true}},
    {"count", METRIC_COUNT, AT(count), .json = "count", .csv = "count", .title = "COUNT",
     .help = "runs", .screen = {12, .width = 5}, JUDGED(COUNT)},
    {"measured", METRIC_INTEGER, AT(measured), .json = "measured", .csv = "measured"},
    {"timed", METRIC_INTEGER, AT(measured), .known_if = AT(count.certainty), .title = "TIMED"},
    {"delayed", METRIC_INTEGER, AT(delayed), .json = "delayed", .csv = "delayed"},
    {"samples", METRIC_INTEGER, .get = interrupt_samples, .json = "samples", .csv = "samples"},
    {"cycles", METRIC_CYCLES, .member = AT(cycles)},
    {"rate", METRIC_RATE, AT(rate), .json = "rate_hz", .csv = "rate_hz", .title = "RATE", .shows_error = true,
     .screen = {4, .width = 6}, JUDGED(RATE)},
    {"load", METRIC_SHARE, AT(load), .rest = MEMBER_OF(struct figures, unknown_load), .json = "load",
     .csv = "load", .title = "CPU", .help = "of the CPU", .shows_error = true,
     .screen = {2, 6, .change_rank = 2}, JUDGED(LOAD)},
    {"depth", METRIC_INTEGER, AT(depth), .known_if = AT(depth), .json = "depth", .csv = "depth",
     .title = "DEPTH", .screen = {16, .width = 5}},
    {TOTAL(self), .csv = "self_total_cycles"},
    {JUDGED_PART(self, min, SELF, MIN), TIME_COLUMN("MIN", 14), .alias = "min"},
    {JUDGED_PART(self, mean, SELF, MEAN), TIME_COLUMN("MEAN", 5), .alias = "mean", .help = "mean",
     .screen.change_rank = 3},
    {JUDGED_PART(self, p50, SELF, P50), TIME_COLUMN("P50", 17), .alias = "p50"},
    {JUDGED_PART(self, p99, SELF, P99), TIME_COLUMN("P99", 7), .alias = "p99", .help = "p99"},
    {JUDGED_PART(self, max, SELF, MAX), TIME_COLUMN("MAX", 9), .alias = "max"},
    {"worst", METRIC_DURATION, AT(worst), TIME_COLUMN("WORST", 3)},
    {TOTAL(wall), .csv = "wall_total_cycles"},
    {JUDGED_PART(wall, min, WALL, MIN), TIME_COLUMN("WALL MIN", 20)},
    {JUDGED_PART(wall, mean, WALL, MEAN), TIME_COLUMN("WALL MEAN", 18)},
    {JUDGED_PART(wall, p50, WALL, P50), TIME_COLUMN("WALL P50", 21)},
    {JUDGED_PART(wall, p99, WALL, P99), TIME_COLUMN("WALL P99", 19)},
    {JUDGED_PART(wall, max, WALL, MAX), TIME_COLUMN("WALL MAX", 15)},
    {TOTAL(period), .csv = "period_total_cycles"},
    {JUDGED_PART(period, min, PERIOD, MIN)},
    {JUDGED_PART(period, mean, PERIOD, MEAN), TIME_COLUMN("PERIOD", 13)},
    {JUDGED_PART(period, p50, PERIOD, P50)},
    {JUDGED_PART(period, p99, PERIOD, P99)},
    {JUDGED_PART(period, max, PERIOD, MAX), .alias = "period"},
    {"jitter", METRIC_DURATION, AT(jitter), .json = "jitter_cycles", .csv = "jitter_cycles",
     TIME_COLUMN("JITTER", 11), JUDGED(PERIOD), .statistic = STATISTIC_RANGE},
    /* JSON has null for all of these if the first is unknown. */
    {JUDGED_PART(late, max, LATE, MAX), .alias = "late"},
    {JUDGED_PART(late, p99, LATE, P99), TIME_COLUMN("LATE P99", 22)},
    {JUDGED_PART(late, p50, LATE, P50), TIME_COLUMN("LATE P50", 23)},
    {PART(late, mean), .csv = "late_mean_cycles"},
    {"worst_late", METRIC_DURATION, AT(worst_late), TIME_COLUMN("LATE", 5)},
    {"missed", METRIC_COUNT, AT(missed_periods), .json = "missed_periods", .csv = "missed_periods",
     .title = "MISSED", .screen = {25, .width = 6}, JUDGED(OTHER)},
    {"timed_by", METRIC_TEXT, .get = timed_by, .json = "timed_by", .csv = "timed_by"},
    {"history", METRIC_HISTORY, .title = "HISTORY", .screen = {10, 8, .most = HISTORY_LENGTH}},
};
#undef ROW

#define ROW struct task_figures
static const struct metric tasks[] = {
    {"id", METRIC_ADDRESS, .get = task_id, .json = "id", .csv = "id"},
    {"name", METRIC_TEXT, .get = context_name, .json = "name", .csv = "name", .title = "NAME",
     .screen = {0, 16, .most = 48}},
    {"idle", METRIC_FLAG, AT(is_idle), .json = "idle"},
    {"cycles", METRIC_CYCLES, AT(cycles), .get = task_cycles, .json = "cycles", .csv = "cycles"},
    {"samples", METRIC_INTEGER, .get = task_samples, .json = "samples", .csv = "samples"},
    {"load", METRIC_SHARE, AT(load), .rest = MEMBER_OF(struct figures, taskless_load), .json = "load",
     .csv = "load", .title = "CPU", .help = "of the CPU, less interrupts", .shows_error = true,
     .screen = {2, 5, .change_rank = 2}, JUDGED(LOAD)},
    {"switches", METRIC_COUNT, AT(switches), .json = "switches", .csv = "count", .title = "SWITCHES",
     .help = "switches to it", .screen = {7, .width = 5}, JUDGED(COUNT)},
    {"priority", METRIC_INTEGER, AT(priority), .known_if = AT(has_priority), .json = "priority",
     .csv = "priority", .title = "PRIO", .help = "its priority in the kernel", .screen = {8, .width = 4}},
    {"rate", METRIC_RATE, AT(switch_rate), .json = "switch_rate_hz", .csv = "rate_hz", .title = "RATE",
     .help = "rate of switches", .shows_error = true, .screen = {3, .width = 5}, JUDGED(RATE)},
    {TOTAL(slice)},
    {PART(slice, min), .help = "shortest slice"},
    {JUDGED_PART(slice, mean, SLICE, MEAN), TIME_COLUMN("MEAN SLICE", 6), .help = "mean slice"},
    {PART(slice, p50)},
    {PART(slice, p99)},
    {JUDGED_PART(slice, max, SLICE, MAX), TIME_COLUMN("LONGEST", 4), .help = "longest slice", .alias = "slice"},
    {"away.max", METRIC_DURATION, AT(away), .json = "longest_away_cycles", .csv = "longest_away_cycles",
     TIME_COLUMN("LONGEST AWAY", 9), .help = "longest time away", JUDGED(AWAY), .alias = "away"},
    {"away.mean", METRIC_DURATION, AT(mean_away), .json = "mean_away_cycles", .csv = "mean_away_cycles",
     TIME_COLUMN("MEAN AWAY", 10), .help = "mean time away", JUDGED(AWAY), .statistic = STATISTIC_MEAN},
    /* JSON has these from kernel_json.c. */
    {"priorities", METRIC_INTEGER, .get = task_metric_priorities, .title = "PRIO", .screen = {3, .width = 4}},
    {"state", METRIC_TEXT, .get = task_metric_state, .title = "STATE", .screen = {2, 9, .most = 9}},
    {"wait", METRIC_TEXT, .get = task_metric_wait, .title = "WAITS FOR", .screen = {3, 14, .most = 40}},
    {"stack", METRIC_SHARE, .get = task_metric_stack, .title = "STACK", .screen = {2, .width = 5}},
    {"stack_bar", METRIC_BAR, .get = task_metric_stack, .title = "", .screen = {3, 6, .most = 10}},
    {"stack_bytes", METRIC_INTEGER, .get = task_metric_stack_bytes, .title = "BYTES", .screen = {6, .width = 5}},
    {"last_ran", METRIC_INTEGER, .get = task_metric_last_ran, .title = "LAST RAN", .screen = {4, .width = 8}},
    {"history", METRIC_HISTORY, .title = "HISTORY", .screen = {5, 8, .most = HISTORY_LENGTH}},
#undef ROW
#define ROW struct wake_figures
    {"wake.count", METRIC_COUNT, .of_wakes = AT(count), .json = "wake_count", JUDGED(OTHER)},
    {"wake.polls", METRIC_COUNT, .of_wakes = AT(polls), .json = "wake_polls", JUDGED(OTHER)},
    {"wake.rate", METRIC_RATE, .of_wakes = AT(rate), .json = "wake_rate_hz", JUDGED(RATE)},
    {"wake.mean", METRIC_DURATION, .of_wakes = AT(delay.mean), .json = "wake_cycles.mean", JUDGED(WALL), .statistic = STATISTIC_MEAN},
    {"wake.p99", METRIC_DURATION, .of_wakes = AT(delay.p99), .json = "wake_cycles.p99", JUDGED(WALL), .statistic = STATISTIC_P99},
    {"wake.max", METRIC_DURATION, .of_wakes = AT(delay.max), .json = "wake_cycles.max", JUDGED(WALL), .alias = "wake"},
};
#undef ROW

#define ROW struct called_function
static const struct metric calls[] = {
    {"name", METRIC_TEXT, .get = call_name, .json = "name", .csv = "name", .title = "FUNCTION",
     .screen = {0, 15, .most = 64}},
    {"address", METRIC_ADDRESS, AT(code.address), .json = "address", .csv = "address"},
    {"build", METRIC_INTEGER, AT(code.build), .json = "build"},
    {"count", METRIC_COUNT, AT(calls), .json = "count", .csv = "count", .title = "CALLS",
     .screen = {3, .width = 6}},
    {"measured", METRIC_INTEGER, AT(measured), .json = "measured", .csv = "measured"},
    {"load", METRIC_SHARE, AT(load), .json = "load", .csv = "load", .title = "CPU",
     .screen = {2, 6, .change_rank = 2}},
    {"self", METRIC_DURATION, AT(self), .json = "total_self_cycles", .csv = "cycles", TIME_COLUMN("SELF", 4)},
    {"inclusive", METRIC_DURATION, AT(inclusive), .json = "total_inclusive_cycles", .csv = "inclusive_cycles",
     TIME_COLUMN("INCLUSIVE", 5)},
    {"mean", METRIC_DURATION, .get = call_mean, TIME_COLUMN("MEAN SELF", 7)},
    {"longest", METRIC_DURATION, AT(longest), .json = "longest_cycles", .csv = "longest_cycles",
     TIME_COLUMN("LONGEST", 6)},
};
#undef ROW

#define ROW struct timed_function
static const struct metric timed[] = {
    {"name", METRIC_TEXT, .get = timed_name, .json = "name", .csv = "name", .title = "FUNCTION"},
    {"address", METRIC_ADDRESS, AT(address), .json = "address", .csv = "address"},
    {"build", METRIC_INTEGER, AT(build), .json = "build"},
    {"count", METRIC_COUNT, AT(count), .json = "count", .csv = "count", .title = "CALLS"},
    {"measured", METRIC_INTEGER, AT(measured), .json = "measured", .csv = "measured", .title = "TIMED"},
    {"rate", METRIC_RATE, AT(rate), .json = "rate_hz", .csv = "rate_hz", .title = "RATE", .shows_error = true,
     JUDGED(RATE)},
    {TOTAL(self), .csv = "self_total_cycles"},
    {JUDGED_PART(self, min, SELF, MIN), .title = "MIN", .alias = "min"},
    {JUDGED_PART(self, mean, SELF, MEAN), .title = "MEAN", .alias = "mean"},
    {JUDGED_PART(self, p50, SELF, P50), .title = "P50", .alias = "p50"},
    {JUDGED_PART(self, p99, SELF, P99), .title = "P99", .alias = "p99"},
    {JUDGED_PART(self, max, SELF, MAX), .title = "MAX", .alias = "max"},
    {TOTAL(wall), .csv = "wall_total_cycles"},
    {JUDGED_PART(wall, min, WALL, MIN), .title = "MIN"},
    {JUDGED_PART(wall, mean, WALL, MEAN), .title = "MEAN"},
    {JUDGED_PART(wall, p50, WALL, P50), .title = "P50"},
    {JUDGED_PART(wall, p99, WALL, P99), .title = "P99"},
    {JUDGED_PART(wall, max, WALL, MAX), .title = "MAX"},
};
#undef ROW

#define ROW struct span_figures
static const struct metric spans[] = {
    {"name", METRIC_TEXT, AT(name), .json = "name", .csv = "name", .title = "UNIT",
     .screen = {0, 12, .most = 40}},
    {"count", METRIC_COUNT, AT(operations), .json = "count", .csv = "count", .title = "OPERATIONS",
     .screen = {3, .width = 6}},
    {"measured", METRIC_INTEGER, AT(measured), .json = "measured", .csv = "measured"},
    {"share", METRIC_SHARE, AT(share), .rest = MEMBER_OF(struct figures, measurements.all_idle_share),
     .json = "share", .csv = "share", .title = "SHARE", .screen = {2, 6, .change_rank = 2}},
    {"bar", METRIC_BAR, AT(share), .rest = MEMBER_OF(struct figures, measurements.all_idle_share), .title = "",
     .screen = {7, 5, .most = 24}},
    {"busy", METRIC_DURATION, AT(busy), .rest = MEMBER_OF(struct figures, measurements.all_idle),
     .json = "busy_cycles", .csv = "cycles", TIME_COLUMN("BUSY", 5)},
    {"mean", METRIC_DURATION, AT(mean), .json = "mean_cycles", TIME_COLUMN("MEAN", 6)},
    {"longest", METRIC_DURATION, AT(longest), .json = "longest_cycles", .csv = "longest_cycles",
     TIME_COLUMN("LONGEST", 4)},
};
#undef ROW

#define ROW struct variable_figures
static const struct metric variables[] = {
    {"name", METRIC_TEXT, AT(name), .json = "name", .csv = "name", .title = "NAME",
     .screen = {0, 12, 40, .title = "VARIABLE"}},
    {"kind", METRIC_TEXT, .get = variable_kind, .json = "type", .csv = "type"},
    {"type", METRIC_TEXT, .get = variable_type, .title = "TYPE", .screen = {7, 7, .most = 7}},
    {"size", METRIC_INTEGER, AT(form.size), .json = "size"},
    {"writes", METRIC_COUNT, AT(writes), .json = "writes", .csv = "count", .title = "WRITES",
     .screen = {6, 6, .is_brief = true}},
    {"misfits", METRIC_INTEGER, AT(misfits), .known_if = AT(writes.certainty), .json = "other_width_writes",
     .csv = "other_width_writes", .title = "OTHER WIDTH", .hides_zero = true,
     .screen = {5, 6, .is_brief = true}},
    {"samples", METRIC_INTEGER, AT(samples), .json = "samples", .title = "SAMPLES", .hides_zero = true,
     .screen = {4, 7, .is_brief = true}},
    {"rate", METRIC_RATE, AT(rate), .json = "rate_hz", .csv = "rate_hz", .title = "RATE",
     .screen = {2, .width = 7}},
    {"value", METRIC_VALUE, AT(value), .json = "value", .csv = "value", .title = "VALUE",
     .screen = {1, .width = 8}},
    {"min", METRIC_VALUE, AT(least), .json = "min", .csv = "min", .title = "MIN", .screen = {3, .width = 8}},
    {"max", METRIC_VALUE, AT(most), .json = "max", .csv = "max", .title = "MAX", .screen = {3, .width = 8}},
    {"plot", METRIC_HISTORY, .title = "PLOT"},
};
#undef ROW

#define ROW struct counter_figures
static const struct metric event_counters[] = {
    {"name", METRIC_TEXT, .get = counter_name, .csv = "name"},
    {"meaning", METRIC_TEXT, .get = counter_meaning, .title = "COUNTER"},
    {"count", METRIC_COUNT, AT(count), .json = "count", .csv = "count", .title = "COUNT"},
    {"share", METRIC_SHARE, AT(share), .json = "share", .csv = "share", .title = "OF CYCLES"},
    {"time_on", METRIC_SHARE, AT(time_on), .json = "time_on", .csv = "time_on", .title = "TIME ON"},
};
#undef ROW
// clang-format on

const char metric_csv_columns[] =
    "table name number id address file line priority count rate_hz load samples share cycles measured "
    "delayed depth "
    "self_total_cycles self_min_cycles self_mean_cycles self_p50_cycles self_p99_cycles self_max_cycles "
    "wall_total_cycles wall_min_cycles wall_mean_cycles wall_p50_cycles wall_p99_cycles wall_max_cycles "
    "period_total_cycles period_min_cycles period_mean_cycles period_p50_cycles period_p99_cycles "
    "period_max_cycles jitter_cycles slice_mean_cycles slice_max_cycles longest_away_cycles "
    "inclusive_cycles longest_cycles unit amount whole_name whole type value min max other_width_writes "
    "time_on clock_hz estimates lower_bounds errors mean_away_cycles timed_by "
    "late_max_cycles late_p99_cycles late_p50_cycles late_mean_cycles missed_periods";

static bool find_in(struct metric_row *row, const void *rows, size_t count, size_t size)
{
    row->data = row->index < count ? (const char *)rows + row->index * size : NULL;
    return row->data;
}

static bool find_interrupt(struct metric_row *row)
{
    const struct figures *figures = row->source->figures;
    find_in(row, figures->interrupts, figures->interrupt_count, sizeof *figures->interrupts);
    row->context = row->data ? figures->interrupts[row->index].number : CONTEXT_UNKNOWN;
    return row->data;
}

static bool find_task(struct metric_row *row)
{
    const struct figures *figures = row->source->figures;
    find_in(row, figures->tasks, figures->task_count, sizeof *figures->tasks);
    row->context = row->data ? figures->tasks[row->index].context : CONTEXT_THREAD;
    return row->data;
}

static bool find_call(struct metric_row *row)
{
    return find_in(row, row->source->calls->rows, row->source->calls->count, sizeof(struct called_function));
}

static bool find_timed(struct metric_row *row)
{
    const struct measurements *measured = &row->source->figures->measurements;
    return find_in(row, measured->timed, measured->timed_count, sizeof *measured->timed);
}

static bool find_span(struct metric_row *row)
{
    const struct measurements *measured = &row->source->figures->measurements;
    return find_in(row, measured->spans, measured->span_count, sizeof *measured->spans);
}

static bool find_variable(struct metric_row *row)
{
    const struct measurements *measured = &row->source->figures->measurements;
    return find_in(row, measured->variables, measured->variable_count, sizeof *measured->variables);
}

static bool find_event_counter(struct metric_row *row)
{
    const struct measurements *measured = &row->source->figures->measurements;
    return find_in(row, measured->counters, measured->has_counters ? EVENT_COUNTER_COUNT : 0,
                   sizeof *measured->counters);
}

const struct metric_table interrupt_metrics = {
    interrupts,
    COUNT_OF(interrupts),
    .report = "irq name priority load count timed rate period.mean jitter depth",
    .screen =
        "irq name priority load count rate mean min p50 p99 max worst worst_late late.p50 late.p99 missed "
        "wall.mean wall.min wall.p50 wall.p99 wall.max period.mean jitter depth history",
    .detail = "load count mean p99",
    .diff = "load rate mean p50 p99 max wall.max jitter late",
    .find = find_interrupt,
};

const struct metric_table task_metrics = {
    tasks,
    COUNT_OF(tasks),
    .report = "name priority load switches rate slice.mean slice.max away.max away.mean",
    .screen = "name priority priorities load state wait stack stack_bar stack_bytes last_ran rate switches "
              "slice.mean slice.max away.max away.mean history",
    .detail = "load priority switches rate slice.min slice.mean slice.max away.max away.mean",
    .diff = "load rate slice.max away.max",
    .find = find_task,
};

const struct metric_table call_metrics = {
    calls,
    COUNT_OF(calls),
    .report = "load count self inclusive longest name",
    .screen = "load count self inclusive mean longest name",
    .find = find_call,
};

const struct metric_table timed_metrics = {
    timed,
    COUNT_OF(timed),
    .report = "count measured rate min mean p50 p99 max name",
    .diff = "rate mean p50 p99 max wall.mean wall.max",
    .find = find_timed,
};

const struct metric_table span_metrics = {
    spans,
    COUNT_OF(spans),
    .report = "name count busy share mean longest",
    .screen = "name share bar count busy mean longest",
    .rest_name = "(all idle)",
    .find = find_span,
};

const struct metric_table variable_metrics = {
    variables,
    COUNT_OF(variables),
    .report = "name type value min max writes rate misfits samples plot",
    .screen = "name type value min max rate writes misfits samples",
    .find = find_variable,
};

const struct metric_table event_counter_metrics = {event_counters, COUNT_OF(event_counters),
                                                   .report = "meaning share count time_on",
                                                   .find = find_event_counter};

_Static_assert(COUNT_OF(interrupts) <= METRIC_LIMIT && COUNT_OF(tasks) <= METRIC_LIMIT, "raise the limit");

bool metric_is(const struct metric *metric, const char *name)
{
    return strcmp(metric->name, name) == 0 || (metric->alias && strcmp(metric->alias, name) == 0);
}

const struct metric *metric_named(const struct metric_table *table, const char *name)
{
    for (const struct metric *metric = table->metrics; metric < table->metrics + table->count; metric++)
        if (metric_is(metric, name))
            return metric;
    return NULL;
}

const struct metric *metric_next(const struct metric_table *table, const char **names)
{
    char name[32];
    const size_t length = strcspn(*names, " ");
    snprintf(name, sizeof name, "%.*s", (int)length, *names);
    *names += length + strspn(*names + length, " ");
    return metric_named(table, name);
}

bool metric_row_is_monitor(const struct metric_row *row)
{
    return row->data && row->data == figures_monitor(row->source->figures);
}

bool metric_row_at(const struct metric_table *table, const struct metric_source *source, size_t index,
                   struct metric_row *row)
{
    *row = (struct metric_row){source, index, NULL, CONTEXT_ANY};
    return table->find(row);
}

static int64_t read_integer(const void *data, struct metric_member member)
{
    const void *at = (const char *)data + member.offset;
    switch (member.size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)at;
    case sizeof(uint16_t):
        return member.is_signed ? *(const int16_t *)at : *(const uint16_t *)at;
    case sizeof(uint32_t):
        return member.is_signed ? (int64_t)(*(const int32_t *)at) : *(const uint32_t *)at;
    default:
        return (int64_t)MIN_OF(*(const uint64_t *)at, INT64_MAX);
    }
}

static struct metric_value read_member(const struct metric *metric, const void *data,
                                       struct metric_member member)
{
    const void *at = (const char *)data + member.offset;
    switch (metric->unit) {
    case METRIC_TEXT:
        return of_text(at);
    case METRIC_FLAG:
    case METRIC_INTEGER:
    case METRIC_CYCLES:
    case METRIC_ADDRESS:
        return of_integer(!metric->known_if.size || read_integer(data, metric->known_if),
                          read_integer(data, member));
    case METRIC_COUNT:
    case METRIC_RATE:
    case METRIC_SHARE:
    case METRIC_BAR:
        return (struct metric_value){.figure = *(const struct figure *)at};
    case METRIC_DURATION:
        return metric_of_duration(*(const struct duration *)at);
    case METRIC_VALUE:
        return (struct metric_value){.figure.certainty = ((const struct variable_value *)at)->certainty,
                                     .variable = at};
    case METRIC_HISTORY:
        break;
    }
    return (struct metric_value){.text = ""};
}

struct metric_value metric_get(const struct metric_table *table, const struct metric *metric,
                               const struct metric_row *row)
{
    if (metric->of_wakes.size) {
        const struct wake_figures *wakes = figures_wakes(row->source->figures, row->context);
        return wakes ? read_member(metric, wakes, metric->of_wakes) : (struct metric_value){.seconds = -1};
    }
    if (row->data)
        return metric->get ? metric->get(row) : read_member(metric, row->data, metric->member);
    if (metric->rest.size)
        return read_member(metric, row->source->figures, metric->rest);
    if (metric_is(metric, "name"))
        return table->rest_name ? of_text(table->rest_name) : context_name(row);
    return (struct metric_value){.text = ""};
}

const char *metric_text(const struct metric *metric, const struct metric_row *row, struct metric_value value,
                        struct format_style style)
{
    if (value.text)
        return value.text;
    if (value.variable)
        return buffered(
            row, format_value(((const struct variable_figures *)row->data)->form, value.variable).text);
    const struct formatted text = metric->unit == METRIC_DURATION
                                      ? format_duration(metric_duration(value), style)
                                  : metric->unit == METRIC_SHARE ? format_percent(value.figure, style)
                                  : metric->unit == METRIC_RATE  ? format_rate(value.figure, style)
                                  : style.brief_counts           ? format_count(value.figure, style)
                                                                 : format_whole(value.figure, style);
    return buffered(row, text.text);
}

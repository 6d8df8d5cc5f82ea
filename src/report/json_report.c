#include "src/report/report.h"

#include "probe/base/memory.h"
#include "src/format/json_stream.h"
#include "src/format/watch_words.h"
#include "src/query/derived.h"
#include "src/query/evidence_kinds.h"
#include "src/query/fault_json.h"
#include "src/query/kernel_json.h"
#include "src/query/metrics.h"
#include "src/query/names.h"
#include "src/report/late_report.h"
#include "src/report/stack_report.h"
#include "src/report/wake_report.h"
#include "src/snapshot/timed_function.h"
#include "src/symbols/image_store.h"

#include <string.h>

enum {
    REPORT_FORMAT = 1
};

static json_t *source(const struct snapshot *snapshot)
{
    const enum framing framing = (enum framing)settings_get(&snapshot->settings, SETTING_FRAMING, 0);
    const uint64_t stream = settings_get(&snapshot->settings, SETTING_STREAM, 0);
    const uint64_t baud = settings_get(&snapshot->settings, SETTING_BAUD, 0);
    json_t *object = json_object();
    put(object, "framing", framing == FRAMING_AUTO ? json_null() : text(framing_name(framing)));
    put(object, "stream", whole_if(stream, stream));
    put(object, "chip", snapshot->chip[0] ? text(snapshot->chip) : json_null());
    put(object, "core",
        whole_if(settings_has(&snapshot->settings, SETTING_CORE),
                 settings_get(&snapshot->settings, SETTING_CORE, 0)));
    put(object, "name", text(snapshot->source));
    const uint64_t buffer = settings_get(&snapshot->settings, SETTING_BUFFER_BYTES, 0);
    put(object, "buffer_bytes", whole_if(buffer, buffer));
    const uint64_t lag_ms = (settings_get(&snapshot->settings, SETTING_LAG_NS, 0) + 999999) / 1000000;
    put(object, "buffer_lag_ms", whole_if(lag_ms, lag_ms));
    put(object, "baud", whole_if(baud, baud));
    put(object, "bytes", whole(snapshot->total.bytes));
    return object;
}

static json_t *loads(const struct figures *figures)
{
    json_t *object = json_object();
    put_figure(object, "cpu", figures->cpu_load);
    put_figure(object, "interrupts", figures->interrupt_load);
    put_figure(object, "thread", figures->thread_load);
    put_figure(object, "sleep", figures->sleep_load);
    put_figure(object, "unknown", figures->unknown_load);
    return object;
}

static json_t *evidence(const struct snapshot *snapshot)
{
    json_t *array = json_array();
    for (enum evidence_kind kind = 0; kind < EVIDENCE_KIND_COUNT; kind++)
        if (evidence_is_used(snapshot, &snapshot->total, kind))
            json_array_append_new(array, text(evidence_names(kind)->key));
    return array;
}

static json_t *monitor(const struct figures *figures)
{
    const struct interrupt_figures *own = figures_monitor(figures);
    if (!own)
        return json_null();
    json_t *object = json_object();
    put_figure(object, "load", own->load);
    put(object, "whole", json_boolean(figures->monitored == MONITORED_WHOLLY));
    put(object, "asleep_share", real(figures->unmonitored_share));
    return object;
}

static json_t *packets(const struct figures *figures)
{
    json_t *object = json_object();
    for (enum packet_class kind = 0; kind < PACKET_CLASS_COUNT; kind++)
        put(object, packet_class_name(kind), whole(figures->packets[kind]));
    return object;
}

static json_t *losses(const struct losses *lost)
{
    json_t *object = json_object();
    put(object, "overflows", whole(lost->overflows));
    put(object, "probe_overruns", whole(lost->probe_overruns));
    put(object, "ring_drops", whole(lost->ring_drops));
    put(object, "ring_bytes", whole(lost->ring_bytes));
    put(object, "link_gaps", whole(lost->link_gaps));
    put(object, "halts", whole(lost->halts));
    put(object, "resets", whole(lost->resets));
    put(object, "set_ups", whole(lost->set_ups));
    put(object, "damage", whole(lost->damage));
    put(object, "skipped_bytes", whole(lost->skipped_bytes));
    return object;
}

/* JSON has no NaN and no infinity, so those are only in the key that ends in "_text". */
static void put_variable(json_t *object, const char *key, struct value_form form,
                         const struct variable_value *value)
{
    const double number = value_number(form, value->bits);
    char text_key[32];
    snprintf(text_key, sizeof text_key, "%s_text", key);
    put_marked(object, key,
               !isfinite(number)          ? json_null()
               : form.type == VALUE_FLOAT ? real(number)
                                          : json_integer((json_int_t)number),
               value->certainty);
    put(object, text_key, value->certainty ? text(value_spelling(form, value).text) : json_null());
}

/* Whether it is the total of a spread that has a mean, which may follow from a load with no run measured. */
static bool has_mean(const struct metric *metric, const struct metric_row *row)
{
    const bool is_total =
        metric->unit == METRIC_CYCLES && metric->known_if.size && strstr(metric->json, ".total");
    return is_total && ((const struct spread *)((const char *)row->data + metric->known_if.offset -
                                                offsetof(struct spread, count)))
                           ->mean.certainty;
}

static void put_metric(json_t *object, const struct metric *metric, const struct metric_row *row,
                       struct metric_value value)
{
    const char *key = metric->json;
    object = json_holder(object, &key, value.figure.certainty || has_mean(metric, row));
    if (json_is_null(object))
        return;
    if (metric->unit == METRIC_COUNT)
        put_count(object, key, value.figure);
    else if (metric->unit == METRIC_RATE || metric->unit == METRIC_SHARE)
        put_figure(object, key, value.figure);
    else if (metric->unit == METRIC_DURATION)
        put_cycles(object, key, metric_duration(value));
    else if (metric->unit == METRIC_VALUE)
        put_variable(object, key, ((const struct variable_figures *)row->data)->form, value.variable);
    else if (metric->unit == METRIC_TEXT)
        put(object, key, text(value.text));
    else if (metric->unit == METRIC_FLAG)
        put(object, key, json_boolean(value.integer));
    else
        put(object, key, value.figure.certainty ? json_integer(value.integer) : json_null());
}

static json_t *rows_of(const struct metric_table *table, const struct metric_source *source)
{
    json_t *array = json_array();
    struct metric_row row;
    for (size_t i = 0; metric_row_at(table, source, i, &row); i++) {
        if (metric_row_is_monitor(&row))
            continue;
        json_t *object = add_row(array);
        for (const struct metric *metric = table->metrics; metric < table->metrics + table->count; metric++)
            if (metric->json && !metric->of_wakes.size) /* those have an object of their own */
                put_metric(object, metric, &row, metric_get(table, metric, &row));
    }
    return array;
}

/* After a change of clock, only the cycle is known. */
static void put_moment(json_t *object, const struct snapshot *snapshot, uint64_t cycle)
{
    const uint64_t clock = snapshot->total.mixed_clocks ? 0 : snapshot_clock(snapshot);
    put(object, "cycle", whole(cycle));
    put(object, "seconds", clock ? real((double)cycle / (double)clock) : json_null());
}

static json_t *worst_case(const struct snapshot *snapshot, const struct worst_case *worst)
{
    if (!worst->length.certainty)
        return json_null();
    json_t *object = json_object();
    put_moment(object, snapshot, worst->from);
    put(object, "end_cycle", whole(worst->to));
    return object;
}

static void add_longest_periods(json_t *rows, const struct snapshot *snapshot)
{
    const struct figures *total = &snapshot->total;
    for (size_t i = 0, index = 0; i < total->interrupt_count; i++)
        if (&total->interrupts[i] != figures_monitor(total))
            put(json_array_get(rows, index++), "longest_period",
                worst_case(snapshot, &total->interrupts[i].longest_period));
}

static json_t *add_named_row(json_t *array, const struct metric_source *source, uint16_t context)
{
    json_t *row = add_row(array);
    put(row, "name", text(name_context(source->firmware, source->figures, context, source->buffer)));
    return row;
}

static json_t *tasks(const struct snapshot *snapshot, const struct metric_source *source)
{
    json_t *array = rows_of(&task_metrics, source);
    for (size_t index = 0; index < json_array_size(array); index++) {
        const struct task_figures *task = &source->figures->tasks[index];
        json_t *row = json_array_get(array, index), *stand_ins = json_array(), *successors = json_array();
        for (size_t i = 0; i < task->stand_in_count; i++)
            put_cycles(add_named_row(stand_ins, source, task->stand_ins[i].context), "cycles",
                       task->stand_ins[i].time);
        for (size_t i = 0; i < task->successor_count; i++)
            put_count(add_named_row(successors, source, task->successors[i].context), "count",
                      task->successors[i].count);
        put(row, "longest_slice", worst_case(snapshot, &task->longest_slice));
        put(row, "longest_away", worst_case(snapshot, &task->longest_away));
        put(row, "ran_in_longest_away", stand_ins);
        put(row, "switched_to", successors);
        put(row, "wakes", wake_report_json(source, task->context));
    }
    return array;
}

static json_t *addresses(const struct traced_steps *path)
{
    json_t *array = json_array();
    for (size_t i = 0; i < path->count; i++)
        if (path->steps[i].kind == TRACED_INSTRUCTION)
            json_array_append_new(array, whole(path->steps[i].address));
    return array;
}

static json_t *timed_functions(const struct snapshot *snapshot, const struct metric_source *source)
{
    json_t *array = rows_of(&timed_metrics, source);
    for (size_t index = 0; index < json_array_size(array); index++) {
        const struct timed_function *function = &source->figures->measurements.timed[index];
        json_t *calls = json_array();
        for (size_t i = 0; i < function->worst_call_count; i++) {
            const struct worst_call *call = &function->worst_calls[i];
            json_t *row = add_row(calls);
            if (!function->is_by_etm)
                put_moment(row, snapshot, call->entered);
            put_cycles(row, "self_cycles", call->self);
            put_cycles(row, "wall_cycles", call->wall);
            put(row, "context",
                text(call->context == CONTEXT_UNKNOWN
                         ? NULL
                         : name_context(source->firmware, source->figures, call->context, source->buffer)));
        }
        put(json_array_get(array, index), "worst", calls);
        put(json_array_get(array, index), "slowest_path",
            function->is_by_etm ? addresses(&snapshot->slowest_call) : json_null());
    }
    return array;
}

static json_t *span_counters(const struct measurements *measured, size_t unit)
{
    json_t *array = json_array();
    for (size_t i = 0; i < measured->span_counter_count; i++) {
        const struct span_counter *it = &measured->span_counters[i];
        if (it->unit != unit)
            continue;
        json_t *row = add_row(array);
        put(row, "name", text(it->name));
        put_marked(row, "amount", whole(it->amount), it->certainty);
        put(row, "whole_name", text(it->whole_name));
        put_marked(row, "whole", whole(it->whole), it->whole_name[0] ? it->certainty : FIGURE_UNKNOWN);
        put_figure(row, "ratio", it->ratio);
    }
    return array;
}

static json_t *spans(const struct metric_source *source)
{
    json_t *array = rows_of(&span_metrics, source);
    for (size_t unit = 0; unit < json_array_size(array); unit++)
        put(json_array_get(array, unit), "counters", span_counters(&source->figures->measurements, unit));
    return array;
}

static json_t *all_idle(const struct measurements *measured)
{
    if (!measured->span_count)
        return json_null();
    json_t *object = json_object();
    put_cycles(object, "cycles", measured->all_idle);
    put_figure(object, "share", measured->all_idle_share);
    return object;
}

static json_t *event_counters(const struct metric_source *source)
{
    if (!source->figures->measurements.has_counters)
        return json_null();
    json_t *object = json_object(), *rows = rows_of(&event_counter_metrics, source);
    put(object, "resolution", whole(COUNTS_IN_A_WRAP));
    for (enum event_counter counter = 0; counter < EVENT_COUNTER_COUNT; counter++)
        json_object_set(object, event_counter_name(counter), json_array_get(rows, counter));
    json_decref(rows);
    put_figure(object, "cycles_per_instruction", source->figures->measurements.cycles_per_instruction);
    return object;
}

static json_t *pmu_counters(const struct measurements *measured)
{
    json_t *array = json_array();
    for (size_t i = 0; i < PMU_COUNTER_COUNT; i++) {
        if (!measured->pmu_overflows[i].certainty)
            continue;
        json_t *row = add_row(array);
        put(row, "number", whole(i));
        put_count(row, "overflows", measured->pmu_overflows[i]);
    }
    return array;
}

static void put_samples(json_t *row, uint64_t samples, struct figure share)
{
    put(row, "samples", whole(samples));
    put_figure(row, "share", share);
}

/* The text of put_samples(), kept since the rows of a long list have few different counts. */
struct share_text {
    uint64_t samples, weight;
    char *text;
};

/* A list is in order of weight, so only the last row's can serve again. */
static void print_samples(struct json_stream *stream, struct share_text *last, uint64_t samples,
                          uint64_t weight, struct figure share)
{
    if (!last->text || last->samples != samples || last->weight != weight) {
        json_t *members = json_object();
        put_samples(members, samples, share);
        free(last->text);
        *last = (struct share_text){samples, weight, json_stream_render(stream, members)};
    }
    fputs(last->text, stream->to);
}

/* `callers` is NULL for the functions of one context. */
static void print_functions(struct json_stream *stream, const struct figures *figures,
                            const struct hot_functions *hot, struct caller_table *callers)
{
    const bool every_context = callers;
    struct share_text last = {0};
    json_stream_open(stream, "functions", '[');
    for (const struct hot_function *function = hot->rows; function < hot->rows + hot->count; function++) {
        if (!function->function &&
            (function->address == ADDRESS_SLEEP || function->address == ADDRESS_PROHIBITED))
            continue;
        struct name_buffer buffer;
        json_stream_open(stream, NULL, '{');
        json_stream_text(stream, "name", name_function(function, &buffer));
        json_stream_whole(stream, "address", function->address != ADDRESS_OTHER, function->address);
        json_stream_whole(stream, "build", function->address != ADDRESS_OTHER, function->build);
        print_samples(stream, &last, function->samples, function->weight,
                      derived_function_share(figures, function->weight, every_context));
        if (callers)
            json_stream_members(stream,
                                json_pack("{so}", "callers", stack_report_callers(callers, function)));
        json_stream_close(stream, '}');
    }
    json_stream_close(stream, ']');
    free(last.text);
}

static void print_lines(struct json_stream *stream, const struct figures *figures,
                        const struct hot_functions *hot, bool every_context, struct image_store *store)
{
    struct hot_lines lines = hot_lines_collect(hot, NULL, store, LINES_INNERMOST, LOOKUP_WAIT);
    struct share_text last = {0};
    json_stream_open(stream, "lines", '[');
    for (const struct hot_line *line = lines.rows; line < lines.rows + lines.count; line++) {
        json_stream_open(stream, NULL, '{');
        json_stream_text(stream, "file", line->file);
        json_stream_whole(stream, "line", true, line->line);
        json_stream_text(stream, "function", line->function);
        json_stream_whole(stream, "build", true, line->build);
        print_samples(stream, &last, line->samples, line->weight,
                      derived_line_share(figures, line->weight, every_context));
        json_stream_close(stream, '}');
    }
    hot_lines_free(&lines);
    json_stream_close(stream, ']');
    free(last.text);
}

/* For the caller to free. Those of a context end at `ends[context]`. */
static struct sample_count *samples_by_context(const struct figures *figures, size_t ends[CONTEXT_COUNT])
{
    struct sample_count *sorted = must_calloc(figures->sample_rows, sizeof *sorted);
    size_t counts[CONTEXT_COUNT] = {0};
    for (size_t i = 0; i < figures->sample_rows; i++)
        counts[figures->samples[i].context]++;
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        ends[context] = context ? ends[context - 1] + counts[context - 1] : 0;
    for (size_t i = 0; i < figures->sample_rows; i++)
        sorted[ends[figures->samples[i].context]++] = figures->samples[i];
    return sorted;
}

/* The functions of each context that has samples. */
static void print_contexts(struct json_stream *stream, const struct figures *figures,
                           struct image_store *store, const struct firmware *firmware, bool lines)
{
    size_t ends[CONTEXT_COUNT];
    struct sample_count *sorted = samples_by_context(figures, ends);
    struct figures own = *figures;
    json_stream_open(stream, "contexts", '[');
    for (uint16_t context = 0; context < (uint16_t)CONTEXT_COUNT; context++) {
        own.sample_rows = ends[context] - (context ? ends[context - 1] : 0);
        if (!own.sample_rows)
            continue;
        own.samples = sorted + ends[context] - own.sample_rows;
        const struct task_figures *task =
            context >= CONTEXT_FIRST_TASK ? figures_task(figures, context) : NULL;
        struct hot_functions hot = hot_functions_collect(&own, store, context);
        struct name_buffer buffer;
        json_t *row = json_object();
        put(row, "name", text(name_context(firmware, figures, context, &buffer)));
        put(row, "interrupt", whole_if(context && context < EXCEPTION_COUNT, context));
        put(row, "task", whole_if(task, task ? task->id : 0));
        put_samples(row, hot.samples, figures_context_load(figures, context, hot.weight));
        json_stream_open(stream, NULL, '{');
        json_stream_members(stream, row);
        print_functions(stream, figures, &hot, NULL);
        if (lines)
            print_lines(stream, figures, &hot, false, store);
        json_stream_close(stream, '}');
        hot_functions_free(&hot);
    }
    json_stream_close(stream, ']');
    free(sorted);
}

static json_t *marks(const struct snapshot *snapshot)
{
    json_t *array = json_array();
    for (const struct history_mark *mark = snapshot->marks; mark < snapshot->marks + snapshot->mark_count;
         mark++) {
        json_t *row = add_row(array);
        put(row, "kind", text(mark_style(mark->kind)->name));
        put(row, "seconds", real(mark->seconds));
        if (mark->kind == MARK_CLOCK)
            put(row, "clock_hz", whole(mark->clock_hz));
    }
    return array;
}

/* Leaves the object open. */
static void print_core(struct json_stream *stream, const char *key, const struct snapshot *snapshot,
                       struct image_store *store, bool lines)
{
    const struct figures *figures = &snapshot->total;
    const struct firmware *firmware = image_store_names(store, snapshot->build);
    const uint64_t clock = snapshot_clock(snapshot);
    struct hot_functions hot = hot_functions_collect(figures, store, CONTEXT_ANY);
    const struct call_summary calls = call_summary_make(figures, store, (struct call_filter){0});
    struct name_buffer buffer;
    const struct metric_source rows = {figures, firmware, &calls, &buffer};

    json_t *report = json_object();
    put(report, "format", whole(REPORT_FORMAT));
    put(report, "source", source(snapshot));
    put(report, "clock_hz", whole_if(clock, clock));
    put(report, "cycles", whole_if(figures->timed, figures->cycles));
    put(report, "thread_cycles",
        whole_if(figures->timed && figures->has_thread && !figures->monitored, figures->thread_cycles));
    put(report, "unknown_cycles", whole_if(figures->timed && !figures->monitored, figures->unknown_cycles));
    put_length(report, "seconds", figures);
    put(report, "load", loads(figures));
    put(report, "evidence", evidence(snapshot));
    put(report, "monitor", monitor(figures));
    put(report, "packets", packets(figures));
    put(report, "losses", losses(&figures->losses));
    put(report, "polled",
        json_pack("{s:o,s:o}", "addresses", whole(figures->polled_addresses), "contexts",
                  whole(figures->polled_contexts)));
    put(report, "build", whole(snapshot->build));
    put(report, "marks", marks(snapshot));
    put(report, "fault_count", whole(snapshot_faults_in_all(snapshot)));
    put(report, "faults", faults_json(snapshot, store));
    put(report, "interrupts", late_report_extend(rows_of(&interrupt_metrics, &rows), figures, store));
    put_count(report, "context_switches", figures->switches);
    put(report, "tasks", tasks(snapshot, &rows));
    kernel_json_extend_tasks(json_object_get(report, "tasks"), snapshot, store);
    kernel_json_put(report, snapshot, store);
    add_longest_periods(json_object_get(report, "interrupts"), snapshot);

    json_stream_open(stream, key, '{');
    json_stream_members(stream, report);
    struct caller_table *callers = caller_table_open(figures, store, NULL);
    print_functions(stream, figures, &hot, callers);
    caller_table_close(callers);
    print_contexts(stream, figures, store, firmware, lines);
    if (lines)
        print_lines(stream, figures, &hot, true, store);

    json_t *rest = json_object();
    put(rest, "stacks", stack_report_json(figures, store));
    put(rest, "calls", rows_of(&call_metrics, &rows));
    put(rest, "timed_functions", timed_functions(snapshot, &rows));
    put(rest, "spans", spans(&rows));
    put(rest, "spans_idle", all_idle(&figures->measurements));
    put(rest, "variables", rows_of(&variable_metrics, &rows));
    put(rest, "event_counters", event_counters(&rows));
    put(rest, "pmu_counters", pmu_counters(&figures->measurements));
    put(rest, "diagnostics", diagnostics(figures));
    json_stream_members(stream, rest);
    hot_functions_free(&hot);
    free(calls.rows);
}

void json_report_print(FILE *to, const struct snapshot *snapshot, struct image_store *store,
                       struct image_store *second_store, bool lines)
{
    struct json_stream stream = {.to = to};
    flockfile(to); /* or each of millions of small writes would take the lock */
    print_core(&stream, NULL, snapshot, store, lines);
    if (snapshot->second_core && snapshot->second_core->has_trace) {
        print_core(&stream, "second_core", snapshot->second_core, second_store, lines);
        json_stream_close(&stream, '}');
    }
    json_stream_close(&stream, '}');
    funlockfile(to);
}

#include "src/report/json_report.h"

#include "src/format/json_fields.h"
#include "src/format/json_stream.h"
#include "src/query/derived.h"
#include "src/query/names.h"
#include "src/report/json_measurements.h"
#include "src/report/json_watch.h"
#include "src/symbols/chip_names.h"

enum {
    REPORT_FORMAT = 1
};

static json_t *spread(const struct spread *cycles)
{
    if (!cycles->count)
        return json_null();
    json_t *object = json_object();
    put(object, "total", whole(cycles->total_cycles));
    put_cycles(object, "min", cycles->min);
    put_cycles(object, "mean", cycles->mean);
    put_cycles(object, "p50", cycles->p50);
    put_cycles(object, "p99", cycles->p99);
    put_cycles(object, "max", cycles->max);
    return object;
}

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

static json_t *interrupts(const struct figures *figures, const struct firmware *firmware)
{
    json_t *array = json_array();
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        const struct interrupt_figures *interrupt = &figures->interrupts[i];
        struct name_buffer buffer;
        json_t *row = add_row(array);
        put(row, "number", whole(interrupt->number));
        put(row, "name", text(name_interrupt_row(firmware, interrupt, &buffer)));
        put(row, "priority", interrupt->has_priority ? json_integer(interrupt->priority) : json_null());
        put_count(row, "count", interrupt->count);
        put(row, "measured", whole(interrupt->measured));
        put(row, "delayed", whole(interrupt->delayed));
        put(row, "samples", whole(interrupt->samples));
        put_figure(row, "rate_hz", interrupt->rate);
        put_figure(row, "load", interrupt->load);
        put(row, "depth", whole_if(interrupt->depth, interrupt->depth));
        put(row, "self_cycles", spread(&interrupt->self));
        put(row, "wall_cycles", spread(&interrupt->wall));
        put(row, "period_cycles", spread(&interrupt->period));
        put_cycles(row, "jitter_cycles", interrupt->jitter);
    }
    return array;
}

static json_t *tasks(const struct figures *figures, const struct firmware *firmware)
{
    json_t *array = json_array();
    for (size_t i = 0; i < figures->task_count; i++) {
        const struct task_figures *task = &figures->tasks[i];
        struct name_buffer buffer;
        json_t *row = add_row(array);
        put(row, "id", whole_if(task->context != CONTEXT_OTHER_TASKS, task->id));
        put(row, "name", text(name_context(firmware, figures, task->context, &buffer)));
        put(row, "idle", json_boolean(task->is_idle));
        put(row, "cycles", whole_if(figures->timed && figures->has_thread, task->cycles));
        put(row, "samples", whole_if(figures->has_thread, task->samples));
        put_figure(row, "load", task->load);
        put_count(row, "switches", task->switches);
        put(row, "priority", task->has_priority ? json_integer(task->priority) : json_null());
        put_figure(row, "switch_rate_hz", task->switch_rate);
        put(row, "slice_cycles", spread(&task->slice));
        put_cycles(row, "longest_away_cycles", task->away);
    }
    return array;
}

static void put_samples(json_t *row, uint64_t samples, struct figure share)
{
    put(row, "samples", whole(samples));
    put_figure(row, "share", share);
}

static void print_functions(struct json_stream *stream, const struct figures *figures,
                            const struct hot_functions *hot, bool every_context)
{
    json_stream_open(stream, "functions", '[');
    for (const struct hot_function *function = hot->rows; function < hot->rows + hot->count; function++) {
        if (!function->function &&
            (function->address == ADDRESS_SLEEP || function->address == ADDRESS_PROHIBITED))
            continue;
        struct name_buffer buffer;
        json_t *row = json_object();
        put(row, "name", text(name_function(function, &buffer)));
        put(row, "address", whole_if(function->address != ADDRESS_OTHER, function->address));
        put(row, "build", whole_if(function->address != ADDRESS_OTHER, function->image));
        put_samples(row, function->samples, derived_function_share(figures, function->weight, every_context));
        json_stream_item(stream, row);
    }
    json_stream_close(stream, ']');
}

static void print_lines(struct json_stream *stream, const struct figures *figures,
                        const struct hot_functions *hot, bool every_context, struct image_store *store)
{
    struct hot_lines lines = hot_lines_collect(hot, NULL, store, LINES_INNERMOST, LOOKUP_WAIT);
    json_stream_open(stream, "lines", '[');
    for (const struct hot_line *line = lines.rows; line < lines.rows + lines.count; line++) {
        json_t *row = json_object();
        put(row, "file", text(line->file));
        put(row, "line", whole(line->line));
        put(row, "function", text(line->function));
        put(row, "build", whole(line->image));
        put_samples(row, line->samples, derived_line_share(figures, line->weight, every_context));
        json_stream_item(stream, row);
    }
    hot_lines_free(&lines);
    json_stream_close(stream, ']');
}

/* The functions of each context that has samples. */
static void print_contexts(struct json_stream *stream, const struct figures *figures,
                           struct image_store *store, const struct firmware *firmware, bool lines)
{
    bool sampled[CONTEXT_COUNT] = {false};
    for (size_t i = 0; i < figures->sample_rows; i++)
        sampled[figures->samples[i].context] = true;
    json_stream_open(stream, "contexts", '[');
    for (uint16_t context = 0; context < (uint16_t)CONTEXT_COUNT; context++) {
        if (!sampled[context])
            continue;
        const struct task_figures *task =
            context >= CONTEXT_FIRST_TASK ? figures_task(figures, context) : NULL;
        struct hot_functions hot = hot_functions_collect(figures, store, context);
        struct name_buffer buffer;
        json_t *row = json_object();
        put(row, "name", text(name_context(firmware, figures, context, &buffer)));
        put(row, "interrupt", whole_if(context && context < EXCEPTION_COUNT, context));
        put(row, "task", whole_if(task, task ? task->id : 0));
        put_samples(row, hot.samples, figures_context_load(figures, context, hot.weight));
        json_stream_open(stream, NULL, '{');
        json_stream_members(stream, row);
        print_functions(stream, figures, &hot, false);
        if (lines)
            print_lines(stream, figures, &hot, false, store);
        json_stream_close(stream, '}');
        hot_functions_free(&hot);
    }
    json_stream_close(stream, ']');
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

void json_report_print(FILE *to, const struct snapshot *snapshot, struct image_store *store, bool lines)
{
    const struct figures *figures = &snapshot->total;
    const struct firmware *firmware = chip_names_firmware(store, snapshot->image);
    const uint64_t clock = settings_get(&snapshot->settings, SETTING_CLOCK_HZ, 0);
    struct hot_functions hot = hot_functions_collect(figures, store, CONTEXT_ANY);

    json_t *report = json_object();
    put(report, "format", whole(REPORT_FORMAT));
    put(report, "source", source(snapshot));
    put(report, "clock_hz", whole_if(clock, clock));
    put(report, "cycles", whole_if(figures->timed, figures->cycles));
    put(report, "thread_cycles", whole_if(figures->timed && figures->has_thread, figures->thread_cycles));
    put(report, "unknown_cycles", whole_if(figures->timed, figures->unknown_cycles));
    put_length(report, "seconds", figures);
    put(report, "load", loads(figures));
    put(report, "packets", packets(figures));
    put(report, "losses", losses(&figures->losses));
    put(report, "polled",
        json_pack("{s:o,s:o}", "addresses", whole(figures->polled_addresses), "contexts",
                  whole(figures->polled_contexts)));
    put(report, "build", whole(snapshot->image));
    put(report, "marks", marks(snapshot));
    put(report, "interrupts", interrupts(figures, firmware));
    put_count(report, "context_switches", figures->switches);
    put(report, "tasks", tasks(figures, firmware));

    struct json_stream stream = {.to = to};
    json_stream_open(&stream, NULL, '{');
    json_stream_members(&stream, report);
    print_functions(&stream, figures, &hot, true);
    print_contexts(&stream, figures, store, firmware, lines);
    if (lines)
        print_lines(&stream, figures, &hot, true, store);

    json_t *rest = json_object();
    json_put_measurements(rest, figures, store);
    json_put_watch(rest, &figures->measurements);
    put(rest, "diagnostics", diagnostics(figures));
    json_stream_members(&stream, rest);
    json_stream_close(&stream, '}');
    hot_functions_free(&hot);
}

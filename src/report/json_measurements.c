#include "src/report/json_measurements.h"

#include "src/format/json_fields.h"
#include "src/query/call_summary.h"
#include "src/query/names.h"

static json_t *calls(const struct figures *figures, struct image_store *store)
{
    const struct call_summary summary = call_summary_make(figures, store, (struct call_filter){0});
    json_t *array = json_array();
    for (const struct called_function *it = summary.rows; it < summary.rows + summary.count; it++) {
        struct name_buffer buffer;
        json_t *row = add_row(array);
        put(row, "name", text(name_function(&it->code, &buffer)));
        put(row, "address", whole(it->code.address));
        put(row, "build", whole(it->code.image));
        put_count(row, "count", it->calls);
        put(row, "measured", whole(it->measured));
        put_figure(row, "load", it->load);
        put_cycles(row, "total_self_cycles", it->self);
        put_cycles(row, "total_inclusive_cycles", it->inclusive);
        put_cycles(row, "longest_cycles", it->longest);
    }
    free(summary.rows);
    return array;
}

static json_t *counters(const struct measurements *measured, size_t unit)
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

static json_t *spans(const struct measurements *measured)
{
    json_t *array = json_array();
    for (size_t unit = 0; unit < measured->span_count; unit++) {
        const struct span_figures *it = &measured->spans[unit];
        json_t *row = add_row(array);
        put(row, "name", text(it->name));
        put_count(row, "count", it->operations);
        put(row, "measured", whole(it->measured));
        put_figure(row, "share", it->share);
        put_cycles(row, "busy_cycles", it->busy);
        put_cycles(row, "mean_cycles", it->mean);
        put_cycles(row, "longest_cycles", it->longest);
        put(row, "counters", counters(measured, unit));
    }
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

void json_put_measurements(json_t *report, const struct figures *figures, struct image_store *store)
{
    put(report, "calls", calls(figures, store));
    put(report, "spans", spans(&figures->measurements));
    put(report, "spans_idle", all_idle(&figures->measurements));
}

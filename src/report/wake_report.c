#include "src/report/wake_report.h"

#include "src/format/json_fields.h"
#include "src/format/text_table.h"
#include "src/query/names.h"
#include "src/snapshot/wake_figures.h"

static const char *name_of(const struct metric_source *source, uint16_t context)
{
    return name_context(source->firmware, source->figures, context, source->buffer);
}

void wake_report_print(FILE *to, const struct metric_source *source, struct format_style style)
{
    static const char *const headings[] = {"<NAME", "OVER", "WAKES", "RATE", "POLLS",
                                           "MIN",   "MEAN", "P99",   "MAX",  NULL};
    static const char *const waker_headings[] = {"<NAME", "WAKES", "<BY", NULL};
    const struct measurements *measured = &source->figures->measurements;
    struct text_table *delays = text_table_new(headings), *wakers = text_table_new(waker_headings);
    for (size_t index = 0; index < measured->wake_count; index++) {
        const struct wake_figures *row = &measured->wakes[index];
        const struct formatted cells[] = {
            format_duration(row->traced, style),    format_whole(row->count, style),
            format_rate(row->rate, style),          format_whole(row->polls, style),
            format_duration(row->delay.min, style), format_duration(row->delay.mean, style),
            format_duration(row->delay.p99, style), format_duration(row->delay.max, style)};
        text_table_add(delays, name_of(source, row->context));
        for (size_t i = 0; i < sizeof cells / sizeof cells[0]; i++)
            text_table_add(delays, cells[i].text);
        for (size_t i = 0; i < row->waker_count; i++) {
            text_table_add(wakers, name_of(source, row->context));
            text_table_add(wakers, format_whole(row->wakers[i].count, style).text);
            text_table_add(wakers, name_of(source, row->wakers[i].context));
        }
    }
    text_table_finish(delays, "Wakes, and the time from each until the task runs", to, style.ascii);
    text_table_finish(wakers, "Who woke them", to, style.ascii);
}

static json_t *delay_json(const struct spread *delay)
{
    json_t *object = json_object();
    put_cycles(object, "min", delay->min);
    put_cycles(object, "mean", delay->mean);
    put_cycles(object, "p50", delay->p50);
    put_cycles(object, "p99", delay->p99);
    put_cycles(object, "max", delay->max);
    return object;
}

json_t *wake_report_json(const struct metric_source *source, uint16_t context)
{
    const struct wake_figures *row = figures_wakes(source->figures, context);
    if (!row)
        return json_null();
    json_t *object = json_object(), *wakers = json_array(), *worst = json_array();
    put_figure(object, "traced_seconds", duration_in_seconds(row->traced));
    put_count(object, "count", row->count);
    put_figure(object, "rate_hz", row->rate);
    put_count(object, "polls", row->polls);
    put(object, "measured", whole(row->delay.count));
    put(object, "delay_cycles", row->delay.max.certainty ? delay_json(&row->delay) : json_null());
    for (const struct waker *it = row->wakers; it < row->wakers + row->waker_count; it++) {
        json_t *waker = add_row(wakers);
        put(waker, "name", text(name_of(source, it->context)));
        put(waker, "exception", whole_if(context_is_interrupt(it->context), it->context));
        put_count(waker, "count", it->count);
    }
    for (const struct worst_wake *it = row->worst; it < row->worst + row->worst_count; it++) {
        json_t *wake = add_row(worst);
        put(wake, "cycle", whole(it->woken));
        put_cycles(wake, "delay_cycles", it->delay);
        put(wake, "woken_by", text(it->waker == CONTEXT_UNKNOWN ? NULL : name_of(source, it->waker)));
    }
    put(object, "woken_by", wakers);
    put(object, "worst", worst);
    return object;
}

#include "src/export/perfetto/trace_events.h"

#include "probe/base/text.h"
#include "src/export/perfetto/encoding.h"

#include <math.h>
#include <stdlib.h>

#define FLUSH_SIZE ((size_t)128 << 10)

struct instant instant_of(uint64_t cycle, double seconds)
{
    return (struct instant){cycle, seconds < 0 ? cycle : (uint64_t)llrint(MIN_OF(seconds * 1e9, 9e18))};
}

void put_plain(struct trace_events *events, const char *raw, const char *escaped)
{
    if (text_is_simple(raw)) {
        put_word(events, raw);
        return;
    }
    char *plain = text_plain(raw, "");
    for (const char *at = plain; *at; at++) {
        put_word(events, strchr(escaped, *at) ? "\\" : "");
        put_bytes(events, at, 1);
    }
    free(plain);
}

static void flush_from(struct trace_events *events, size_t size)
{
    if (events->size < size)
        return;
    fwrite(events->bytes, 1, events->size, events->to);
    events->size = 0;
}

struct trace_events *trace_events_open(FILE *to, bool as_protobuf, const char *process)
{
    struct trace_events *events = must_calloc(1, sizeof *events);
    events->encoding = as_protobuf ? &protobuf_encoding : &json_encoding;
    events->to = to;
    events->encoding->begin(events, process);
    return events;
}

void trace_events_close(struct trace_events *events)
{
    put_word(events, events->encoding->ending);
    flush_from(events, 0);
    for (size_t i = 0; i < events->counter_count; i++)
        free(events->counters[i]);
    free((void *)events->counters);
    free(events->bytes);
    free(events);
}

void trace_events_name_track(struct trace_events *events, unsigned track, const char *name)
{
    events->encoding->name_track(events, track, name);
}

void trace_events_counter(struct trace_events *events, const char *name, struct instant at, double value)
{
    events->encoding->counter(events, name, at.nanoseconds, value);
    flush_from(events, FLUSH_SIZE);
}

void trace_events_slice(struct trace_events *events, unsigned track, const char *category, const char *name,
                        struct instant from, struct instant until, const struct event_arg *args)
{
    events->encoding->event(events, &(struct trace_event){track, category, name, true, from.nanoseconds,
                                                          MAX_OF(from.nanoseconds, until.nanoseconds), args});
    flush_from(events, FLUSH_SIZE);
}

void trace_events_instant(struct trace_events *events, unsigned track, const char *category, const char *name,
                          struct instant at, const struct event_arg *args)
{
    events->encoding->event(
        events, &(struct trace_event){track, category, name, false, at.nanoseconds, .args = args});
    flush_from(events, FLUSH_SIZE);
}

/* Of two beginnings at one time, the reader would take the first written for the outer one. */
struct instant trace_events_inside(const struct trace_events *events, struct instant at, struct instant outer)
{
    if (events->encoding->pairs_by_order)
        at.nanoseconds = MAX_OF(at.nanoseconds, outer.nanoseconds + 1);
    return at;
}

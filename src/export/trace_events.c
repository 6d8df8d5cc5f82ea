#include "src/export/trace_events.h"

#include "probe/base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MICROSECONDS "%" PRIu64 ".%03" PRIu64
#define AS_MICROSECONDS(nanoseconds) (nanoseconds) / 1000, (nanoseconds) % 1000

struct instant instant_of(uint64_t cycle, double seconds)
{
    return (struct instant){cycle, seconds < 0 ? cycle : (uint64_t)fmin(round(seconds * 1e9), 9e18)};
}

static void write_name(const struct trace_events *events, const char *key, unsigned track, const char *raw)
{
    char *name = json_quote(raw);
    fprintf(events->to, "{\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"name\":\"%s\",\"args\":{\"name\":%s}}", track,
            key, name);
    free(name);
}

void trace_events_open(struct trace_events *events, FILE *to, const char *process)
{
    events->to = to;
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", to);
    write_name(events, "process_name", 0, process);
}

void trace_events_close(const struct trace_events *events)
{
    fputs("\n]}\n", events->to);
}

void trace_events_name_track(const struct trace_events *events, unsigned track, const char *name)
{
    fputs(",\n", events->to);
    write_name(events, "thread_name", track, name);
    fprintf(
        events->to,
        ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%u}}",
        track, track);
}

void trace_events_counter(const struct trace_events *events, const char *name, struct instant at,
                          double value)
{
    fprintf(events->to,
            ",\n{\"ph\":\"C\",\"pid\":1,\"name\":%s,\"ts\":" MICROSECONDS ",\"args\":{\"value\":%.15g}}",
            name, AS_MICROSECONDS(at.nanoseconds), value);
}

void trace_events_slice(const struct trace_events *events, unsigned track, const char *category,
                        const char *name, struct instant from, struct instant to)
{
    const uint64_t length = to.nanoseconds - MIN_OF(from.nanoseconds, to.nanoseconds);
    fprintf(events->to,
            ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%u,\"cat\":\"%s\",\"name\":%s,\"ts\":" MICROSECONDS
            ",\"dur\":" MICROSECONDS,
            track, category, name, AS_MICROSECONDS(from.nanoseconds), AS_MICROSECONDS(length));
}

void trace_events_instant(const struct trace_events *events, unsigned track, const char *category,
                          const char *name, struct instant at)
{
    fprintf(
        events->to,
        ",\n{\"ph\":\"i\",\"s\":\"t\",\"pid\":1,\"tid\":%u,\"cat\":\"%s\",\"name\":%s,\"ts\":" MICROSECONDS,
        track, category, name, AS_MICROSECONDS(at.nanoseconds));
}

void trace_events_end(const struct trace_events *events)
{
    fputc('}', events->to);
}

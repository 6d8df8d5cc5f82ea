#include "src/export/trace_events.h"

#include "probe/base/memory.h"
#include "src/format/json_lines.h"

#include <inttypes.h>
#include <math.h>

#define NEXT_EVENT "},\n{"
#define MICROSECONDS "%" PRIu64 ".%03" PRIu64
#define AS_MICROSECONDS(nanoseconds) (nanoseconds) / 1000, (nanoseconds) % 1000

struct instant instant_of(uint64_t cycle, double seconds)
{
    return (struct instant){cycle, seconds < 0 ? cycle : (uint64_t)fmin(round(seconds * 1e9), 9e18)};
}

static void write_name(FILE *to, const char *key, unsigned track, const char *name)
{
    fprintf(to, "\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"name\":\"%s\",\"args\":{\"name\":", track, key);
    json_write_text(to, name);
    fputc('}', to);
}

void trace_events_open(FILE *to, const char *process)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{", to);
    write_name(to, "process_name", 0, process);
}

void trace_events_close(FILE *to)
{
    fputs("}\n]}\n", to);
}

void trace_events_name_track(FILE *to, unsigned track, const char *name)
{
    fputs(NEXT_EVENT, to);
    write_name(to, "thread_name", track, name);
    fprintf(to, NEXT_EVENT "\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"name\":\"thread_sort_index\"", track);
    fprintf(to, ",\"args\":{\"sort_index\":%u}", track);
}

static void write_name_and_time(FILE *to, const char *name, struct instant at)
{
    fputs(",\"name\":", to);
    json_write_text(to, name);
    fprintf(to, ",\"ts\":" MICROSECONDS, AS_MICROSECONDS(at.nanoseconds));
}

void trace_events_counter(FILE *to, const char *name, struct instant at, double value)
{
    fputs(NEXT_EVENT "\"ph\":\"C\",\"pid\":1", to);
    write_name_and_time(to, name, at);
    fprintf(to, ",\"args\":{\"value\":%.15g}", value);
}

void trace_events_slice(FILE *to, unsigned track, const char *category, const char *name, struct instant from,
                        struct instant until)
{
    const uint64_t length = until.nanoseconds - MIN_OF(from.nanoseconds, until.nanoseconds);
    fprintf(to, NEXT_EVENT "\"ph\":\"X\",\"pid\":1,\"tid\":%u,\"cat\":\"%s\"", track, category);
    write_name_and_time(to, name, from);
    fprintf(to, ",\"dur\":" MICROSECONDS, AS_MICROSECONDS(length));
}

void trace_events_instant(FILE *to, unsigned track, const char *category, const char *name, struct instant at)
{
    fprintf(to, NEXT_EVENT "\"ph\":\"i\",\"s\":\"t\",\"pid\":1,\"tid\":%u,\"cat\":\"%s\"", track, category);
    write_name_and_time(to, name, at);
}

/* The Trace Event format, an event to a line. It is streamed, which a JSON library would not do. */
#include "src/export/perfetto/encoding.h"

#define NEXT_EVENT "},\n{"

/* printf() would take most of an export's time. */
static void put_number(struct trace_events *events, uint64_t number)
{
    size_t count = 1;
    for (uint64_t power = 10; count < 20 && number >= power; power *= 10)
        count++;
    char *digits = room_for(events, count);
    events->size += count;
    for (; count--; number /= 10)
        digits[count] = (char)('0' + number % 10);
}

static void put_microseconds(struct trace_events *events, uint64_t nanoseconds)
{
    put_number(events, nanoseconds / 1000);
    put_number(events, 1000 + nanoseconds % 1000);
    events->bytes[events->size - 4] = '.';
}

static void put_text(struct trace_events *events, const char *raw)
{
    put_word(events, "\"");
    put_plain(events, raw, "\"\\");
    put_word(events, "\"");
}

static void put_value(struct trace_events *events, const struct event_arg *arg)
{
    switch (arg->type) {
    case ARG_NUMBER:
        put_number(events, arg->number);
        break;
    case ARG_FLAG:
        put_word(events, arg->number ? "true" : "false");
        break;
    case ARG_TEXT:
        put_text(events, arg->text);
        break;
    case ARG_TEXTS:
        put_word(events, "[");
        for (size_t i = 0; i < arg->text_count; i++) {
            put_word(events, i ? "," : "");
            if (arg->texts[i])
                put_text(events, arg->texts[i]);
            else
                put_word(events, "null");
        }
        put_word(events, "]");
        break;
    case ARG_UNKNOWN:
        put_word(events, "null");
    }
}

static void put_args(struct trace_events *events, const struct event_arg *args)
{
    if (!args->key)
        return;
    put_word(events, ",\"args\":{");
    for (; args->key; args++) {
        put_word(events, "\"");
        put_word(events, args->key);
        put_word(events, "\":");
        put_value(events, args);
        put_bytes(events, args[1].key ? "," : "}", 1);
    }
}

static void put_metadata(struct trace_events *events, unsigned track, const char *name, struct event_arg arg)
{
    put_word(events, "\"ph\":\"M\",\"pid\":1,\"tid\":");
    put_number(events, track);
    put_word(events, ",\"name\":");
    put_text(events, name);
    put_args(events, EVENT_ARGS(arg));
}

static void begin(struct trace_events *events, const char *process)
{
    put_word(events, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{");
    put_metadata(events, 0, "process_name", arg_text("name", process));
}

static void name_track(struct trace_events *events, unsigned track, const char *name)
{
    put_word(events, NEXT_EVENT);
    put_metadata(events, track, "thread_name", arg_text("name", name));
    put_word(events, NEXT_EVENT);
    put_metadata(events, track, "thread_sort_index", arg_number("sort_index", track));
}

static void put_name_and_time(struct trace_events *events, const char *name, uint64_t at_ns)
{
    put_word(events, ",\"name\":");
    put_text(events, name);
    put_word(events, ",\"ts\":");
    put_microseconds(events, at_ns);
}

static void put_counter(struct trace_events *events, const char *name, uint64_t at_ns, double value)
{
    char args[64];
    snprintf(args, sizeof args, ",\"args\":{\"value\":%.15g}", value);
    put_word(events, NEXT_EVENT "\"ph\":\"C\",\"pid\":1");
    put_name_and_time(events, name, at_ns);
    put_word(events, args);
}

static void put_event(struct trace_events *events, const struct trace_event *event)
{
    if (event->is_slice)
        put_word(events, NEXT_EVENT "\"ph\":\"X\",\"pid\":1,\"tid\":");
    else
        put_word(events, NEXT_EVENT "\"ph\":\"i\",\"s\":\"t\",\"pid\":1,\"tid\":");
    put_number(events, event->track);
    put_word(events, ",\"cat\":\"");
    put_word(events, event->category);
    put_word(events, "\"");
    put_name_and_time(events, event->name, event->from_ns);
    if (event->is_slice) {
        put_word(events, ",\"dur\":");
        put_microseconds(events, event->until_ns - event->from_ns);
    }
    put_args(events, event->args);
}

const struct encoding json_encoding = {begin, name_track, put_counter, put_event, .ending = "}\n]}\n"};

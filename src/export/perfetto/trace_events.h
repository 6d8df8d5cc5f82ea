/* Streams a timeline's events, as JSON in the Trace Event format or as Perfetto's protobuf. */
#ifndef ITMTOP_SRC_EXPORT_PERFETTO_TRACE_EVENTS_H
#define ITMTOP_SRC_EXPORT_PERFETTO_TRACE_EVENTS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct instant {
    uint64_t cycle;
    uint64_t nanoseconds; /* whole, so that slices that nest in cycles still do */
};

enum event_arg_type {
    ARG_NUMBER,
    ARG_FLAG,
    ARG_TEXT,
    ARG_TEXTS,
    ARG_UNKNOWN, /* null in JSON, and left out of protobuf */
};

/* A list of these ends at the first with no key. */
struct event_arg {
    const char *key;
    enum event_arg_type type;
    union {
        uint64_t number;
        const char *text;
        const char *const *texts; /* each may be NULL */
    };
    size_t text_count;
};

#define EVENT_ARGS(...) ((const struct event_arg[]){__VA_ARGS__, {0}})
#define NO_EVENT_ARGS ((const struct event_arg[]){{0}})

static inline struct event_arg arg_number_if(const char *key, bool is_known, uint64_t number)
{
    return (struct event_arg){key, is_known ? ARG_NUMBER : ARG_UNKNOWN, .number = number};
}

static inline struct event_arg arg_number(const char *key, uint64_t number)
{
    return arg_number_if(key, true, number);
}

static inline struct event_arg arg_flag(const char *key, bool flag)
{
    return (struct event_arg){key, ARG_FLAG, .number = flag};
}

static inline struct event_arg arg_text(const char *key, const char *text)
{
    return (struct event_arg){key, text ? ARG_TEXT : ARG_UNKNOWN, .text = text};
}

/* With negative seconds, a cycle stands for a nanosecond. */
struct instant instant_of(uint64_t cycle, double seconds);

struct trace_events;

/* Names and texts are raw, here and below. Keys and categories need no escape. */
struct trace_events *trace_events_open(FILE *to, bool as_protobuf, const char *process);
void trace_events_close(struct trace_events *events);
/* Tracks are shown in order of number. */
void trace_events_name_track(struct trace_events *events, unsigned track, const char *name);
void trace_events_counter(struct trace_events *events, const char *name, struct instant at, double value);
void trace_events_slice(struct trace_events *events, unsigned track, const char *category, const char *name,
                        struct instant from, struct instant until, const struct event_arg *args);
void trace_events_instant(struct trace_events *events, unsigned track, const char *category, const char *name,
                          struct instant at, const struct event_arg *args);
/* When a slice begins that will be written before the one around it, which began at `outer`. */
struct instant trace_events_inside(const struct trace_events *events, struct instant at,
                                   struct instant outer);

#endif

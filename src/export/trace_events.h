/* Writes the Trace Event format, an event to a line. It is streamed, which a JSON library would not do. */
#ifndef ITMTOP_SRC_EXPORT_TRACE_EVENTS_H
#define ITMTOP_SRC_EXPORT_TRACE_EVENTS_H

#include "src/format/json_lines.h"

#include <stdint.h>
#include <stdio.h>

struct instant {
    uint64_t cycle;
    uint64_t nanoseconds; /* whole, so that slices that nest in cycles still do */
};

/* With negative seconds, a cycle stands for a nanosecond. */
struct instant instant_of(uint64_t cycle, double seconds);

struct trace_events {
    FILE *to;
};

void trace_events_open(struct trace_events *events, FILE *to, const char *process);
void trace_events_close(const struct trace_events *events);
/* Tracks are shown in order of number. This and the process's name are raw text. */
void trace_events_name_track(const struct trace_events *events, unsigned track, const char *name);

/* The names from here on are as json_quote() makes them. */
void trace_events_counter(const struct trace_events *events, const char *name, struct instant at,
                          double value);

/* These leave the event open for more members, each after a comma, until trace_events_end(). */
void trace_events_slice(const struct trace_events *events, unsigned track, const char *category,
                        const char *name, struct instant from, struct instant to);
void trace_events_instant(const struct trace_events *events, unsigned track, const char *category,
                          const char *name, struct instant at);
void trace_events_end(const struct trace_events *events);

#endif

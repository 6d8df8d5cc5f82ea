/* Writes the Trace Event format, an event to a line. It is streamed, which a JSON library would not do. */
#ifndef ITMTOP_SRC_EXPORT_TRACE_EVENTS_H
#define ITMTOP_SRC_EXPORT_TRACE_EVENTS_H

#include <stdint.h>
#include <stdio.h>

struct instant {
    uint64_t cycle;
    uint64_t nanoseconds; /* whole, so that slices that nest in cycles still do */
};

/* With negative seconds, a cycle stands for a nanosecond. */
struct instant instant_of(uint64_t cycle, double seconds);

/* Names are raw text. An event stays open for more members, each after a comma, until the next call. */
void trace_events_open(FILE *to, const char *process);
void trace_events_close(FILE *to);
/* Tracks are shown in order of number. */
void trace_events_name_track(FILE *to, unsigned track, const char *name);
void trace_events_counter(FILE *to, const char *name, struct instant at, double value);
void trace_events_slice(FILE *to, unsigned track, const char *category, const char *name, struct instant from,
                        struct instant until);
void trace_events_instant(FILE *to, unsigned track, const char *category, const char *name,
                          struct instant at);

#endif

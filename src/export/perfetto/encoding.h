/* What the two encodings of a timeline share. */
#ifndef ITMTOP_SRC_EXPORT_PERFETTO_ENCODING_H
#define ITMTOP_SRC_EXPORT_PERFETTO_ENCODING_H

#include "probe/base/memory.h"
#include "src/export/perfetto/trace_events.h"

#include <string.h>

struct trace_event {
    unsigned track;
    const char *category, *name;
    bool is_slice;
    uint64_t from_ns, until_ns;
    const struct event_arg *args;
};

struct encoding {
    void (*begin)(struct trace_events *events, const char *process);
    void (*name_track)(struct trace_events *events, unsigned track, const char *name);
    void (*counter)(struct trace_events *events, const char *name, uint64_t at_ns, double value);
    void (*event)(struct trace_events *events, const struct trace_event *event);
    const char *ending;
    /* The slices of a track are only beginnings and ends, which a reader sorts by time and pairs up. */
    bool pairs_by_order;
};

extern const struct encoding json_encoding, protobuf_encoding;

/* Events gather in memory, since stdio would take its lock for each of their many pieces. */
struct trace_events {
    const struct encoding *encoding;
    FILE *to;
    char *bytes;
    size_t size, capacity;
    char **counters; /* the names of those that have a track, in protobuf */
    size_t counter_count, counter_capacity;
};

static inline char *room_for(struct trace_events *events, size_t size)
{
    if (events->size + size > events->capacity)
        events->bytes = must_reserve(events->bytes, &events->capacity, events->size + size, 1);
    return events->bytes + events->size;
}

static inline void put_bytes(struct trace_events *events, const void *bytes, size_t size)
{
    memcpy(room_for(events, size), bytes, size);
    events->size += size;
}

static inline void put_word(struct trace_events *events, const char *word)
{
    put_bytes(events, word, strlen(word));
}

/* As text_plain() spells it, with a backslash before each character of `escaped`. */
void put_plain(struct trace_events *events, const char *raw, const char *escaped);

#endif

/* Perfetto's own format: the messages of perfetto_trace.proto that make tracks and their events. */
#include "probe/base/bytes.h"
#include "src/export/perfetto/encoding.h"

/* Each is named after its message and its field. */
enum field {
    TRACE_PACKET = 1,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_TRACK_DESCRIPTOR = 60,
    DESCRIPTOR_UUID = 1,
    DESCRIPTOR_NAME = 2,
    DESCRIPTOR_PARENT_UUID = 5,
    DESCRIPTOR_COUNTER = 8,
    DESCRIPTOR_CHILD_ORDERING = 11,
    DESCRIPTOR_SIBLING_ORDER_RANK = 12,
    TRACK_EVENT_ANNOTATIONS = 4,
    TRACK_EVENT_TYPE = 9,
    TRACK_EVENT_TRACK_UUID = 11,
    TRACK_EVENT_CATEGORIES = 22,
    TRACK_EVENT_NAME = 23,
    TRACK_EVENT_DOUBLE_COUNTER_VALUE = 44,
    ANNOTATION_BOOL_VALUE = 2,
    ANNOTATION_UINT_VALUE = 3,
    ANNOTATION_STRING_VALUE = 6,
    ANNOTATION_NAME = 10,
    ANNOTATION_ARRAY_VALUES = 12,
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_I64 = 1,
    WIRE_LEN = 2,
};

enum event_type {
    TYPE_SLICE_BEGIN = 1,
    TYPE_SLICE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,
};

#define VARINT_LIMIT 10
#define ORDERING_EXPLICIT 3
/* Any other track's uuid is its number. */
#define FIRST_COUNTER_UUID (UINT64_C(1) << 30)
#define ROOT_UUID (FIRST_COUNTER_UUID - 1)

static inline size_t store_varint(char *to, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        to[size++] = (char)(value | 0x80);
    to[size] = (char)value;
    return size + 1;
}

static inline void put_varint(struct trace_events *events, uint64_t value)
{
    events->size += store_varint(room_for(events, VARINT_LIMIT), value);
}

static inline void put_number(struct trace_events *events, enum field field, uint64_t value)
{
    put_varint(events, (uint64_t)field << 3 | WIRE_VARINT);
    put_varint(events, value);
}

/* Returns where the field's bytes begin, after the one byte that most lengths take. */
static inline size_t open_field(struct trace_events *events, enum field field)
{
    put_varint(events, (uint64_t)field << 3 | WIRE_LEN);
    put_varint(events, 0);
    return events->size;
}

static inline void close_field(struct trace_events *events, size_t start)
{
    const size_t size = events->size - start;
    char length[VARINT_LIMIT];
    const size_t more = store_varint(length, size) - 1;
    events->bytes[start - 1] = length[0];
    if (!more)
        return;
    room_for(events, more);
    memmove(events->bytes + start + more, events->bytes + start, size);
    memcpy(events->bytes + start, length + 1, more);
    events->size += more;
}

static inline void put_name(struct trace_events *events, enum field field, const char *name)
{
    const size_t start = open_field(events, field);
    put_word(events, name);
    close_field(events, start);
}

static inline void put_text(struct trace_events *events, enum field field, const char *raw)
{
    const size_t start = open_field(events, field);
    put_plain(events, raw, "");
    close_field(events, start);
}

static void describe(struct trace_events *events, uint64_t uuid, const char *name)
{
    const size_t packet = open_field(events, TRACE_PACKET);
    put_number(events, PACKET_SEQUENCE_ID, 1);
    const size_t descriptor = open_field(events, PACKET_TRACK_DESCRIPTOR);
    put_number(events, DESCRIPTOR_UUID, uuid);
    put_text(events, DESCRIPTOR_NAME, name);
    if (uuid == ROOT_UUID) {
        put_number(events, DESCRIPTOR_CHILD_ORDERING, ORDERING_EXPLICIT);
    } else {
        put_number(events, DESCRIPTOR_PARENT_UUID, ROOT_UUID);
        put_number(events, DESCRIPTOR_SIBLING_ORDER_RANK, uuid);
    }
    if (uuid >= FIRST_COUNTER_UUID)
        open_field(events, DESCRIPTOR_COUNTER);
    close_field(events, descriptor);
    close_field(events, packet);
}

static void begin(struct trace_events *events, const char *process)
{
    describe(events, ROOT_UUID, process);
}

static void name_track(struct trace_events *events, unsigned track, const char *name)
{
    describe(events, track, name);
}

struct open_event {
    size_t packet, event;
};

static inline struct open_event open_event(struct trace_events *events, enum event_type type, uint64_t uuid,
                                           uint64_t at_ns)
{
    const size_t packet = open_field(events, TRACE_PACKET);
    put_number(events, PACKET_TIMESTAMP, at_ns);
    put_number(events, PACKET_SEQUENCE_ID, 1);
    const size_t event = open_field(events, PACKET_TRACK_EVENT);
    put_number(events, TRACK_EVENT_TYPE, type);
    put_number(events, TRACK_EVENT_TRACK_UUID, uuid);
    return (struct open_event){packet, event};
}

static inline void close_event(struct trace_events *events, struct open_event opened)
{
    close_field(events, opened.event);
    close_field(events, opened.packet);
}

static uint64_t counter_uuid(struct trace_events *events, const char *name)
{
    size_t index = 0;
    while (index < events->counter_count && strcmp(events->counters[index], name) != 0)
        index++;
    if (index == events->counter_count) {
        events->counters = (char **)must_reserve((void *)events->counters, &events->counter_capacity,
                                                 index + 1, sizeof(char *));
        events->counters[events->counter_count++] = must_strdup(name);
        describe(events, FIRST_COUNTER_UUID + index, name);
    }
    return FIRST_COUNTER_UUID + index;
}

static void put_counter(struct trace_events *events, const char *name, uint64_t at_ns, double value)
{
    const struct open_event opened = open_event(events, TYPE_COUNTER, counter_uuid(events, name), at_ns);
    uint64_t bits;
    uint8_t bytes[sizeof bits];
    memcpy(&bits, &value, sizeof bits);
    store_le64(bytes, bits);
    put_varint(events, TRACK_EVENT_DOUBLE_COUNTER_VALUE << 3 | WIRE_I64);
    put_bytes(events, bytes, sizeof bytes);
    close_event(events, opened);
}

static void put_annotation(struct trace_events *events, const struct event_arg *arg)
{
    const size_t annotation = open_field(events, TRACK_EVENT_ANNOTATIONS);
    put_name(events, ANNOTATION_NAME, arg->key);
    if (arg->type == ARG_NUMBER)
        put_number(events, ANNOTATION_UINT_VALUE, arg->number);
    else if (arg->type == ARG_FLAG)
        put_number(events, ANNOTATION_BOOL_VALUE, arg->number);
    else if (arg->type == ARG_TEXT)
        put_text(events, ANNOTATION_STRING_VALUE, arg->text);
    for (size_t i = 0; i < arg->text_count; i++) {
        const size_t element = open_field(events, ANNOTATION_ARRAY_VALUES);
        put_text(events, ANNOTATION_STRING_VALUE, arg->texts[i] ? arg->texts[i] : "");
        close_field(events, element);
    }
    close_field(events, annotation);
}

static void put_event(struct trace_events *events, const struct trace_event *event)
{
    const struct open_event opened =
        open_event(events, event->is_slice ? TYPE_SLICE_BEGIN : TYPE_INSTANT, event->track, event->from_ns);
    put_name(events, TRACK_EVENT_CATEGORIES, event->category);
    put_text(events, TRACK_EVENT_NAME, event->name);
    for (const struct event_arg *arg = event->args; arg->key; arg++)
        if (arg->type != ARG_UNKNOWN)
            put_annotation(events, arg);
    close_event(events, opened);
    if (event->is_slice)
        close_event(events, open_event(events, TYPE_SLICE_END, event->track, event->until_ns));
}

const struct encoding protobuf_encoding = {begin,     name_track, put_counter,
                                           put_event, "",         .pairs_by_order = true};

/* An event is a packet with its time. A sink gets events in order, in batches. */
#ifndef ITMTOP_SRC_TRACE_EVENT_H
#define ITMTOP_SRC_TRACE_EVENT_H

#include "src/trace/packet.h"

enum stamp {
    STAMP_ON_TIME,
    STAMP_LATE,    /* it happened at or before `time` */
    STAMP_NONE,    /* no timestamp followed: it happened at or after `time` */
    STAMP_DOUBTED, /* a witness contradicts it, so it enters no figure; `time` is that of the last sound event
                    */
};

struct event {
    uint64_t time; /* cycles since the start, never falling */
    uint32_t value;
    uint8_t kind; /* enum packet_kind, which also says what `value` and `id` hold */
    uint8_t id;
    uint8_t stamp;
    /* Bytes on the wire: the packet's in the low four bits, and above them those of a timestamp folded into
     * it. */
    uint8_t lengths;
};

static inline unsigned event_length(const struct event *event)
{
    return event->lengths & 15U;
}

static inline unsigned event_folded_length(const struct event *event)
{
    return event->lengths >> 4U;
}

static inline bool is_sample(const struct event *event)
{
    return event->kind >= PACKET_SAMPLE && event->kind <= PACKET_PROHIBITED;
}

struct event_sink {
    void (*take)(void *context, const struct event *events, size_t count);
    void *context;
};

#endif

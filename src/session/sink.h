/* Whatever needs events in order, such as a listing, is a sink. It is called on the decoder thread. */
#ifndef ITMTOP_SRC_SESSION_SINK_H
#define ITMTOP_SRC_SESSION_SINK_H

#include "probe/settings.h"
#include "src/symbols/catalog.h"
#include "src/trace/event.h"

struct event_batch {
    const struct event *events;
    size_t count;
    bool in_range; /* false for those before --time, which only tell what state the range begins in */
    const struct settings *settings;
    struct catalog *catalog;
    uint16_t image;
};

struct batch_sink {
    void (*take)(void *context, const struct event_batch *batch);
    void *context;
    bool every_packet; /* it wants each timestamp as an event of its own */
};

#endif

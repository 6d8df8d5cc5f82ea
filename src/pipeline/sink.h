/* Whatever needs events in order, such as a listing, is a sink. It is called on the decoder thread. */
#ifndef ITMTOP_SRC_PIPELINE_SINK_H
#define ITMTOP_SRC_PIPELINE_SINK_H

#include "probe/record/settings.h"
#include "src/etm/packets.h"
#include "src/query/names.h"
#include "src/query/selection.h"
#include "src/snapshot/placed_sweep.h"
#include "src/snapshot/timeline.h"
#include "src/trace/event.h"

struct event_batch {
    const struct event *events;
    size_t count;
    bool in_range; /* false for those before --time, which only tell what state the range begins in */
    const struct settings *settings;
    struct epoch epoch;
    struct image_store *store;
    uint16_t build;
    struct live_vector (*vector)(const void *pipeline, uint16_t exception); /* as far as it is known by now */
    const void *pipeline;
};

static inline const char *event_batch_name(const struct event_batch *batch, uint16_t exception,
                                           struct name_buffer *buffer)
{
    return name_vector(image_store_names(batch->store, batch->build), exception,
                       batch->vector ? batch->vector(batch->pipeline, exception) : (struct live_vector){0},
                       buffer);
}

struct batch_sink {
    void (*take)(void *context, const struct event_batch *batch);
    void *context;
    bool every_packet; /* it wants each timestamp as an event of its own */
};

/* `seconds` is the host's time since capture began. */
struct rtt_sink {
    void (*take)(void *context, const struct rtt_piece *piece, struct image_store *store, uint16_t build,
                 double seconds);
    void *context;
};

/* Gets the monitor's sweeps that lie in the range of time. */
struct sweep_sink {
    void (*take)(void *context, const struct placed_sweep *placed);
    void *context;
};

/* For a sink of steps, while it is called and after the last snapshot: what contexts are known to be called
 * so far. */
struct step_namer {
    const char *(*name)(const void *pipeline, uint16_t context, struct name_buffer *buffer);
    /* Whether a user may mean the context by the text. */
    bool (*fits)(const void *pipeline, const char *text, uint16_t context);
    const void *pipeline;
    struct image_store *store;
};

static inline bool step_namer_selects(const struct step_namer *namer, const struct selection *selection,
                                      uint16_t context)
{
    bool selected = !selection->count;
    for (size_t i = 0; i < selection->count && !selected; i++)
        selected = namer->fits(namer->pipeline, selection->names[i], context);
    return selected;
}

/* One of the two functions is set. */
struct instruction_sink {
    void (*take)(void *context, const struct traced_step *steps, size_t count, struct image_store *store,
                 uint16_t build);
    void (*take_packet)(void *context, const struct etm_packet *packet, struct image_store *store,
                        uint16_t build);
    void *context;
};

#endif

/* Follows an ETM's packets, or an MTB's records, through the firmware's code, to the instructions that ran.
 */
#ifndef ITMTOP_SRC_ETM_FLOW_H
#define ITMTOP_SRC_ETM_FLOW_H

#include "src/elf/firmware.h"
#include "src/etm/packets.h"

struct flow_sink {
    /* An exception's address is the one that it will return to, or 0 if that is unknown. */
    void (*take_steps)(void *context, const struct traced_step *steps, size_t count);
    void (*take_cycles)(void *context, const struct etm_packet *count);
    void *context;
};

struct flow;

struct flow *flow_new(struct flow_sink sink);
void flow_free(struct flow *flow);
/* Without one, there are only exceptions and gaps. It outlives the flow. */
void flow_use(struct flow *flow, const struct firmware *firmware);
/* As an etm_sink, whose context is the flow. */
void flow_take(void *context, unsigned version, const struct etm_packet *packet);
/* All that an MTB holds. */
void flow_take_records(struct flow *flow, const uint8_t *records, size_t size);
/* What comes next does not join what came before, and begins with a sync. */
void flow_break(struct flow *flow, enum trace_gap gap);
/* Passes on the steps so far, but for an instruction that an exception could still cancel. */
void flow_deliver(struct flow *flow);
/* Passes on that one too. */
void flow_end(struct flow *flow);
/* False if it has met an instruction of Armv8.1-M whose trace it cannot follow. It then takes no more. */
bool flow_is_sound(const struct flow *flow);

#endif

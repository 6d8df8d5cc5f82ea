/* Follows an ETM's packets, or an MTB's records, through the firmware's code, to the instructions that ran.
 */
#ifndef ITMTOP_SRC_ETM_FLOW_H
#define ITMTOP_SRC_ETM_FLOW_H

#include "src/elf/firmware.h"
#include "src/etm/packets.h"

/* An exception's address is the one that it will return to, or 0 if that is unknown. */
struct flow_event {
    struct traced_step step;
    bool is_branch; /* the instruction has an atom in version 4 */
    bool is_count;  /* it is no step, but has the next two as in a packet */
    bool is_current;
    uint32_t cycles;
};

struct flow_sink {
    void (*take)(void *context, const struct flow_event *event);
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
/* Passes on an instruction that an exception could still have cancelled. */
void flow_end(struct flow *flow);
/* False if it has met an instruction of Armv8.1-M whose trace it cannot follow. It then takes no more. */
bool flow_is_sound(const struct flow *flow);

#endif

/* Follows an ETM's packets through the firmware's code, to the instructions that ran. */
#ifndef ITMTOP_SRC_ETM_FLOW_H
#define ITMTOP_SRC_ETM_FLOW_H

#include "src/elf/firmware.h"
#include "src/etm/packets.h"

enum flow_kind {
    FLOW_INSTRUCTION,
    FLOW_EXCEPTION,
    FLOW_RETURN,
    FLOW_GAP,
};

enum flow_outcome {
    FLOW_PASSED,
    FLOW_FAILED,  /* its condition, so it did nothing */
    FLOW_UNKNOWN, /* version 4 tells only of branches */
};

struct flow_event {
    enum flow_kind kind;
    uint32_t address; /* of an instruction; or, for the two gaps of the flow, where it could not go on */
    enum flow_outcome outcome;
    bool may_not_branch; /* a branch that has a condition of its own, or has been seen to fail one */
    uint16_t exception;
    enum etm_gap gap;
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
/* Passes on an instruction that an exception could still have cancelled. */
void flow_end(struct flow *flow);
/* False if it has met an instruction of Armv8.1-M whose trace it cannot follow. It then takes no more. */
bool flow_is_sound(const struct flow *flow);

#endif

/* A core's ETM, and the DWT comparators that start and stop it. Every change to it is CHANGE_CLAIMED. */
#ifndef ITMTOP_PROBE_INSTRUCTIONS_ETM_UNIT_H
#define ITMTOP_PROBE_INSTRUCTIONS_ETM_UNIT_H

#include "probe/setup/target.h"

#define ETM_BUS_ID 0x2aU /* no debugger's usual choice, so it shows that the ETM is still ours */
#define ETM_CHANGE (CHANGE_CLAIMED | CHANGE_UNWATCHED)

/* All zeros is none. */
struct etm_unit {
    unsigned version;
    unsigned inputs; /* how many of the DWT's comparators it can be started and stopped by */
    bool counts_cycles, has_commits, can_stall;
    uint32_t least_count;  /* of cycles in a packet */
    uint8_t starts, stops; /* a bit for each comparator that it has now */
};

/* Addresses of instructions. With no start, trace is on until a stop. */
struct etm_plan {
    uint32_t start, stops[MATCH_SITE_LIMIT]; /* 0 for none */
    bool counts_cycles, stalls;
};

/* Only reads. DEMCR.TRCENA and the chip's debug clocks must be on. */
struct etm_unit etm_unit_find(struct target *target);
/* Before etm_unit_program(): whether a debugger or the firmware has turned it on. */
bool etm_unit_is_in_use(const struct etm_unit *unit, struct target *target);
/* Leaves it stopped. False, with nothing changed, if too few comparators are free. */
bool etm_unit_program(struct etm_unit *unit, struct target *target, const struct etm_plan *plan);
/* Each start sends a sync. */
void etm_unit_run(const struct etm_unit *unit, struct target *target, bool on);
/* Whether it and its comparators are as they were programmed. `has_stopped` is set if a stop has matched. */
bool etm_unit_is_ours(const struct etm_unit *unit, struct target *target, bool *has_stopped);
/* Undoes all that is claimed, and frees the comparators. */
void etm_unit_release(struct etm_unit *unit, struct target *target);

#endif

/*
 * A Micro Trace Buffer, which writes a record for each branch to ordinary RAM. It is only ever started for
 * one filling, after which it stops by itself: one left running would write over a debugger's flash loader.
 */
#ifndef ITMTOP_PROBE_INSTRUCTIONS_MTB_H
#define ITMTOP_PROBE_INSTRUCTIONS_MTB_H

#include "probe/setup/target.h"

/* All zeros is none. */
struct mtb {
    uint32_t base;
    uint32_t ram; /* the address that POSITION counts from */
    bool is_ours; /* it has been started */
};

/* Where records lie. They may wrap round from the end of the buffer to its start. */
struct mtb_records {
    struct address_range buffer;
    uint32_t first, size; /* in bytes */
};

struct mtb mtb_find(struct target *target);
/* Fills the range once. Returns why it cannot, with the cure, or NULL. */
const char *mtb_start(struct mtb *mtb, struct target *target, struct address_range range);
/* Stops it, and gives what it has written. */
struct mtb_records mtb_stop(const struct mtb *mtb, struct target *target, struct address_range range);
/* What firmware that runs it by itself has left, as in a fault handler; nothing while it still runs. */
struct mtb_records mtb_left_by_firmware(const struct mtb *mtb, struct target *target);
void mtb_release(struct mtb *mtb, struct target *target);

#endif

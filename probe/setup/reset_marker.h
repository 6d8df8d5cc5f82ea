/*
 * Finds a reset that a debugger has hidden. DHCSR.S_RESET_ST is cleared by whoever reads it first, and most
 * servers do not pass that on. So a bit is flipped that a reset puts back and that has no effect: the top bit
 * of the priority of DebugMonitor, while that exception is off. Only cores with an ITM have it.
 */
#ifndef ITMTOP_PROBE_SETUP_RESET_MARKER_H
#define ITMTOP_PROBE_SETUP_RESET_MARKER_H

#include "probe/setup/target.h"

/* It starts as zeros. */
struct reset_marker {
    uint64_t set_at;       /* host ns */
    unsigned quick_losses; /* in a row; many mean that the firmware keeps writing the register */
};

/* Does nothing where resets are seen anyway, or where the bit is not free. */
void reset_marker_set(struct reset_marker *marker, struct target *target);
/* True once for each time that it was set. */
bool reset_marker_is_lost(struct reset_marker *marker, struct target *target);

#endif

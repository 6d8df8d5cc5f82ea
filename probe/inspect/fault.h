/* Notices a core that is stuck in a fault handler, or locked up. */
#ifndef ITMTOP_PROBE_INSPECT_FAULT_H
#define ITMTOP_PROBE_INSPECT_FAULT_H

#include "probe/setup/target.h"

/* Polls in a row that must find the fault, since some firmware handles a fault and goes on. */
#define FAULT_LOOKS 4

/* Reads ICSR once. Returns the core's state, such as "in HardFault", or NULL. `status` is DHCSR. */
const char *fault_look(struct bus *bus, uint32_t status);
void fault_explain(const struct target *target, const char *fault, struct error *why);

#endif

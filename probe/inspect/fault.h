/* Notices a core that is stuck in a fault handler, or locked up. */
#ifndef ITMTOP_PROBE_INSPECT_FAULT_H
#define ITMTOP_PROBE_INSPECT_FAULT_H

#include "probe/setup/target.h"

/* Looks that must agree, since some firmware handles a fault and goes on. */
#define FAULT_LOOKS 4

/* Takes one look. Returns what the core is, as in "in HardFault", or NULL. `status` is DHCSR. */
const char *fault_look(struct bus *bus, uint32_t status);
void fault_explain(const struct target *target, const char *fault, struct error *why);

#endif

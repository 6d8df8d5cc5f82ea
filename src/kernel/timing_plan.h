/* Finds the instructions on which comparators can time a function. docs/calls.md has the rules. */
#ifndef ITMTOP_SRC_KERNEL_TIMING_PLAN_H
#define ITMTOP_SRC_KERNEL_TIMING_PLAN_H

#include "src/elf/firmware.h"

/* `name` may be an address, as in 0x8001234. `firmware` may be NULL. The error is a whole message. */
bool timing_plan_make(const struct firmware *firmware, const char *name, enum plan_purpose purpose,
                      struct timing_plan *plan, struct error *error);

#endif

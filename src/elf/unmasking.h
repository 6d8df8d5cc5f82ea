/* Whether an exception that was taken at an address may have waited there for the end of a critical section.
 */
#ifndef ITMTOP_SRC_ELF_UNMASKING_H
#define ITMTOP_SRC_ELF_UNMASKING_H

#include "src/elf/firmware.h"

/* BASEPRI does not hold back priority 0. */
enum masks {
    MASKS_OF_ALL_PRIORITIES,
    MASKS_WITH_BASEPRI,
};

/* Moves to the instruction before, unless control cannot have come from there without a jump. */
bool code_step_back(const struct firmware *firmware, uint32_t *address);
/* Moves to a CPSIE or an MSR to one of the masks that lies just before, if there is one. */
bool code_find_unmasking(const struct firmware *firmware, uint32_t *address, enum masks masks);
/* Whether one lies just before, or in a function that has just returned there. */
bool code_ends_critical_section(const struct firmware *firmware, uint32_t address);

#endif

/* Finds the variables of --watch in the ELF files. */
#ifndef ITMTOP_SRC_KERNEL_WATCHES_H
#define ITMTOP_SRC_KERNEL_WATCHES_H

#include "src/elf/firmware.h"

/* `name` is as in motor.duty[1]. If it cannot be traced, the size is 0 and the error says why. */
bool watches_find(const struct firmware *firmware, const char *name, struct watched *found,
                  struct error *error);

#endif

/* What target set-up needs from the ELF files. */
#ifndef ITMTOP_SRC_KERNEL_FIRMWARE_INFO_H
#define ITMTOP_SRC_KERNEL_FIRMWARE_INFO_H

#include "probe/record/firmware_info.h"
#include "src/elf/firmware.h"

struct firmware_info_options {
    bool wanted;                    /* follow tasks: --tasks names no other source, and is not off */
    const char *symbol;             /* of the current-task pointer; NULL to look for a known kernel's */
    bool no_hooks;                  /* the ports of firmware/itmtop.h are to stay off, that of tasks too */
    struct watch_options variables; /* one that cannot be traced gets a size of 0 */
};

/* `firmware` may be NULL. `info` points into it. Fails if the task pointer is missing or unaligned. */
bool firmware_info_gather(struct firmware_info *info, const struct firmware *firmware,
                          struct firmware_info_options option, struct error *error);

#endif

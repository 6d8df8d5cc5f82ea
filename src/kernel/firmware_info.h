/* What target set-up needs from the ELF files. */
#ifndef ITMTOP_SRC_KERNEL_FIRMWARE_INFO_H
#define ITMTOP_SRC_KERNEL_FIRMWARE_INFO_H

#include "probe/record/firmware_info.h"
#include "src/elf/firmware.h"

struct firmware_info_options {
    bool wanted;                    /* the user has not said that tasks come some other way, or not at all */
    const char *symbol;             /* of the current-task pointer; NULL to look for a known kernel's */
    bool no_hooks;                  /* the ports of firmware/itmtop.h are to stay off, that of tasks too */
    struct watch_options variables; /* one that cannot be traced gets a size of 0 */
};

/* `firmware` may be NULL. The facts point into it. Fails only if the wished symbol is not there. */
bool firmware_info_gather(struct firmware_info *info, const struct firmware *firmware,
                          struct firmware_info_options option, struct error *error);

#endif

/* What target set-up needs from the ELF files. */
#ifndef ITMTOP_SRC_KERNEL_FIRMWARE_INFO_H
#define ITMTOP_SRC_KERNEL_FIRMWARE_INFO_H

#include "probe/record/firmware_info.h"
#include "src/elf/firmware.h"

struct facts_wish {
    bool wanted;                   /* the user has not said that tasks come some other way, or not at all */
    const char *symbol;            /* of the current-task pointer; NULL to look for a known kernel's */
    bool no_hooks;                 /* the ports of firmware/itmtop.h are to stay off, that of tasks too */
    struct watch_wishes variables; /* one that cannot be traced gets a size of 0 */
};

/* `firmware` may be NULL. The facts point into it. Fails only if the wished symbol is not there. */
bool facts_gather(struct firmware_facts *facts, const struct firmware *firmware, struct facts_wish wish,
                  struct error *error);

#endif

/* Which member of a control block shows that a kernel has made the task ready. */
#ifndef ITMTOP_SRC_KERNEL_WAKE_RULES_H
#define ITMTOP_SRC_KERNEL_WAKE_RULES_H

#include "src/elf/firmware.h"

/* Sets `wake_rule` and `state_offset` for the kernel of `info->task_pointer`, if DWARF describes them. */
void wake_rules_find(const struct firmware *firmware, struct firmware_info *info);

#endif

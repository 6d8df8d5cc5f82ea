/* The reader's view of the kernel, the heaps and the main stack that the ELF files have. */
#ifndef ITMTOP_SRC_KERNEL_LIVE_KERNEL_H
#define ITMTOP_SRC_KERNEL_LIVE_KERNEL_H

#include "probe/record/firmware_info.h"

/* For firmware_info.open_kernel. */
struct kernel_reader *live_kernel_open(const struct firmware_info *info);

#endif

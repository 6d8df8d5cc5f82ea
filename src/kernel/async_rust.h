/* Reads the state of Embassy's tasks, and finds the flags that wake those of Embassy and RTIC. */
#ifndef ITMTOP_SRC_KERNEL_ASYNC_RUST_H
#define ITMTOP_SRC_KERNEL_ASYNC_RUST_H

#include "src/elf/firmware.h"

/* All zeros if the firmware has no such task. */
struct async_info async_rust_find(const struct firmware *firmware);

#endif

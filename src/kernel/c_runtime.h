/* What firmware has with or without a kernel: the main stack, and newlib's heap. */
#ifndef ITMTOP_SRC_KERNEL_C_RUNTIME_H
#define ITMTOP_SRC_KERNEL_C_RUNTIME_H

#include "src/kernel/kernel_image.h"

/* By the symbols of the usual linker scripts. Its size is 0 if there are none. */
struct stack_area main_stack_find(const struct kernel_image *image);

/* Addresses, which are 0 for what the firmware lacks. */
struct newlib_heap {
    uint32_t start, limit;
    uint32_t break_pointer;     /* sbrk()'s variable */
    uint32_t free_list;         /* of newlib-nano */
    uint32_t bins, base, arena; /* of the full newlib: its free lists, first byte and bytes from sbrk() */
};

/* False if there is none that can be read. `advice` is set if a change to the build would help. */
bool newlib_heap_find(struct newlib_heap *heap, struct kernel_image *image, struct kernel_advice *advice);
/* Free are the chunks in its lists, headers included, and what sbrk() has not given out. */
enum verdict newlib_heap_read(const struct newlib_heap *heap, struct kernel_view view,
                              struct heap_reading *reading);

#endif

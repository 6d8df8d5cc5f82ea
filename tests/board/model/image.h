/* The firmware: what is in flash, and the symbols that the ledger needs. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_IMAGE_H
#define ITMTOP_TESTS_BOARD_MODEL_IMAGE_H

#include "tests/board/board.h"

#define FLASH_BASE UINT32_C(0x08000000) /* flash shows at 0 as well */
#define FLASH_SIZE (UINT32_C(1) << 20)

struct function {
    char *name;
    uint32_t start, end;
    bool weak;
};

struct image {
    uint8_t *flash;
    uint32_t vectors;
    uint32_t task_pointer;      /* the address of pxCurrentTCB, or 0 */
    struct function *functions; /* in order of address, with no overlap */
    size_t function_count;
};

/* On failure it says why on standard error. */
bool image_load(struct image *image, const char *path);
void image_free(struct image *image);

/* The index of the function that holds the address, or `function_count`. */
size_t image_function_at(const struct image *image, uint32_t address);

#endif

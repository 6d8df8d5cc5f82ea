/* A function's instructions. What cannot be named for certain is given as raw halfwords. */
#ifndef ITMTOP_SRC_ELF_DISASSEMBLY_H
#define ITMTOP_SRC_ELF_DISASSEMBLY_H

#include "src/elf/firmware.h"

#define DISASSEMBLY_LIMIT_KIB 128

struct instruction {
    uint32_t address, size;
    bool data; /* a literal or a table's entry */
    char text[96];
};

struct disassembly {
    struct instruction *rows; /* in order of address, with no gaps */
    size_t count;
    const char *shortfall; /* why the listing is incomplete, and the cure; or NULL */
};

/* The caller frees `rows`. */
struct disassembly disassemble(const struct firmware *firmware, const struct function *function);
/* Its text is empty if no function has it. */
struct instruction disassemble_one(const struct firmware *firmware, uint32_t address);

#endif

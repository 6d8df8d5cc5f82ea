/* One ELF file's variables, by name. It has a libelf handle of its own, so it belongs to one thread. */
#ifndef ITMTOP_SRC_ELF_VARIABLES_H
#define ITMTOP_SRC_ELF_VARIABLES_H

#include "src/elf/firmware.h"

#include <libelf.h>

struct variable {
    uint32_t address, size; /* as the file states them */
    const uint8_t *initial; /* `size` bytes, or NULL if the file does not hold them */
};

struct variables;

/* The content outlives the result. A file with no symbols has no variables. */
struct variables *variables_open(struct firmware_content content);
void variables_close(struct variables *variables);

/* Also under the name that LTO gives it. An exported symbol wins. `found` may be NULL. */
bool variables_find(const struct variables *variables, const char *name, struct variable *found);
Elf *variables_elf(const struct variables *variables);

#endif

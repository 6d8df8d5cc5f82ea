/* The vector table of one ELF, wherever the toolchain put it. Addresses are the file's own. */
#ifndef ITMTOP_SRC_ELF_VECTOR_TABLE_H
#define ITMTOP_SRC_ELF_VECTOR_TABLE_H

#include "src/elf/symbol_table.h"

#define VECTOR_LIMIT 512
#define VECTOR_FIRST_IRQ 16

struct vector_table {
    uint32_t address;
    size_t count;                   /* 0 if there is no table */
    uint32_t entries[VECTOR_LIMIT]; /* with the Thumb bit set; 0 where there is no handler */
    /* A kernel's one handler for all interrupts, or 0. `entries` has what it calls, and not itself. */
    uint32_t dispatcher;
    uint32_t fallback; /* the start-up code's default handler, whichever of its aliases names it, or 0 */
};

void vector_table_find(struct vector_table *table, const struct elf_file *file,
                       const struct symbol_table *symbols);

#endif

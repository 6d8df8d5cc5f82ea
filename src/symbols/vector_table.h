/* The vector table of one ELF, wherever the toolchain put it. Addresses are the file's own. */
#ifndef ITMTOP_SRC_SYMBOLS_VECTOR_TABLE_H
#define ITMTOP_SRC_SYMBOLS_VECTOR_TABLE_H

#include "src/symbols/symbol_table.h"

#define VECTOR_LIMIT 512

struct vector_table {
    uint32_t address;
    size_t count;                   /* 0 if there is no table */
    uint32_t entries[VECTOR_LIMIT]; /* with the Thumb bit set; 0 where there is no handler */
};

void vector_table_find(struct vector_table *table, const struct elf_file *file,
                       const struct symbol_table *symbols);
/* False if the exception has no handler, or shares it with another. */
bool vector_table_own_handler(const struct vector_table *table, uint16_t exception, uint32_t *address);

#endif

/* The functions and variables of one ELF, by the file's own addresses. Any thread may query it. */
#ifndef ITMTOP_SRC_ELF_SYMBOL_TABLE_H
#define ITMTOP_SRC_ELF_SYMBOL_TABLE_H

#include "src/elf/elf_file.h"
#include "src/elf/firmware.h"

enum symbol_kind {
    SYMBOL_FUNCTION,
    SYMBOL_VARIABLE,
    SYMBOL_KIND_COUNT
};

struct extent {
    uint32_t address, size;
};

struct symbol_table;

/* `file` must outlive the table. `offset` is added to the addresses that symbol_table_at() returns. */
struct symbol_table *symbol_table_read(const struct elf_file *file, uint32_t offset, struct error *error);
void symbol_table_free(struct symbol_table *table);

/* Before another thread has the tables: gives `labels[i]` to the functions of table i that another has too.
 */
void symbol_tables_label_namesakes(struct symbol_table *const *tables, char *const *labels, size_t count);

/* Likewise before: gives the function that starts at the address a copy of that name. */
void symbol_table_rename(struct symbol_table *table, uint32_t address, const char *name);

size_t symbol_table_count(const struct symbol_table *table, enum symbol_kind kind);
/* In order of address. */
struct extent symbol_table_extent(const struct symbol_table *table, enum symbol_kind kind, size_t index);

/* The innermost symbol that holds the address, or NULL. */
const struct function *symbol_table_at(struct symbol_table *table, enum symbol_kind kind, uint32_t address);
/* The function that starts at the address, or NULL. */
const struct function *symbol_table_function_from(struct symbol_table *table, uint32_t address);
/* Any defined symbol by its linkage name, as the file states it: labels and aliases too. */
bool symbol_table_find(const struct symbol_table *table, const char *name, struct extent *extent);

#endif

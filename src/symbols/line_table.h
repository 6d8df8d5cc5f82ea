/*
 * One unit's DWARF line program, versions 2 to 5. libdw and libbfd merge a unit's sequences by address, which
 * mixes the lines of discarded functions, all left at 0, into the code that is really there. This keeps them
 * apart. It also knows a Windows path for an absolute one.
 */
#ifndef ITMTOP_SRC_SYMBOLS_LINE_TABLE_H
#define ITMTOP_SRC_SYMBOLS_LINE_TABLE_H

#include "src/elf/firmware.h"

struct line_sections {
    struct firmware_content lines, line_strings, strings;
    bool big_endian;
};

struct line_row {
    uint32_t address, file, line;
};

/* Adjoining code: one input section, as a rule. */
struct line_sequence {
    uint32_t low, high;
    uint32_t first_line; /* even if a later row has the same address */
    size_t first_row, row_count;
};

struct line_file {
    const char *name;
    uint64_t directory;
};

struct line_table {
    const char **directories;
    struct line_file *files;
    struct line_row *rows;
    struct line_sequence *sequences;
    size_t directory_count, file_count, row_count, sequence_count;
    size_t directory_capacity, file_capacity, row_capacity, sequence_capacity;
};

/* Returns the offset of the next program. Of a damaged one, the table has the sequences that were whole. */
size_t line_table_read(struct line_table *table, const struct line_sections *sections, size_t offset);
void line_table_free(struct line_table *table);

/* The row in force at an address within the sequence, or NULL. */
const struct line_row *line_table_row(const struct line_table *table, const struct line_sequence *sequence,
                                      uint32_t address);
/* Text to be freed, or NULL if there is no such file. `built_in`, the compilation directory, may be NULL. */
char *line_table_path(const struct line_table *table, uint64_t file, const char *built_in);

#endif

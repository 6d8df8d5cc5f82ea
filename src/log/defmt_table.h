/* The format strings of Rust's defmt, which the linker keeps in the names of symbols. */
#ifndef ITMTOP_SRC_LOG_DEFMT_TABLE_H
#define ITMTOP_SRC_LOG_DEFMT_TABLE_H

#include "src/elf/firmware.h"

enum defmt_kind {
    DEFMT_TRACE,
    DEFMT_DEBUG,
    DEFMT_INFO,
    DEFMT_WARN,
    DEFMT_ERROR,
    DEFMT_PRINTLN,
    DEFMT_PART, /* of a message, such as a type's format */
    DEFMT_FLAG, /* one of a type of bit flags */
    DEFMT_TIMESTAMP,
};

/* All text is raw. */
struct defmt_entry {
    enum defmt_kind kind;
    uint32_t index;
    char *format;      /* for a flag, its name */
    char *symbol;      /* for a flag, its type as a hint names that, up to the crate */
    char *file;        /* NULL with no debug information */
    uint32_t line;     /* for a flag, its place among the type's */
    uint8_t value[16]; /* of a flag, little-endian */
};

struct defmt_table {
    bool is_raw;           /* else frames are in rzCOBS */
    bool is_unsupported;   /* its wire format is neither 3 nor 4, and it has no entry */
    const char *timestamp; /* the format, or NULL */
    size_t count, flag_count;
    struct defmt_entry *entries; /* by index, and then the flags by their places */
};

/* NULL if no file of the firmware uses defmt, or that one is withheld. */
struct defmt_table *defmt_table_open(const struct firmware *firmware);
/* NULL is allowed. */
void defmt_table_close(struct defmt_table *table);
/* NULL if there is none. */
const struct defmt_entry *defmt_table_find(const struct defmt_table *table, uint32_t index);

#endif

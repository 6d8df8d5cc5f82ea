/* An ELF file's DWARF, opened with libdw, and guards against the damage that libdw lets through. */
#ifndef ITMTOP_SRC_ELF_DEBUG_INFO_H
#define ITMTOP_SRC_ELF_DEBUG_INFO_H

#include "src/elf/firmware.h"

#include <elfutils/libdw.h>

#define TEXT_SECTION_COUNT 4

/* All zeros is valid, and has no DWARF. */
struct debug_info {
    Dwarf *dwarf; /* NULL if the file has none, or libdw rejects it */
    struct terminated_section {
        Elf_Data *data;
        void *original;
    } terminated[TEXT_SECTION_COUNT];
};

/* Ends each string section with a NUL, so libdw returns no endless string. Close it before `elf`. */
struct debug_info debug_info_open(Elf *elf);
void debug_info_close(const struct debug_info *info);

/* A section such as "debug_line", which debug_info_open() has decompressed. Empty if there is none. */
struct firmware_content debug_info_section(Elf *elf, const char *name);

/*
 * For a walk through one unit, with `reached` 0 at first: false for a DIE that the walk has passed.
 * A damaged DIE may name its own child as its DW_AT_sibling, and each such DIE would double the walk.
 */
bool debug_info_is_ahead(Dwarf_Die *entry, Dwarf_Off *reached);

#endif

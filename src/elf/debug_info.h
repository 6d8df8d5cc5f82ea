/* An ELF file's DWARF, opened with libdw, and guards against the damage that libdw lets through. */
#ifndef ITMTOP_SRC_ELF_DEBUG_INFO_H
#define ITMTOP_SRC_ELF_DEBUG_INFO_H

#include "src/elf/firmware.h"

#include <elfutils/libdw.h>

#define TEXT_SECTION_COUNT 4

/* All zeros is a closed one. */
struct debug_info {
    Dwarf *dwarf; /* NULL if there is none that makes sense */
    struct mended_section {
        Elf_Data *data;
        void *original;
    } mended[TEXT_SECTION_COUNT];
};

/* Any string that libdw then returns has an end. Close it before the ELF. */
struct debug_info debug_info_open(Elf *elf);
void debug_info_close(const struct debug_info *info);

/* A section such as "debug_line", which debug_info_open() has decompressed. Empty if there is none. */
struct firmware_content debug_info_section(Elf *elf, const char *name);

/*
 * For a walk through one unit, with `reached` 0 at first: false for an entry that it has passed. A damaged
 * entry may name its own child as its sibling, and each that does would double the walk.
 */
bool debug_info_is_ahead(Dwarf_Die *entry, Dwarf_Off *reached);

#endif

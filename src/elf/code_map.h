/* Where an ELF has Thumb code and where it has data, by its mapping symbols. */
#ifndef ITMTOP_SRC_ELF_CODE_MAP_H
#define ITMTOP_SRC_ELF_CODE_MAP_H

#include "src/elf/elf_file.h"
#include "src/elf/firmware.h"

struct code_map {
    struct mapping *mappings; /* by section, then by address */
    size_t count;
};

struct code_map code_map_read(const struct elf_file *file);
/* From one of the file's own addresses to the next mapping symbol, or to the end of the section. */
struct stretch code_map_at(const struct code_map *map, const struct elf_file *file, uint32_t address);

#endif

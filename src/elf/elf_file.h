/* One linked Arm ELF, checked and held in memory. Addresses here are the file's own, without any offset. */
#ifndef ITMTOP_SRC_ELF_ELF_FILE_H
#define ITMTOP_SRC_ELF_ELF_FILE_H

#include "probe/base/whole_file.h"
#include "src/elf/firmware.h"

#include <libelf.h>

struct elf_section {
    const char *name;
    uint32_t address, size;
    uint32_t load_address; /* where a programmer puts it (its LMA) */
    const uint8_t *bytes; /* NULL unless the section is in the target's memory and the file has its content */
    uint8_t *flashed;     /* a copy of `bytes` with those of HEX files laid over it, or NULL */
    bool allocated, executable, writable;
};

struct elf_file {
    char *path;
    struct whole_file content;
    Elf *elf; /* not for use by several threads */
    bool big_endian, has_lines;
    struct elf_section *sections; /* by their index in the file */
    size_t section_count;
    size_t symbol_section;    /* 0 if it is stripped */
    struct mapping *mappings; /* the mapping symbols, by section and then by address */
    size_t mapping_count;
};

/* With `given`, the content is a copy of that, and `path` only names it. */
bool elf_file_read(struct elf_file *file, const char *path, const struct firmware_content *given,
                   struct error *error);
void elf_file_close(struct elf_file *file);

/* The section whose content is at the address, or NULL. */
const struct elf_section *elf_file_section_at(const struct elf_file *file, uint32_t address);
/* From the address to the next mapping symbol, or to the end of the section. */
struct stretch elf_file_stretch_at(const struct elf_file *file, uint32_t address);

#endif

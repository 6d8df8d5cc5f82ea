/* The ELF files that run together on a core: their symbols and vector table. Any thread may query it. */
#ifndef ITMTOP_SRC_SYMBOLS_FIRMWARE_H
#define ITMTOP_SRC_SYMBOLS_FIRMWARE_H

#include "probe/base/error.h"

#include <stddef.h>
#include <stdint.h>

struct firmware_file {
    const char *path;
    uint32_t offset; /* added to every address in the file, modulo 2^32 */
};

struct function {
    const char *name; /* demangled; raw text */
    uint32_t address; /* with the Thumb bit clear */
    uint32_t size;
};

struct firmware;

/* Whether a regular file starts like an ELF. It reads nothing from a FIFO or a device. */
bool firmware_is_elf(const char *path);

/* Each file is read whole, so a later rebuild cannot change what is shown. */
struct firmware *firmware_open(const struct firmware_file *files, size_t count, struct error *error);
void firmware_close(struct firmware *firmware);

size_t firmware_file_count(const struct firmware *firmware);
const char *firmware_path(const struct firmware *firmware, size_t file);
bool firmware_has_symbols(const struct firmware *firmware, size_t file);
bool firmware_has_lines(const struct firmware *firmware, size_t file);

/* These return NULL if there is no answer. What they return lives as long as the firmware. */
const struct function *firmware_function_at(const struct firmware *firmware, uint32_t address);
/* The variable that starts at or holds the address, and how far into it the address lies. */
const char *firmware_variable_at(const struct firmware *firmware, uint32_t address, uint32_t *offset);
/* The handler in the vector table, unless it is a default that several exceptions share. */
const char *firmware_handler_name(const struct firmware *firmware, uint16_t exception);

#endif

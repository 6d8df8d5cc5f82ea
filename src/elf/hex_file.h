/* Intel HEX and Motorola S-record files: the bytes that a programmer writes to flash, with no symbols. */
#ifndef ITMTOP_SRC_ELF_HEX_FILE_H
#define ITMTOP_SRC_ELF_HEX_FILE_H

#include "src/elf/firmware.h"

#define HEX_FILE_LIMIT_MIB 256

struct hex_file {
    struct code_range *ranges; /* in the file's order */
    size_t count;
};

/* "an Intel HEX image" or "an S-record image", by the first record of a regular file; otherwise NULL. */
const char *hex_file_format(const char *path);
/* False, with the cure, if a file that was given as the trace is one of those. */
bool hex_file_check_input(const char *path, struct error *error);

/* `file` is to be freed, also after a failure. */
bool hex_file_read(struct hex_file *file, const char *path, struct error *error);
void hex_file_free(const struct hex_file *file);

#endif

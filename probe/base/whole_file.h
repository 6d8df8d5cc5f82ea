/* Reads regular files only, so that a FIFO or a device named by mistake is neither opened nor waited for. */
#ifndef ITMTOP_PROBE_BASE_WHOLE_FILE_H
#define ITMTOP_PROBE_BASE_WHOLE_FILE_H

#include <stddef.h>
#include <stdint.h>

struct whole_file {
    uint8_t *bytes; /* to be freed; a NUL follows the last */
    size_t size;
};

/* Returns 0 or an errno value: EISDIR for a directory, ENODEV for a special file, EFBIG past `limit`. */
int whole_file_read(const char *path, size_t limit, struct whole_file *file);
/* For a file that is in memory already. */
struct whole_file whole_file_copy(const uint8_t *bytes, size_t size);
/* Returns how many of the first `size` bytes could be read. */
size_t whole_file_peek(const char *path, uint8_t *bytes, size_t size);

#endif

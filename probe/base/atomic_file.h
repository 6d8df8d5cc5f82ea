/* A file being written. Until it is kept, it takes the place of no other, and vanishes when closed. */
#ifndef ITMTOP_PROBE_BASE_ATOMIC_FILE_H
#define ITMTOP_PROBE_BASE_ATOMIC_FILE_H

#include "probe/base/error.h"

#include <stddef.h>
#include <stdint.h>

struct atomic_file;

/* Only with `force` may the path exist. A FIFO or a device is then written to as it is. */
struct atomic_file *atomic_file_open(const char *path, bool force, struct error *error);

/* These return 0 or an errno value. */
int atomic_file_write(struct atomic_file *pending, const uint8_t *bytes, size_t size);
int atomic_file_commit(struct atomic_file *pending);
/* Waits until the disk has what is kept, and frees the draft. */
int atomic_file_close(struct atomic_file *pending);

#endif

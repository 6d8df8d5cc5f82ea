/* An output file or folder, which replaces no other until it is committed, and vanishes if it is not. */
#ifndef ITMTOP_PROBE_BASE_ATOMIC_FILE_H
#define ITMTOP_PROBE_BASE_ATOMIC_FILE_H

#include "probe/base/error.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

struct atomic_file {
    char path[PATH_MAX];
    /* Its name until it is committed. Empty for standard output, a FIFO or a device, which have no other. */
    char pending[PATH_MAX + 16];
    FILE *file; /* NULL for a folder */
    bool force;
};

/*
 * For an export, which is of use only when whole. "-" is standard output. Only with `force` may the path hold
 * anything; a folder then only an earlier CTF trace.
 */
bool atomic_file_open(struct atomic_file *output, const char *path, bool folder, bool force,
                      struct error *error);
/* Closes the output and gives it its name, or if that fails, discards it. */
bool atomic_file_commit(struct atomic_file *output, struct error *error);
void atomic_file_discard(struct atomic_file *output);
/* A file that vanishes when closed. It lies beside the output, since /tmp may be in memory. */
FILE *atomic_file_scratch(const struct atomic_file *output, struct error *error);

/* For a recording, which is read while it grows: a new file has its name at once. Only with `force` may one
 * exist. */
bool growing_file_open(struct atomic_file *output, const char *path, bool force, struct error *error);
/* These return 0 or an errno value. Writes are not buffered, and may go on after the commit. */
int growing_file_write(struct atomic_file *output, const uint8_t *bytes, size_t size);
int growing_file_commit(struct atomic_file *output);
/* Waits until the disk has a committed file, and discards any other. */
int growing_file_close(struct atomic_file *output);

#endif

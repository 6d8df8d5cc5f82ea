/* Where an export goes. It has a temporary name until it is whole. */
#ifndef ITMTOP_SRC_EXPORT_DESTINATION_H
#define ITMTOP_SRC_EXPORT_DESTINATION_H

#include "probe/base/error.h"

#include <limits.h>
#include <stdio.h>

struct destination {
    char path[PATH_MAX];
    char pending[PATH_MAX +
                 16]; /* empty for standard output, a FIFO or a device, which are written as they are */
    FILE *file;       /* NULL for a folder */
    bool force;
};

/* "-" is standard output. Only with `force` may the path hold anything; a folder then only an earlier export.
 */
bool destination_open(struct destination *destination, const char *path, bool folder, bool force,
                      struct error *error);
/* Gives it its name, or if that fails, discards it. */
bool destination_keep(struct destination *destination, struct error *error);
void destination_discard(struct destination *destination);

/* Makes an empty file beside it, since /tmp may be in memory, and returns its descriptor, or -1. */
int destination_scratch_name(const struct destination *destination, char name[PATH_MAX + 16],
                             struct error *error);
/* The same with no name, so that it vanishes when closed. */
FILE *destination_scratch(const struct destination *destination, struct error *error);

#endif

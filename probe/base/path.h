/* Inputs that are named by a path, where "-" is standard input. */
#ifndef ITMTOP_PROBE_BASE_PATH_H
#define ITMTOP_PROBE_BASE_PATH_H

#include "probe/base/error.h"

#include <stddef.h>
#include <sys/stat.h>

bool path_is_stdin(const char *path);
/* For messages. */
const char *path_name(const char *path);
/* Without its folders. */
void path_label(const char *path, char *label, size_t size);

/* On failure, errno says why. */
bool path_stat(const char *path, struct stat *status);
/* These take NULL too. The first is true of one that can be read again; the second looks through links. */
bool path_is_plain_file(const char *path);
bool path_is_same_file(const char *file, const char *input);
/* Never waits. Returns a descriptor to close, or -1. It is non-blocking, unless it is standard input's. */
int path_open(const char *path, struct error *error);
/* Puts a failure to open into words. Returns false. */
bool path_explain(const char *path, int number, struct error *error);

#endif

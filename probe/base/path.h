/* Inputs that are named by a path, where "-" is standard input. */
#ifndef ITMTOP_PROBE_BASE_PATH_H
#define ITMTOP_PROBE_BASE_PATH_H

#include "probe/base/error.h"

#include <stddef.h>
#include <sys/stat.h>

bool path_is_stdin(const char *path);
/* The path, or "standard input", for messages. */
const char *path_name(const char *path);
/* As path_name(), but without the folders. */
void path_label(const char *path, char *label, size_t size);

/* On failure, errno says why. */
bool path_stat(const char *path, struct stat *status);
/* Whether the path is a regular file, which can be read twice. NULL is not. */
bool path_is_plain_file(const char *path);
/* Whether two paths lead to one file, also through links. Either may be NULL. */
bool path_is_same_file(const char *file, const char *input);
/* Never waits. Returns a descriptor to close, or -1. Only standard input's descriptor may block. */
int path_open(const char *path, struct error *error);
/* Sets `error` from the errno value of a failed open(), with the cure. Returns false. */
bool path_explain(const char *path, int number, struct error *error);

#endif

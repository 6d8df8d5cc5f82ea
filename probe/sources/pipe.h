#ifndef ITMTOP_PROBE_SOURCES_PIPE_H
#define ITMTOP_PROBE_SOURCES_PIPE_H

#include "probe/sources/source.h"

/* Reads `fd`, which path_open() gave for the input, as it would a pipe. */
struct source *pipe_adopt(int fd, const struct reader_options *options);

#endif

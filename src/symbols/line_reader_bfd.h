/*
 * Lines from libbfd, which also reads stabs and sections compressed with zstd. A damaged file can crash or
 * hang libbfd, so it runs in a child process; if that ends, the file has no more lines.
 */
#ifndef ITMTOP_SRC_SYMBOLS_LINE_READER_BFD_H
#define ITMTOP_SRC_SYMBOLS_LINE_READER_BFD_H

#include "src/symbols/line_reader.h"

#include <sys/types.h>

/* Zero all but `content`. The child starts at the first look-up. */
struct libbfd_lines {
    struct firmware_content content;
    pid_t child; /* negative once it has failed */
    int socket;
};

/* As line_reader_locate(), but `address` is the file's own, and names are the debug information's. */
size_t libbfd_lines_locate(struct libbfd_lines *lines, uint32_t address, struct string_pool *strings,
                           struct frame frames[FRAME_LIMIT]);
void libbfd_lines_close(struct libbfd_lines *lines);

#endif

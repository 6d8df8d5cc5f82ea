/* The source lines and inlined frames of one ELF file. Slow, and for one thread. */
#ifndef ITMTOP_SRC_SYMBOLS_LINE_READER_H
#define ITMTOP_SRC_SYMBOLS_LINE_READER_H

#include "src/elf/string_pool.h"
#include "src/symbols/image_store.h"

#include <sys/types.h>

#define FRAME_LIMIT 64

struct line_reader;

/* The firmware outlives the reader. If the debug information is damaged, the reader finds no lines. */
struct line_reader *line_reader_open(const struct firmware *firmware, size_t file);
/* NULL is allowed. */
void line_reader_close(struct line_reader *reader);

/*
 * Returns the number of frames. A longer chain than the limit keeps its inner frames and its outermost.
 * `strings` is the same at each call.
 */
size_t line_reader_locate(struct line_reader *reader, uint32_t address, struct string_pool *strings,
                          struct frame frames[FRAME_LIMIT]);

/*
 * Lines from libbfd, which also reads stabs and sections compressed with zstd. A damaged file can crash or
 * hang libbfd, so the first look-up starts a child process for it. If the child dies, there are no more
 * lines. Zero all but `content`.
 */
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

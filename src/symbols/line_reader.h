/*
 * The DWARF lines and inlined frames of one ELF. Slow, and for one thread. line_reader.c reads them with
 * libdw; a build without libdw has line_reader_bfd.c instead.
 */
#ifndef ITMTOP_SRC_SYMBOLS_LINE_READER_H
#define ITMTOP_SRC_SYMBOLS_LINE_READER_H

#include "src/elf/string_pool.h"
#include "src/symbols/image_store.h"

#define FRAME_LIMIT 64

struct line_reader;

/*
 * `content` must outlive the reader. If its DWARF makes no sense, the reader finds no lines. Linkers leave
 * discarded code at address 0, so `at_zero` is the symbol of the function that really starts there, or NULL.
 */
struct line_reader *line_reader_open(struct firmware_content content, const struct function *at_zero);
/* NULL is allowed. */
void line_reader_close(struct line_reader *reader);

/* Returns the depth. `address` is the file's own. A longer chain keeps its inner frames and its outermost. */
size_t line_reader_locate(struct line_reader *reader, uint32_t address, struct string_pool *strings,
                          struct frame frames[FRAME_LIMIT]);

#endif

/* The DWARF lines and inlined frames of one ELF, through libbfd. Slow, and for one thread. */
#ifndef ITMTOP_SRC_SYMBOLS_LINE_READER_H
#define ITMTOP_SRC_SYMBOLS_LINE_READER_H

#include "src/symbols/catalog.h"
#include "src/symbols/string_pool.h"

#define FRAME_LIMIT 64

struct line_reader;

/* `content` must outlive the reader. If libbfd rejects it, the reader finds no lines. */
struct line_reader *line_reader_open(struct firmware_content content);
/* NULL is allowed. */
void line_reader_close(struct line_reader *reader);

/* Returns the depth. `address` is the file's own. A longer chain keeps its inner frames and its outermost. */
size_t line_reader_locate(struct line_reader *reader, uint32_t address, struct string_pool *strings,
                          struct frame frames[FRAME_LIMIT]);

#endif

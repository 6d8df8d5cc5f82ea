/* A source file that the debug information names, found on this host and split into lines. */
#ifndef ITMTOP_SRC_SYMBOLS_SOURCE_TEXT_H
#define ITMTOP_SRC_SYMBOLS_SOURCE_TEXT_H

#include "src/symbols/firmware.h"

#define SOURCE_TEXT_LIMIT_MIB 16

struct source_text;

/* Looks where `file` says, then beside the ELF files. The error says where it looked and what to do. */
struct source_text *source_text_open(const struct firmware *firmware, const char *file, struct error *error);
void source_text_close(struct source_text *text);

const char *source_text_path(const struct source_text *text);
uint32_t source_text_line_count(const struct source_text *text);
/* Lines count from 1. Tabs are expanded and the line end is gone; otherwise it is raw text. "" past the end.
 */
const char *source_text_line(const struct source_text *text, uint32_t line);

#endif

/* A source file that the debug information names, found on this host and split into lines. */
#ifndef ITMTOP_SRC_SYMBOLS_SOURCE_TEXT_H
#define ITMTOP_SRC_SYMBOLS_SOURCE_TEXT_H

#include "src/elf/firmware.h"
#include "src/symbols/source_search.h"

#define SOURCE_TEXT_LIMIT_MIB 16

struct source_text;

/* What the debug information calls a source, and an address of the code that came from it. */
struct source_origin {
    const struct firmware *firmware; /* may be NULL */
    uint32_t address;
    const char *file;
};

/* Searches as source_search() does, by the ELF that holds the address. `*text` is NULL unless it is found. */
enum source_result source_text_open(struct source_text **text, struct source_places places,
                                    struct source_origin origin, struct error *error);
void source_text_close(struct source_text *text);

const char *source_text_path(const struct source_text *text);
/* Whether the source was written after its ELF file. False if the ELF file's time is unknown. */
bool source_text_is_newer(const struct source_text *text);
uint32_t source_text_line_count(const struct source_text *text);
/* Unescaped UTF-8, with tabs expanded and no line end. Lines count from 1, and are "" past the last. */
const char *source_text_line(const struct source_text *text, uint32_t line);

#endif

/* Raw text from a target, an ELF or a user: decoded, and made safe to show. */
#ifndef ITMTOP_PROBE_BASE_TEXT_H
#define ITMTOP_PROBE_BASE_TEXT_H

#include "probe/base/colour_code.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* One character as it is shown: itself, or an escape such as \x1b or \u202e if a terminal might obey it. */
struct glyph {
    char text[12];
    int width; /* in columns; 0 for a combining mark */
};

/* Whether the locale's character set is UTF-8. Call setlocale() first. */
bool text_locale_is_utf8(void);

/* Reads the character at `*text`, which is not at the end, and steps past it. */
struct glyph text_next_glyph(const char **text, bool ascii);
int text_width(const char *text, bool ascii);
/* Returns the columns written. */
int text_print(FILE *to, const char *text, bool ascii);

/* A copy, to be freed, in which each byte that is not part of valid UTF-8 is spelled \xNN. */
char *text_valid_utf8(const char *text);

/* Whether it is printable ASCII with no quote or backslash, as nearly all names are. No format must escape
 * that. */
static inline bool text_is_simple(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

/*
 * For files: a copy, to be freed, that is one line of valid UTF-8 in any locale. Control characters, and
 * those in `special`, are spelled \xNN or \uNNNN.
 */
char *text_plain(const char *text, const char *special);
void text_write_plain(FILE *to, const char *text, const char *special);

/* Escapes a stream for a terminal, however it is cut. Only newlines, tabs and colour codes pass. */
struct text_filter {
    bool drops_colours;
    /* These start as zeros. */
    bool has_coloured;
    char begun[COLOUR_CODE_SIZE]; /* the bytes so far of an incomplete UTF-8 sequence or colour code */
};

void text_filter_print(struct text_filter *filter, FILE *to, const uint8_t *bytes, size_t size);
/* Also takes the terminal back to its usual colours. */
void text_filter_end(struct text_filter *filter, FILE *to);

/* Copies as much as fits, never part of a character, and always terminates. */
void text_copy(char *to, size_t size, const char *from);
/* 0 unless `text` is UTF-8 with no C0 control or DEL. `may_be_cut` drops a partial last character. */
size_t text_printable_length(const char *text, bool may_be_cut);

struct whole_file;
/* From UTF-16, or UTF-8 in which any other byte is Windows-1252. Drops a byte-order mark. Up to 512 MiB. */
void text_make_utf8(struct whole_file *file);

#endif

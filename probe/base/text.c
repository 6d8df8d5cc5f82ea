#include "probe/base/text.h"

#include "probe/base/memory.h"
#include "probe/base/whole_file.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <uniconv.h>
#include <unistd.h>
#include <unistr.h>
#include <wchar.h>

#define BYTE_ORDER_MARK 0xfeff
#define INCOMPLETE_SEQUENCE (-2) /* from u8_mbtoucr() */

/* Returns the length of the well-formed UTF-8 sequence at `text`; or 0, with its first byte. */
static size_t decode_utf8(const char *text, uint32_t *character)
{
    const int length = u8_mbtoucr(character, (const uint8_t *)text, strnlen(text, 3) + 1);
    if (length < 0)
        *character = (uint8_t)*text;
    return (size_t)MAX_OF(length, 0);
}

/* These have no width, but reorder or break the text around them. */
static bool changes_layout(uint32_t character)
{
    return character == 0x61c || character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

bool text_locale_is_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

struct glyph text_next_glyph(const char **text, bool ascii)
{
    struct glyph glyph = {0};
    uint32_t character;
    const size_t length = decode_utf8(*text, &character);
    if (length == 1)
        glyph.width = character >= ' ' && character < 0x7f ? 1 : -1;
    else
        glyph.width = length && !ascii && !changes_layout(character) ? wcwidth((wchar_t)character) : -1;

    if (glyph.width >= 0)
        memcpy(glyph.text, *text, length);
    else if (length <= 1)
        glyph.width = snprintf(glyph.text, sizeof glyph.text, "\\x%02x", character);
    else
        glyph.width = snprintf(glyph.text, sizeof glyph.text, "\\u%04x", character);
    *text += MAX_OF(length, 1);
    return glyph;
}

int text_width(const char *text, bool ascii)
{
    int width = 0;
    while (*text)
        width += text_next_glyph(&text, ascii).width;
    return width;
}

int text_print(FILE *to, const char *text, bool ascii)
{
    int width = 0;
    while (*text) {
        const struct glyph glyph = text_next_glyph(&text, ascii);
        fputs(glyph.text, to);
        width += glyph.width;
    }
    return width;
}

char *text_valid_utf8(const char *text)
{
    char *copy = must_calloc(strlen(text) + 1, 4);
    for (char *to = copy; *text;) {
        uint32_t character;
        const size_t length = decode_utf8(text, &character);
        memcpy(to, text, length);
        to += length ? length : (size_t)snprintf(to, 5, "\\x%02x", character & 0xff);
        text += MAX_OF(length, 1);
    }
    return copy;
}

char *text_plain(const char *text, const char *special)
{
    char *copy = must_calloc(strlen(text) + 2, 4);
    for (char *to = copy; *text;) {
        uint32_t character;
        const size_t length = decode_utf8(text, &character);
        const bool harmless = length && character >= ' ' && (character < 0x7f || character >= 0xa0) &&
                              !changes_layout(character) && (character | 1) != 0xffff &&
                              (length > 1 || !strchr(special, *text));
        memcpy(to, text, length);
        to += harmless ? length
                       : (size_t)snprintf(to, 7, length > 1 ? "\\u%04x" : "\\x%02x", character & 0xffff);
        text += MAX_OF(length, 1);
    }
    return copy;
}

void text_write_plain(FILE *to, const char *text, const char *special)
{
    char *plain = text_plain(text, special);
    fputs(plain, to);
    free(plain);
}

void text_filter_end(struct text_filter *filter, FILE *to)
{
    text_print(to, filter->begun, !text_locale_is_utf8());
    *filter = (struct text_filter){0};
}

void text_filter_print(struct text_filter *filter, FILE *to, const uint8_t *bytes, size_t size)
{
    for (const uint8_t *byte = bytes; byte < bytes + size; byte++) {
        uint32_t character;
        if ((*byte & 0xc0) != 0x80)
            text_filter_end(filter, to);
        if (*byte == '\n' || *byte == '\t')
            fputc(*byte, to);
        else if (*byte != '\r')
            filter->begun[strlen(filter->begun)] = (char)*byte;
        if (decode_utf8(filter->begun, &character) || strlen(filter->begun) == sizeof filter->begun - 1)
            text_filter_end(filter, to);
    }
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    for (int back = 0; back < 3 && length && ((uint8_t)from[length] & 0xc0) == 0x80; back++)
        length--;
    memmove(to, from, length);
    to[length] = '\0';
}

size_t text_printable_length(const char *text, bool may_be_cut)
{
    const size_t size = strlen(text);
    size_t at = 0;
    while (at < size) {
        uint32_t character;
        const int length = u8_mbtoucr(&character, (const uint8_t *)text + at, size - at);
        if (length < 0 || character < ' ' || character == 0x7f)
            return length == INCOMPLETE_SEQUENCE && may_be_cut ? at : 0;
        at += (size_t)length;
    }
    return at;
}

/* UTF-16 starts with a byte-order mark or with two ASCII characters, which only one byte order shows. */
static bool is_utf16(const uint16_t start[2])
{
    return start[0] == BYTE_ORDER_MARK || (start[0] && start[0] < 0x80 && start[1] && start[1] < 0x80);
}

/* Fills in the characters of the bytes 0x80 to 0xff. The five that have none keep their own number. */
static void load_windows_1252(uint32_t characters[128])
{
    for (unsigned i = 0; i < 128; i++) {
        size_t room = 1;
        characters[i] = 0x80 + i;
        u32_conv_from_encoding("CP1252", iconveh_error, &(char){(char)(0x80 + i)}, 1, NULL, &characters[i],
                               &room);
    }
}

/*
 * Statistical detectors, as uchardet and ICU's, take a short file with one "µs" for a Central European code
 * page or for UTF-16. Nor do they allow for UTF-8 with stray Windows bytes, which vendors' files have.
 */
void text_make_utf8(struct whole_file *file)
{
    const size_t even_size = file->size & ~(size_t)1;
    uint16_t *units = must_calloc(file->size / 2 + 2, sizeof *units);
    memcpy(units, file->bytes, even_size);
    if (!is_utf16(units))
        swab(file->bytes, units, (ssize_t)even_size);
    const bool wide = is_utf16(units);
    static _Thread_local uint32_t windows[128]; /* kept, since loading it opens iconv 128 times */
    uint32_t character;
    struct whole_file utf8 = {must_calloc(file->size + 1, 3), 0};
    for (size_t at = 0; at < (wide ? even_size : file->size);) {
        const int length = wide ? 2 * u16_mbtouc(&character, units + at / 2, (even_size - at) / 2)
                                : u8_mbtoucr(&character, file->bytes + at, file->size - at);
        if (length < 0 && !windows[0])
            load_windows_1252(windows);
        if (length < 0)
            character = windows[file->bytes[at] - 0x80];
        if (character != BYTE_ORDER_MARK || utf8.size)
            utf8.size += (size_t)u8_uctomb(utf8.bytes + utf8.size, character, 4);
        at += (size_t)MAX_OF(length, 1);
    }
    free(units);
    free(file->bytes);
    *file = utf8;
}

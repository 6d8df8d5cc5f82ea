#include "probe/base/text.h"

#include "probe/base/memory.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Returns the length of the well-formed UTF-8 sequence at `text`, or 0. Unlike mbrtowc(), in any locale. */
static size_t decode_utf8(const char *text, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    const size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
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

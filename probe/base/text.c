#include "probe/base/text.h"

#include "probe/base/memory.h"
#include "probe/base/whole_file.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unicode/ucsdet.h>
#include <wchar.h>

#define LEAST_CONFIDENCE 30 /* ICU's, of 100, in UTF-16 that has two Latin characters and no mark */

/* Returns the length of the well-formed UTF-8 sequence at `text`; or 0, with its first byte. */
static size_t decode_utf8(const char *text, uint32_t *character)
{
    int32_t length = 0, code;
    U8_NEXT((const uint8_t *)text, length, -1, code);
    *character = code < 0 ? (uint8_t)*text : (uint32_t)code;
    return code < 0 ? 0 : (size_t)length;
}

/* These have no width, but reorder or break the text around them. */
static bool changes_layout(uint32_t character)
{
    return character == 0x61c || character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

#define ESCAPE '\x1b'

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
    if (text_is_simple(text) && !strpbrk(text, special))
        return must_strdup(text);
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

static void flush_filter(struct text_filter *filter, FILE *to)
{
    text_print(to, filter->begun, !text_locale_is_utf8());
    memset(filter->begun, 0, sizeof filter->begun);
}

void text_filter_end(struct text_filter *filter, FILE *to)
{
    flush_filter(filter, to);
    if (filter->has_coloured)
        fputs("\x1b[m", to);
    filter->has_coloured = false;
}

/* Returns whether the byte belongs to a colour code, as far as can be told yet. */
static bool filter_code(struct text_filter *filter, FILE *to, uint8_t byte)
{
    char *const end = strchr(filter->begun, '\0');
    *end = (char)byte;
    if (colour_code_may_begin(filter->begun))
        return true;
    if (!colour_code_read(filter->begun, &(struct text_colour){0})) {
        *end = '\0';
        return false;
    }
    fputs(filter->drops_colours ? "" : filter->begun, to);
    filter->has_coloured = !filter->drops_colours;
    memset(filter->begun, 0, sizeof filter->begun);
    return true;
}

void text_filter_print(struct text_filter *filter, FILE *to, const uint8_t *bytes, size_t size)
{
    for (const uint8_t *byte = bytes; byte < bytes + size; byte++) {
        uint32_t character;
        const bool is_in_code = filter->begun[0] == ESCAPE;
        if (is_in_code && (!*byte || filter_code(filter, to, *byte)))
            continue;
        if (is_in_code || (*byte & 0xc0) != 0x80)
            flush_filter(filter, to);
        if (*byte == '\n' || *byte == '\t')
            fputc(*byte, to);
        else if (*byte != '\r')
            filter->begun[strlen(filter->begun)] = (char)*byte;
        if (*byte != ESCAPE &&
            (decode_utf8(filter->begun, &character) || strlen(filter->begun) == U8_MAX_LENGTH))
            flush_filter(filter, to);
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
    const uint8_t *bytes = (const uint8_t *)text;
    int32_t size = (int32_t)strlen(text);
    uint32_t character;
    if (may_be_cut)
        U8_TRUNCATE_IF_INCOMPLETE(bytes, 0, size);
    for (size_t at = 0, length; at < (size_t)size; at += length)
        if (!(length = decode_utf8(text + at, &character)) || character < ' ' || character == 0x7f)
            return 0;
    return (size_t)size;
}

/* Vendors' files have Windows bytes amid UTF-8. */
static void read_as_windows(const void *context, UConverterToUnicodeArgs *to, const char *bytes, int32_t size,
                            UConverterCallbackReason reason, UErrorCode *status)
{
    UChar units[8];
    (void)context;
    if (reason > UCNV_IRREGULAR)
        return;
    *status = U_ZERO_ERROR;
    UConverter *windows = ucnv_open("windows-1252", status);
    ucnv_cbToUWriteUChars(to, units, ucnv_toUChars(windows, units, COUNT_OF(units), bytes, size, status), 0,
                          status);
    ucnv_close(windows);
}

/* ICU's guesses among code pages go unheeded: it takes a short file with one "µs" for Central European. */
void text_make_utf8(struct whole_file *file)
{
    const char *bytes = (const char *)file->bytes, *wide = NULL;
    int32_t size = (int32_t)file->size, mark = 0, count = 0;
    UErrorCode status = U_ZERO_ERROR;
    UCharsetDetector *detector = ucsdet_open(&status);
    ucsdet_setText(detector, bytes, MIN_OF(size, BUFSIZ), &status);
    const UCharsetMatch **matches = ucsdet_detectAll(detector, &count, &status);
    while (count--)
        if (!strncmp(ucsdet_getName(matches[count], &status), "UTF-16", 6) &&
            ucsdet_getConfidence(matches[count], &status) >= LEAST_CONFIDENCE)
            wide = ucsdet_getName(matches[count], &status);
    ucnv_detectUnicodeSignature(bytes, size, &mark, &status);
    UConverter *from = ucnv_open(wide ? wide : "UTF-8", &status);
    if (!wide)
        ucnv_setToUCallBack(from, read_as_windows, NULL, NULL, NULL, &status);
    char *utf8 = must_calloc(file->size + 1, 3);
    size = ucnv_toAlgorithmic(UCNV_UTF8, from, utf8, 3 * size + 3, bytes + mark, size - mark, &status);
    ucnv_close(from);
    ucsdet_close(detector);
    free(file->bytes);
    *file = (struct whole_file){(uint8_t *)utf8, (size_t)size};
}

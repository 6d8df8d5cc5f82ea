#include "probe/base/text_encoding.h"

#include "probe/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTE_ORDER_MARK = 0xfeff,
    REPLACEMENT = 0xfffd,
    MOST_GROWTH = 3, /* bytes of UTF-8 for one of the file */
};

static void put(struct whole_file *to, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (code == BYTE_ORDER_MARK && to->size == 0)
        return;
    to->bytes[to->size++] = (uint8_t)(leads[more] | code >> 6 * more);
    while (more--)
        to->bytes[to->size++] = (uint8_t)(0x80 | (code >> 6 * more & 0x3f));
}

static bool is_surrogate(uint32_t code)
{
    return code >= 0xd800 && code < 0xe000;
}

static uint32_t unit_at(const struct whole_file *file, size_t at, bool big_endian)
{
    return at + 1 < file->size ? (uint32_t)file->bytes[at + !big_endian] << 8 | file->bytes[at + big_endian]
                               : 0;
}

/* Without a mark, it is told by beginning with two ASCII characters. */
static bool is_utf16(const struct whole_file *file, bool big_endian)
{
    const uint32_t first = unit_at(file, 0, big_endian), second = unit_at(file, 2, big_endian);
    return first == BYTE_ORDER_MARK || (first && first < 0x80 && second && second < 0x80);
}

static void decode_utf16(struct whole_file *to, const struct whole_file *from, bool big_endian)
{
    for (size_t at = 0; at + 1 < from->size; at += 2) {
        uint32_t code = unit_at(from, at, big_endian);
        const uint32_t next = unit_at(from, at + 2, big_endian);
        if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        }
        put(to, is_surrogate(code) ? REPLACEMENT : code);
    }
}

/* The length of the UTF-8 sequence of several bytes at `at`, or 0. The NUL after the file ends any. */
static size_t read_sequence(const uint8_t *at, uint32_t *code)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*at < 0xc0 || *at >= 0xf8)
        return 0;
    const size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    *code = *at & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    return *code >= least[length] && *code <= 0x10ffff && !is_surrogate(*code) ? length : 0;
}

static uint32_t from_windows_1252(uint8_t byte)
{
    /* Where it differs from Latin-1. */
    static const uint16_t from_0x80[] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178,
    };
    return byte >= 0x80 && byte < 0xa0 ? from_0x80[byte - 0x80] : byte;
}

static void decode_bytes(struct whole_file *to, const struct whole_file *from)
{
    for (size_t at = 0; at < from->size;) {
        uint32_t code = 0;
        const size_t length = read_sequence(from->bytes + at, &code);
        put(to, length ? code : from_windows_1252(from->bytes[at]));
        at += MAX_OF(length, 1);
    }
}

void encoding_make_utf8(struct whole_file *file)
{
    struct whole_file decoded = {must_calloc(file->size + 1, MOST_GROWTH), 0};
    const bool big_endian = is_utf16(file, true);
    if (big_endian || is_utf16(file, false))
        decode_utf16(&decoded, file, big_endian);
    else
        decode_bytes(&decoded, file);
    free(file->bytes);
    *file = decoded;
}

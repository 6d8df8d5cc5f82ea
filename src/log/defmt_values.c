#include "src/log/defmt_values.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FLAGS_HINT "__internal_bitflags_"
#define WIDTH_LIMIT 256

bool slice_is(struct slice slice, const char *text)
{
    return slice.size == strlen(text) && (!slice.size || memcmp(slice.start, text, slice.size) == 0);
}

void defmt_put(struct defmt_text *text, const void *bytes, size_t size)
{
    const size_t taken = MIN_OF(size, sizeof text->bytes - text->size);
    if (taken)
        memcpy(text->bytes + text->size, bytes, taken);
    text->size += taken;
}

void defmt_print(struct defmt_text *text, const char *format, ...)
{
    char part[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part, sizeof part, format, arguments);
    va_end(arguments);
    defmt_put(text, part, strlen(part));
}

struct style {
    bool has_prefix;
    size_t width; /* with the sign and the prefix */
    struct slice kind;
    uint32_t base;
};

static struct style style_of(struct slice hint)
{
    struct style style = {.has_prefix = hint.size && *hint.start == '#'};
    size_t at = style.has_prefix;
    for (; at < hint.size && hint.start[at] >= '0' && hint.start[at] <= '9'; at++)
        style.width = MIN_OF(10 * style.width + (size_t)(hint.start[at] - '0'), (size_t)WIDTH_LIMIT);
    style.kind = (struct slice){at < hint.size ? hint.start + at : "", hint.size - at};
    style.base = slice_is(style.kind, "b")                                ? 2
                 : slice_is(style.kind, "o")                              ? 8
                 : slice_is(style.kind, "x") || slice_is(style.kind, "X") ? 16
                                                                          : 10;
    return style;
}

static bool is_zero(const struct wide *number)
{
    return memcmp(number, &(struct wide){{0}}, sizeof *number) == 0;
}

/* Returns the remainder. */
static unsigned divide(struct wide *number, uint32_t divisor)
{
    uint32_t rest = 0;
    for (size_t i = sizeof number->bytes; i--;) {
        rest = rest << 8 | number->bytes[i];
        number->bytes[i] = (uint8_t)(rest / divisor);
        rest %= divisor;
    }
    return rest;
}

static void put_digits(struct defmt_text *text, struct wide number, struct style style, const char *sign)
{
    const char *digits = slice_is(style.kind, "X") ? "0123456789ABCDEF" : "0123456789abcdef";
    const char *prefix = !style.has_prefix || style.base == 10 ? ""
                         : style.base == 2                     ? "0b"
                         : style.base == 8                     ? "0o"
                                                               : "0x";
    char spelt[WIDTH_LIMIT];
    size_t count = 0;
    do
        spelt[sizeof spelt - ++count] = digits[divide(&number, style.base)];
    while (!is_zero(&number) || count + strlen(sign) + strlen(prefix) < style.width);
    defmt_print(text, "%s%s%.*s", sign, prefix, (int)count, spelt + sizeof spelt - count);
}

static void put_decimal(struct defmt_text *text, struct wide number)
{
    put_digits(text, number, (struct style){.base = 10}, "");
}

/* Returns false if the hint is none of time. */
static bool put_time(struct defmt_text *text, struct wide number, struct slice kind)
{
    static const struct {
        const char *hint;
        char form; /* seconds, a time, or a date */
        int decimals;
    } forms[] = {{"us", 's', 6}, {"ms", 's', 3},        {"tus", 't', 6},     {"tms", 't', 3},
                 {"ts", 't', 0}, {"iso8601ms", 'd', 3}, {"iso8601s", 'd', 0}};
    size_t i = 0;
    while (i < COUNT_OF(forms) && !slice_is(kind, forms[i].hint))
        i++;
    if (i == COUNT_OF(forms))
        return false;
    const unsigned fraction = divide(&number, (uint32_t)lround(pow(10, forms[i].decimals)));
    struct tm date;
    if (forms[i].form == 'd' && gmtime_r(&(time_t){(time_t)load_le64(number.bytes)}, &date)) {
        defmt_print(text, "%04ld-%02d-%02dT%02d:%02d:%02d", date.tm_year + 1900L, date.tm_mon + 1,
                    date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec);
    } else if (forms[i].form == 't') {
        const unsigned seconds = divide(&number, 60), minutes = divide(&number, 60),
                       hours = divide(&number, 24);
        if (!is_zero(&number))
            put_decimal(text, number);
        defmt_print(text, "%s%02u:%02u:%02u", is_zero(&number) ? "" : ":", hours, minutes, seconds);
    } else {
        put_decimal(text, number);
    }
    if (forms[i].decimals)
        defmt_print(text, ".%0*u", forms[i].decimals, fraction);
    defmt_put(text, "Z", forms[i].form == 'd');
    return true;
}

static bool has_flag(const struct wide *number, const struct defmt_entry *flag)
{
    bool has_bits = false;
    for (size_t i = 0; i < sizeof number->bytes; i++) {
        has_bits |= flag->value[i];
        if (flag->value[i] & ~number->bytes[i])
            return false;
    }
    return has_bits || is_zero(number);
}

/* Returns false if the hint names no type of flags. */
static bool put_flags(struct defmt_text *text, struct wide number, struct slice kind,
                      const struct defmt_table *table)
{
    const size_t lead = strlen(FLAGS_HINT);
    bool is_known = false, has_any = false;
    if (kind.size <= lead || memcmp(kind.start, FLAGS_HINT, lead) != 0)
        return false;
    for (size_t i = 0; i < table->flag_count; i++) {
        const struct defmt_entry *flag = &table->entries[table->count + i];
        const size_t end = lead + strlen(flag->symbol);
        if (end > kind.size || memcmp(kind.start + lead, flag->symbol, end - lead) != 0 ||
            (end < kind.size && kind.start[end] != '@'))
            continue;
        is_known = true;
        if (has_flag(&number, flag))
            defmt_print(text, "%s%s", has_any ? " | " : "", flag->format);
        has_any |= has_flag(&number, flag);
    }
    if (is_known && !has_any)
        defmt_print(text, "(empty)");
    return is_known;
}

void defmt_put_unsigned(struct defmt_text *text, struct wide number, struct slice hint,
                        const struct defmt_table *table)
{
    struct style style = style_of(hint);
    style.width = style.base == 10 && style.kind.size ? 0 : style.width;
    if (!put_time(text, number, style.kind) && !put_flags(text, number, style.kind, table))
        put_digits(text, number, style, "");
}

/* In hexadecimal it has its own width; in binary and octal, that of an i128. */
void defmt_put_signed(struct defmt_text *text, struct wide number, size_t size, struct slice hint)
{
    struct style style = style_of(hint);
    const bool is_negative = number.bytes[size - 1] >> 7, has_sign = is_negative && style.base == 10;
    style.width = style.base == 10 && style.kind.size ? 0 : style.width;
    if (is_negative && style.base != 16)
        memset(number.bytes + size, 0xff, sizeof number.bytes - size);
    for (unsigned i = 0, carry = 1; has_sign && i < sizeof number.bytes; i++) {
        carry += (uint8_t)~number.bytes[i];
        number.bytes[i] = (uint8_t)carry;
        carry >>= 8;
    }
    put_digits(text, number, style, has_sign ? "-" : "");
}

/* With the fewest digits that read back as the same number, and an exponent only far from 1. */
void defmt_put_float(struct defmt_text *text, double number, bool is_single)
{
    char spelt[32];
    int decimals = 0;
    if (!isfinite(number)) {
        defmt_print(text, "%s", isnan(number) ? "NaN" : number < 0 ? "-inf" : "inf");
        return;
    }
    for (;; decimals++) {
        snprintf(spelt, sizeof spelt, "%.*e", MIN_OF(decimals, 16), number);
        if (decimals == 16 ||
            (is_single ? strtof(spelt, NULL) == (float)number : strtod(spelt, NULL) == number))
            break;
    }
    const char *mark = strchr(spelt, 'e');
    const int exponent = (int)strtol(mark + 1, NULL, 10);
    if (exponent >= (is_single ? 13 : 16) || exponent < (is_single ? -6 : -5))
        defmt_print(text, "%.*se%d", (int)(mark - spelt), spelt, exponent);
    else
        defmt_print(text, "%.*f", MAX_OF(decimals - exponent, 1), strtod(spelt, NULL));
}

static void put_escaped(struct defmt_text *text, const uint8_t *bytes, size_t size, bool is_string)
{
    static const char plain[] = "\t\n\r\"\\", escaped[] = "tnr\"\\";
    defmt_put(text, "\"", 1);
    for (const uint8_t *byte = bytes; byte < bytes + size; byte++) {
        const char *special = *byte ? strchr(plain, *byte) : NULL;
        if (special)
            defmt_print(text, "\\%c", escaped[special - plain]);
        else if (*byte >= ' ' && *byte != 0x7f && (is_string || *byte < 0x80))
            defmt_put(text, byte, 1);
        else if (!is_string)
            defmt_print(text, "\\x%02x", *byte);
        else
            defmt_print(text, *byte ? "\\u{%x}" : "\\%x", *byte);
    }
    defmt_put(text, "\"", 1);
}

void defmt_put_bytes(struct defmt_text *text, const uint8_t *bytes, size_t size, struct slice hint)
{
    const struct style style = style_of(hint);
    if (slice_is(style.kind, "a")) {
        defmt_put(text, "b", 1);
        put_escaped(text, bytes, size, false);
        return;
    }
    defmt_put(text, "[", 1);
    for (size_t i = 0; i < size && text->size < sizeof text->bytes; i++) {
        defmt_put(text, ", ", i ? 2 : 0);
        put_digits(text, (struct wide){{bytes[i]}}, style.base == 10 ? (struct style){.base = 10} : style,
                   "");
    }
    defmt_put(text, "]", 1);
}

void defmt_put_string(struct defmt_text *text, const void *string, size_t size, struct slice hint)
{
    if (slice_is(style_of(hint).kind, "?"))
        put_escaped(text, string, size, true);
    else
        defmt_put(text, string, size);
}

/* Arguments come in order of position, once each, so a format is first measured and then spelt. */
#include "src/log/defmt_frame.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    ARGUMENT_LIMIT = 128,
    DEPTH_LIMIT = 32,
    WORK_LIMIT =
        1 << 20, /* bytes of formats that one frame may have read, since an element can take no bytes */
};

struct cursor {
    const struct defmt_table *table;
    const uint8_t *bytes;
    size_t at, size, work;
    unsigned depth;
    enum defmt_result result;
    struct defmt_text *text; /* NULL while measuring */
};

/* {POSITION=TYPE:HINT} */
struct parameter {
    size_t position;
    struct slice type, hint;
    unsigned low, high; /* the bits of a bit field, with `high` past the last; else both are 0 */
};

static void fail(struct cursor *cursor, enum defmt_result result)
{
    cursor->result = cursor->result ? cursor->result : result;
}

/* NULL past the end. */
static const uint8_t *take(struct cursor *cursor, size_t size)
{
    if (size > cursor->size - cursor->at)
        fail(cursor, DEFMT_SHORT);
    if (cursor->result)
        return NULL;
    cursor->at += size;
    return cursor->bytes + cursor->at - size;
}

static struct wide take_wide(struct cursor *cursor, size_t size)
{
    struct wide number = {{0}};
    const uint8_t *bytes = take(cursor, size);
    if (bytes)
        memcpy(number.bytes, bytes, size);
    return number;
}

static uint32_t take_number(struct cursor *cursor, size_t size)
{
    return load_le32(take_wide(cursor, size).bytes);
}

static struct slice format_at(struct cursor *cursor, uint32_t index)
{
    const struct defmt_entry *entry = defmt_table_find(cursor->table, index);
    if (!entry || entry->kind != DEFMT_PART)
        fail(cursor, DEFMT_MALFORMED);
    return entry ? (struct slice){entry->format, strlen(entry->format)} : (struct slice){"", 0};
}

/* Bars part the variants of an enum. */
static struct slice take_variant(struct cursor *cursor, struct slice format)
{
    size_t bars = 0;
    for (size_t i = 0; i < format.size; i++)
        bars += format.start[i] == '|';
    cursor->work += format.size;
    uint32_t variant = bars ? take_number(cursor, bars > UINT8_MAX ? 2 : 1) : 0;
    if (variant > bars)
        fail(cursor, DEFMT_MALFORMED);
    for (const char *bar; (bar = memchr(format.start, '|', format.size));) {
        const size_t size = (size_t)(bar - format.start);
        if (!variant--)
            return (struct slice){format.start, size};
        format = (struct slice){bar + 1, format.size - size - 1};
    }
    return format;
}

static void put(const struct cursor *cursor, const char *text)
{
    if (cursor->text)
        defmt_put(cursor->text, text, strlen(text));
}

static struct parameter parse_parameter(const char *start, const char *end, size_t *next_position)
{
    struct parameter parameter = {.type = {"?", 1}};
    const char *colon = memchr(start, ':', (size_t)(end - start)), *type_end = colon ? colon : end;
    char *rest;
    parameter.position = *start >= '0' && *start <= '9' ? strtoul(start, NULL, 10) : (*next_position)++;
    start += strspn(start, "0123456789");
    if (*start == '=')
        parameter.type = (struct slice){start + 1, (size_t)(type_end - start - 1)};
    if (colon)
        parameter.hint = (struct slice){colon + 1, (size_t)(end - colon - 1)};
    const unsigned long low = strtoul(parameter.type.start, &rest, 10);
    const unsigned long high = strncmp(rest, "..", 2) == 0 ? strtoul(rest + 2, NULL, 10) : 0;
    if (low < high && high <= 128) {
        parameter.low = (unsigned)low;
        parameter.high = (unsigned)high;
    }
    return parameter;
}

/* Spells the text before the next parameter, and takes both off the format. False at its end. */
static bool next_parameter(struct slice *format, size_t *next_position, struct parameter *parameter,
                           struct defmt_text *text)
{
    const char *at = format->start, *end = at + format->size;
    for (; at < end; at++) {
        const bool is_doubled = (*at == '{' || *at == '}') && at + 1 < end && at[1] == *at;
        const char *closing = *at == '{' && !is_doubled ? memchr(at, '}', (size_t)(end - at)) : NULL;
        if (closing) {
            *parameter = parse_parameter(at + 1, closing, next_position);
            *format = (struct slice){closing + 1, (size_t)(end - closing - 1)};
            return true;
        }
        at += is_doubled;
        if (text)
            defmt_put(text, at, 1);
    }
    return false;
}

static void take_format(struct cursor *cursor, struct slice format, struct slice hint);

/* All the fields of an argument travel as one, cut to whole bytes. */
static void take_bit_field(struct cursor *cursor, const struct parameter *field,
                           const struct parameter *whole, struct slice hint)
{
    const unsigned first = whole->low / 8 * 8, count = field->high - field->low;
    size_t size = 1;
    while (first + 8 * size < whole->high)
        size *= 2;
    const struct wide sent = take_wide(cursor, size);
    struct wide number = {{0}};
    uint8_t characters[sizeof number.bytes];
    if (!cursor->text)
        return;
    for (unsigned bit = 0, from = field->low - first; bit < count; bit++, from++)
        number.bytes[bit / 8] |= (uint8_t)((sent.bytes[from / 8] >> from % 8 & 1) << bit % 8);
    for (size_t i = 0; i < (count + 7) / 8; i++)
        characters[i] = number.bytes[(count - 1) / 8 - i];
    if (slice_is(hint, "a"))
        defmt_put_bytes(cursor->text, characters, (count + 7) / 8, hint);
    else
        defmt_put_unsigned(cursor->text, number, hint, cursor->table);
}

static void take_bytes(struct cursor *cursor, size_t size, bool is_string, struct slice hint)
{
    const uint8_t *bytes = take(cursor, size);
    if (bytes && cursor->text && is_string)
        defmt_put_string(cursor->text, bytes, size, hint);
    else if (bytes && cursor->text)
        defmt_put_bytes(cursor->text, bytes, size, hint);
}

// NOLINTNEXTLINE(misc-no-recursion): the cursor's depth bounds it
static void take_elements(struct cursor *cursor, size_t count, struct slice hint)
{
    const struct slice format = format_at(cursor, take_number(cursor, 2));
    if (count && slice_is(hint, "a") && slice_is(format, "{=u8}")) {
        take_bytes(cursor, count, false, hint);
        return;
    }
    put(cursor, "[");
    for (size_t i = 0; i < count && !cursor->result; i++) {
        put(cursor, i ? ", " : "");
        take_format(cursor, take_variant(cursor, format), hint);
    }
    put(cursor, "]");
}

static void take_character(struct cursor *cursor)
{
    const uint32_t code = take_number(cursor, 4);
    const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {(uint8_t)(more ? 0xff80U >> more | code >> 6 * more : code)};
    if (code > 0x10ffff)
        fail(cursor, DEFMT_MALFORMED);
    for (unsigned i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    if (cursor->text)
        defmt_put(cursor->text, bytes, more + 1);
}

/* `type` is as in u8, isize or f32. */
static void take_numeric(struct cursor *cursor, struct slice type, struct slice hint)
{
    const unsigned long bits = type.start[1] == 's' ? 32 : strtoul(type.start + 1, NULL, 10);
    if (bits < (*type.start == 'f' ? 32U : 8U) || bits > (*type.start == 'f' ? 64U : 128U) ||
        bits & (bits - 1)) {
        fail(cursor, DEFMT_MALFORMED);
        return;
    }
    const struct wide number = take_wide(cursor, bits / 8);
    float single;
    double whole;
    memcpy(&single, &(uint32_t){load_le32(number.bytes)}, sizeof single);
    memcpy(&whole, &(uint64_t){load_le64(number.bytes)}, sizeof whole);
    if (cursor->text && *type.start == 'f')
        defmt_put_float(cursor->text, bits == 32 ? (double)single : whole, bits == 32);
    else if (cursor->text && *type.start == 'i')
        defmt_put_signed(cursor->text, number, bits / 8, hint);
    else if (cursor->text)
        defmt_put_unsigned(cursor->text, number, hint, cursor->table);
}

/* Returns false if the type is none of text. */
static bool take_text(struct cursor *cursor, struct slice type, struct slice hint)
{
    if (slice_is(type, "str")) {
        take_bytes(cursor, take_number(cursor, 4), true, hint);
    } else if (slice_is(type, "istr")) {
        const struct slice string = format_at(cursor, take_number(cursor, 2));
        if (cursor->text)
            defmt_put_string(cursor->text, string.start, string.size, hint);
    } else if (slice_is(type, "__internal_Debug") || slice_is(type, "__internal_Display")) {
        const uint8_t *start = cursor->bytes + cursor->at,
                      *end = memchr(start, 0xff, cursor->size - cursor->at);
        take_bytes(cursor, end ? (size_t)(end - start) : SIZE_MAX, true, hint);
        take(cursor, 1);
    } else if (slice_is(type, "char")) {
        take_character(cursor);
    } else if (slice_is(type, "bool")) {
        const uint32_t value = take_number(cursor, 1);
        fail(cursor, value > 1 ? DEFMT_MALFORMED : DEFMT_DONE);
        put(cursor, value ? "true" : "false");
    } else {
        return false;
    }
    return true;
}

/* An array's is in its type, as in "[u8; 4]", and a slice's in the frame. */
static size_t take_length(struct cursor *cursor, const char *after_element)
{
    return *after_element == ';' ? strtoul(after_element + 1, NULL, 10) : take_number(cursor, 4);
}

/* `outer` is the hint of the parameter that this one is a part of. */
// NOLINTNEXTLINE(misc-no-recursion): the cursor's depth bounds it
static void take_value(struct cursor *cursor, const struct parameter *parameter,
                       const struct parameter *whole, struct slice outer)
{
    const struct slice type = parameter->type, hint = parameter->hint.size ? parameter->hint : outer;
    if (parameter->high) {
        take_bit_field(cursor, parameter, whole, hint);
    } else if (slice_is(type, "?")) {
        take_format(cursor, take_variant(cursor, format_at(cursor, take_number(cursor, 2))),
                    slice_is(outer, "a") ? outer : hint);
    } else if (slice_is(type, "__internal_FormatSequence")) {
        for (uint32_t index; (index = take_number(cursor, 2));)
            take_format(cursor, format_at(cursor, index), hint);
    } else if (slice_is(type, "[?]") || strncmp(type.start, "[?;", 3) == 0) {
        take_elements(cursor, take_length(cursor, type.start + 2), hint);
    } else if (slice_is(type, "[u8]") || strncmp(type.start, "[u8;", 4) == 0) {
        take_bytes(cursor, take_length(cursor, type.start + 3), false, hint);
    } else if (!take_text(cursor, type, hint)) {
        fail(cursor, type.size > 1 && strchr("uif", *type.start) ? DEFMT_DONE : DEFMT_MALFORMED);
        if (!cursor->result)
            take_numeric(cursor, type, *type.start == 'u' && slice_is(hint, "?") ? outer : hint);
    }
}

/* Any two bit fields may share an argument. */
static bool has_same_type(const struct parameter *one, const struct parameter *other)
{
    return one->high || other->high ? one->high && other->high
                                    : one->type.size == other->type.size &&
                                          memcmp(one->type.start, other->type.start, one->type.size) == 0;
}

/* Returns how many there are. */
static size_t list_arguments(struct cursor *cursor, struct slice format, struct parameter *arguments)
{
    size_t count = 0, next = 0;
    for (struct parameter parameter; next_parameter(&format, &next, &parameter, NULL);) {
        if (parameter.position >= ARGUMENT_LIMIT) {
            fail(cursor, DEFMT_MALFORMED);
            return 0;
        }
        while (count <= parameter.position)
            arguments[count++] = (struct parameter){.type = {"", 0}};
        struct parameter *argument = &arguments[parameter.position];
        if (argument->type.size && !has_same_type(argument, &parameter))
            fail(cursor, DEFMT_MALFORMED);
        if (!argument->type.size)
            *argument = parameter;
        argument->low = MIN_OF(argument->low, parameter.low);
        argument->high = MAX_OF(argument->high, parameter.high);
    }
    return count;
}

// NOLINTNEXTLINE(misc-no-recursion): the cursor's depth bounds it
static void take_format(struct cursor *cursor, struct slice format, struct slice hint)
{
    struct parameter arguments[ARGUMENT_LIMIT];
    size_t starts[ARGUMENT_LIMIT], next = 0;
    cursor->work += format.size + 1;
    if (cursor->depth == DEPTH_LIMIT || cursor->work > WORK_LIMIT)
        fail(cursor, DEFMT_MALFORMED);
    if (cursor->result)
        return;
    struct defmt_text *text = cursor->text;
    const size_t count = list_arguments(cursor, format, arguments);
    cursor->depth++;
    cursor->text = NULL;
    for (size_t i = 0; i < count; i++) {
        starts[i] = cursor->at;
        take_value(cursor, &arguments[i], &arguments[i], hint);
    }
    const size_t end = cursor->at;
    cursor->text = text;
    for (struct parameter parameter;
         text && !cursor->result && next_parameter(&format, &next, &parameter, text);) {
        cursor->at = parameter.position < count ? starts[parameter.position] : end;
        take_value(cursor, &parameter, &arguments[parameter.position], hint);
    }
    cursor->at = end;
    cursor->depth--;
}

enum defmt_result defmt_frame_spell(const struct defmt_table *table, const uint8_t *bytes, size_t *size,
                                    bool has_colours, struct defmt_text *text)
{
    static const struct {
        const char *name;
        int colour;
    } levels[] = {{"TRACE", 90}, {"DEBUG", 39}, {"INFO ", 32}, {"WARN ", 33}, {"ERROR", 31}};
    struct cursor cursor = {table, bytes, .size = *size, .text = text};
    const struct defmt_entry *entry = defmt_table_find(table, take_number(&cursor, 2));
    if (cursor.result || !entry || entry->kind > DEFMT_PRINTLN)
        return cursor.result ? cursor.result : DEFMT_MALFORMED;
    const size_t before = text->size;
    if (table->timestamp)
        take_format(&cursor, (struct slice){table->timestamp, strlen(table->timestamp)}, (struct slice){0});
    put(&cursor, text->size > before ? " " : "");
    if (entry->kind != DEFMT_PRINTLN && has_colours)
        defmt_print(text, "\x1b[%dm%s\x1b[0m ", levels[entry->kind].colour, levels[entry->kind].name);
    else if (entry->kind != DEFMT_PRINTLN)
        defmt_print(text, "%s ", levels[entry->kind].name);
    take_format(&cursor, (struct slice){entry->format, strlen(entry->format)}, (struct slice){0});
    if (entry->file)
        defmt_print(text, "  (%s:%lu)", entry->file, (unsigned long)entry->line);
    *size = cursor.at;
    return cursor.result;
}

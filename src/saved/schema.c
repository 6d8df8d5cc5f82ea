#include "src/saved/schema.h"

#include "probe/base/memory.h"

#include <math.h>
#include <string.h>

/* No figure is greater, so whatever is worked out from one stays finite. */
#define GREATEST_REAL 1e20
#define GREATEST_SINGLE 0x1p66 /* exact, so that none is rounded to one that would be refused */

union scalar {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float single;
    double real;
};

static union scalar load(const struct part *part, const char *from)
{
    union scalar value = {0};
    memcpy(&value, from, part->size);
    return value;
}

static uint64_t load_integer(const struct part *part, const char *from)
{
    const union scalar value = load(part, from);
    return part->size == 1 ? value.u8 : part->size == 2 ? value.u16 : part->size == 4 ? value.u32 : value.u64;
}

static uint64_t all_ones(const struct part *part)
{
    return UINT64_MAX >> (64 - 8 * part->size);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest
static void write_element(struct wire_writer *writer, const struct part *part, const char *from)
{
    if (part->schema) {
        const size_t begun = wire_begin(writer, part->tag);
        schema_write(writer, part->schema, from);
        wire_end(writer, begun);
    } else if (part->kind == PART_TEXT) {
        wire_put_bytes(writer, part->tag, from, strnlen(from, part->size));
    } else if (part->kind == PART_REAL) {
        const union scalar value = load(part, from);
        wire_put_real(writer, part->tag, part->size == sizeof(float) ? value.single : value.real);
    } else {
        const uint64_t value = load_integer(part, from);
        const bool negative = part->kind == PART_SIGNED && value > all_ones(part) / 2;
        wire_put_number(writer, part->tag, negative ? value | ~all_ones(part) : value);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
void schema_write(struct wire_writer *writer, const struct schema *schema, const void *value)
{
    for (const struct part *part = schema->parts; part < schema->parts + schema->count; part++) {
        const char *first = (const char *)value + part->offset;
        size_t count = part->count;
        if (part->kind == PART_LIST) {
            memcpy(&first, (const char *)value + part->offset, sizeof first);
            memcpy(&count, (const char *)value + part->count_offset, sizeof count);
        }
        for (size_t i = 0; i < count; i++)
            write_element(writer, part, first + i * part->size);
    }
}

static bool read_integer(const struct wire_field *field, const struct part *part, char *to)
{
    const uint64_t half = all_ones(part) / 2, number = field->number;
    const bool fits = part->kind == PART_SIGNED ? number <= half || number >= ~half
                                                : number <= MIN_OF(part->most, all_ones(part));
    if (field->type != WIRE_NUMBER || !fits)
        return false;
    const union scalar value = part->size == 1   ? (union scalar){.u8 = (uint8_t)number}
                               : part->size == 2 ? (union scalar){.u16 = (uint16_t)number}
                               : part->size == 4 ? (union scalar){.u32 = (uint32_t)number}
                                                 : (union scalar){.u64 = number};
    memcpy(to, &value, part->size);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool read_element(const struct wire_field *field, const struct part *part, char *to)
{
    if (part->schema)
        return field->type == WIRE_BYTES && schema_read(field->bytes, part->schema, to);
    if (part->kind == PART_TEXT) {
        if (field->type != WIRE_BYTES || (size_t)(field->bytes.end - field->bytes.at) >= part->size)
            return false;
        memcpy(to, field->bytes.at, (size_t)(field->bytes.end - field->bytes.at));
        return true;
    }
    if (part->kind != PART_REAL)
        return read_integer(field, part, to);
    if (field->type != WIRE_REAL ||
        !(fabs(field->real) <= (part->size == sizeof(float) ? GREATEST_SINGLE : GREATEST_REAL)))
        return false;
    const union scalar value = part->size == sizeof(float) ? (union scalar){.single = (float)field->real}
                                                           : (union scalar){.real = field->real};
    memcpy(to, &value, part->size);
    return true;
}

/* Returns the list's new element, zeroed. */
static char *extend_list(const struct part *part, char *value, size_t count, size_t *capacity)
{
    char *list;
    memcpy(&list, value + part->offset, sizeof list);
    list = must_reserve(list, capacity, count, part->size);
    memcpy(value + part->offset, &list, sizeof list);
    memcpy(value + part->count_offset, &count, sizeof count);
    return memset(list + (count - 1) * part->size, 0, part->size);
}

// NOLINTNEXTLINE(misc-no-recursion)
bool schema_read(struct wire_reader reader, const struct schema *schema, void *value)
{
    size_t counts[SCHEMA_PART_LIMIT] = {0}, capacities[SCHEMA_PART_LIMIT] = {0};
    for (struct wire_field field; wire_next(&reader, &field);) {
        size_t i = 0;
        while (i < schema->count && schema->parts[i].tag != field.tag)
            i++;
        if (i == schema->count)
            continue;
        const struct part *part = &schema->parts[i];
        if (counts[i]++ == part->count)
            return false;
        char *to = part->kind == PART_LIST ? extend_list(part, value, counts[i], &capacities[i])
                                           : (char *)value + part->offset + (counts[i] - 1) * part->size;
        if (!read_element(&field, part, to))
            return false;
    }
    return reader.at == reader.end;
}

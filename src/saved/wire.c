#include "src/saved/wire.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <string.h>

enum {
    LONGEST_VARINT = 10
};

static uint8_t *room_for(struct wire_writer *writer, size_t size)
{
    if (writer->size + size > writer->capacity)
        writer->bytes = must_reserve(writer->bytes, &writer->capacity, writer->size + size, 1);
    return writer->bytes + writer->size;
}

static size_t encode_varint(uint8_t *to, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        to[size++] = (uint8_t)(value | 0x80);
    to[size++] = (uint8_t)value;
    return size;
}

static void put_varint(struct wire_writer *writer, uint64_t value)
{
    writer->size += encode_varint(room_for(writer, LONGEST_VARINT), value);
}

static void put_key(struct wire_writer *writer, uint32_t tag, enum wire_type type)
{
    put_varint(writer, (uint64_t)tag << 3 | type);
}

void wire_put_number(struct wire_writer *writer, uint32_t tag, uint64_t value)
{
    put_key(writer, tag, WIRE_NUMBER);
    put_varint(writer, value);
}

void wire_put_real(struct wire_writer *writer, uint32_t tag, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_key(writer, tag, WIRE_REAL);
    store_le64(room_for(writer, sizeof bits), bits);
    writer->size += sizeof bits;
}

void wire_put_bytes(struct wire_writer *writer, uint32_t tag, const void *bytes, size_t size)
{
    put_key(writer, tag, WIRE_BYTES);
    put_varint(writer, size);
    if (size)
        memcpy(room_for(writer, size), bytes, size);
    writer->size += size;
}

/* One byte is left for the length, which is enough for most. */
size_t wire_begin(struct wire_writer *writer, uint32_t tag)
{
    put_key(writer, tag, WIRE_BYTES);
    put_varint(writer, 0);
    return writer->size;
}

void wire_end(struct wire_writer *writer, size_t begun)
{
    uint8_t length[LONGEST_VARINT];
    const size_t size = writer->size - begun, extra = encode_varint(length, size) - 1;
    if (extra) {
        room_for(writer, extra);
        memmove(writer->bytes + begun + extra, writer->bytes + begun, size);
        writer->size += extra;
    }
    memcpy(writer->bytes + begun - 1, length, extra + 1);
}

static bool take_varint(struct wire_reader *reader, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        const uint8_t byte = *reader->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_bytes(struct wire_reader *reader, uint64_t size, struct wire_reader *bytes)
{
    if (size > (size_t)(reader->end - reader->at))
        return false;
    *bytes = (struct wire_reader){reader->at, reader->at + size};
    reader->at += size;
    return true;
}

static bool take_value(struct wire_reader *reader, struct wire_field *field)
{
    uint64_t size;
    switch (field->type) {
    case WIRE_NUMBER:
        return take_varint(reader, &field->number);
    case WIRE_BYTES:
        return take_varint(reader, &size) && take_bytes(reader, size, &field->bytes);
    case WIRE_SHORT:
        return take_bytes(reader, sizeof(uint32_t), &field->bytes);
    case WIRE_REAL:
        if (!take_bytes(reader, sizeof field->real, &field->bytes))
            return false;
        field->number = load_le64(field->bytes.at);
        memcpy(&field->real, &field->number, sizeof field->real);
        return true;
    default:
        return false;
    }
}

bool wire_next(struct wire_reader *reader, struct wire_field *field)
{
    struct wire_reader rest = *reader;
    uint64_t key;
    if (!take_varint(&rest, &key))
        return false;
    *field = (struct wire_field){.tag = key >> 3, .type = (enum wire_type)(key & 7)};
    if (!take_value(&rest, field))
        return false;
    *reader = rest;
    return true;
}

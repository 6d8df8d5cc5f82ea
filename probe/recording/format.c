#include "probe/recording/format.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

#include <string.h>

enum {
    RECORD_HEAD_SIZE = 8,
    CHECKSUM_AT = CHUNK_HEAD_SIZE - 4,
};

/* Both heads are skippable frames to zstd, so its own tool can check and unpack a recording. */
static const uint8_t file_magic[RECORDING_MAGIC_SIZE] = {
    0x50, 0x2a, 0x4d, 0x18, RECORDING_HEAD_SIZE - 8, 0, 0, 0, 'i', 't', 'm', 't', 'o', 'p', '\r', '\n'};
static const uint8_t chunk_magic[8] = {CHUNK_MARK, 0x2a, 0x4d, 0x18, CHUNK_HEAD_SIZE - 8, 0, 0, 0};

bool recording_magic_matches(const uint8_t *bytes, size_t size)
{
    return memcmp(bytes, file_magic, MIN_OF(size, sizeof file_magic)) == 0;
}

void recording_head_encode(uint8_t bytes[RECORDING_HEAD_SIZE])
{
    static const char writer[RECORDING_WRITER_SIZE] = PACKAGE_STRING;
    memcpy(bytes, file_magic, sizeof file_magic);
    store_le32(bytes + 16, RECORDING_VERSION);
    memcpy(bytes + 20, writer, sizeof writer);
}

struct recording_head recording_head_decode(const uint8_t bytes[RECORDING_HEAD_SIZE])
{
    struct recording_head head = {.version = load_le32(bytes + 16)};
    memcpy(head.writer, bytes + 20, RECORDING_WRITER_SIZE);
    return head;
}

/* CRC-32 as in gzip. It only covers heads, so it needs no table. */
static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? UINT32_C(0xedb88320) : 0);
    }
    return ~crc;
}

void chunk_head_encode(uint8_t bytes[CHUNK_HEAD_SIZE], const struct chunk_head *head)
{
    memcpy(bytes, chunk_magic, sizeof chunk_magic);
    store_le64(bytes + 8, head->sequence);
    store_le64(bytes + 16, head->host_ns);
    store_le64(bytes + 24, head->trace_offset);
    store_le32(bytes + 32, head->packed_size);
    store_le32(bytes + 36, head->plain_size);
    store_le32(bytes + 40, head->preamble_size);
    store_le32(bytes + CHECKSUM_AT, checksum(bytes, CHECKSUM_AT));
}

bool chunk_head_decode(const uint8_t bytes[CHUNK_HEAD_SIZE], struct chunk_head *head)
{
    if (memcmp(bytes, chunk_magic, sizeof chunk_magic) != 0 ||
        load_le32(bytes + CHECKSUM_AT) != checksum(bytes, CHECKSUM_AT))
        return false;
    *head = (struct chunk_head){.sequence = load_le64(bytes + 8),
                                .host_ns = load_le64(bytes + 16),
                                .trace_offset = load_le64(bytes + 24),
                                .packed_size = load_le32(bytes + 32),
                                .plain_size = load_le32(bytes + 36),
                                .preamble_size = load_le32(bytes + 40)};
    return head->packed_size <= CHUNK_PACKED_LIMIT && head->plain_size <= CHUNK_PLAIN_LIMIT &&
           head->preamble_size <= head->plain_size;
}

void record_list_add(struct record_list *list, const struct record *record)
{
    const size_t size = list->size + RECORD_HEAD_SIZE + record->size;
    list->bytes = must_reserve(list->bytes, &list->capacity, size, 1);
    uint8_t *place = list->bytes + list->size;
    store_le32(place, record->type);
    store_le32(place + 4, record->size);
    if (record->size)
        memcpy(place + RECORD_HEAD_SIZE, record->payload, record->size);
    list->size = size;
}

void record_list_add_message(struct record_list *list, const struct message *message)
{
    uint8_t payload[RECORD_MAX_SIZE];
    const struct record record = message_encode(payload, message);
    record_list_add(list, &record);
}

bool record_list_next(const struct record_list *list, size_t *at, struct record *record)
{
    if (*at + RECORD_HEAD_SIZE > list->size)
        return false;
    const uint8_t *place = list->bytes + *at;
    *record = (struct record){load_le32(place), load_le32(place + 4), place + RECORD_HEAD_SIZE};
    if (record->size > MIN_OF(RECORD_MAX_SIZE, list->size - *at - RECORD_HEAD_SIZE))
        return false;
    *at += RECORD_HEAD_SIZE + record->size;
    return true;
}

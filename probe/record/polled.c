#include "probe/record/polled.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

enum {
    HEAD_SIZE = 8,
    SAMPLE_SIZE = 8,
};

size_t polled_encode(uint8_t payload[POLLED_MAX_SIZE], const struct polled *polled)
{
    uint8_t *to = payload + HEAD_SIZE;
    store_le64(payload, polled->span_ns);
    for (size_t i = 0; i < polled->count; i++, to += SAMPLE_SIZE) {
        store_le32(to, polled->samples[i].value);
        store_le16(to + 4, polled->samples[i].exception);
        to[6] = polled->samples[i].kind;
        to[7] = polled->samples[i].asleep;
    }
    return (size_t)(to - payload);
}

bool polled_decode(const struct record *record, struct polled *polled)
{
    if (record->size < HEAD_SIZE)
        return false;
    const uint8_t *from = record->payload + HEAD_SIZE;
    polled->span_ns = MIN_OF(load_le64(record->payload), UINT32_MAX);
    polled->count = MIN_OF((record->size - HEAD_SIZE) / SAMPLE_SIZE, POLLED_LIMIT);
    for (size_t i = 0; i < polled->count; i++, from += SAMPLE_SIZE)
        polled->samples[i] =
            (struct polled_sample){load_le32(from), load_le16(from + 4) & 0x1ff, from[6], from[7] & 1};
    return true;
}

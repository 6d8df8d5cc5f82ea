#include "probe/record/variables.h"

#include "probe/base/bytes.h"

#include <string.h>

/* Returns what follows the text's terminator. */
static uint8_t *put_text(uint8_t *to, const char *text)
{
    return (uint8_t *)stpcpy((char *)to, text) + 1;
}

struct record variable_samples_encode(uint8_t *payload, const struct variable_samples *samples)
{
    payload[0] = (uint8_t)samples->type;
    payload[1] = samples->size;
    payload[2] = samples->is_enum;
    uint8_t *to = put_text(payload + 3, samples->name);
    for (size_t i = 0; i < samples->count; i++) {
        store_le32(to, samples->values[i].bits);
        to = put_text(to + 4, samples->values[i].name);
    }
    return (struct record){RECORD_VARIABLE_SAMPLES, (uint32_t)(to - payload), payload};
}

/* The same, or NULL if the text has no end in the record, or does not fit. */
static const uint8_t *take_text(const uint8_t *from, const uint8_t *end, char *text, size_t capacity)
{
    const uint8_t *zero = memchr(from, 0, (size_t)(end - from));
    if (!zero || (size_t)(zero - from) >= capacity)
        return NULL;
    memcpy(text, from, (size_t)(zero + 1 - from));
    return zero + 1;
}

bool variable_samples_decode(const struct record *record, struct variable_samples *samples)
{
    const uint8_t *from = record->payload, *end = from + record->size;
    if (record->size < 4 || from[0] >= VALUE_TYPE_COUNT || (from[1] != 1 && from[1] != 2 && from[1] != 4))
        return false;
    *samples = (struct variable_samples){.type = (enum value_type)from[0], from[1], from[2]};
    from = take_text(from + 3, end, samples->name, sizeof samples->name);
    while (from && end - from > 4 && samples->count < VARIABLE_SAMPLE_LIMIT) {
        struct enumerator *value = &samples->values[samples->count++];
        value->bits = load_le32(from) & UINT32_MAX >> (32 - 8 * samples->size);
        from = take_text(from + 4, end, value->name, sizeof value->name);
    }
    return from;
}

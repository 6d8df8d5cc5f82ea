#include "probe/record/instruction_piece.h"

#include "probe/base/bytes.h"

#include <string.h>

#define HEAD_SIZE (4 + 4 * MATCH_SITE_LIMIT)

struct record instruction_piece_encode(uint8_t *payload, const struct instruction_piece *piece)
{
    store_le16(payload, piece->format);
    store_le16(payload + 2, piece->flags);
    for (size_t i = 0; i < MATCH_SITE_LIMIT; i++)
        store_le32(payload + 4 + 4 * i, piece->sites[i]);
    if (piece->size)
        memcpy(payload + HEAD_SIZE, piece->bytes, piece->size);
    return (struct record){RECORD_INSTRUCTIONS, (uint32_t)(HEAD_SIZE + piece->size), payload};
}

bool instruction_piece_decode(const struct record *record, struct instruction_piece *piece)
{
    if (record->size < HEAD_SIZE)
        return false;
    *piece = (struct instruction_piece){load_le16(record->payload), load_le16(record->payload + 2),
                                        .bytes = record->payload + HEAD_SIZE, record->size - HEAD_SIZE};
    for (size_t i = 0; i < MATCH_SITE_LIMIT; i++)
        piece->sites[i] = load_le32(record->payload + 4 + 4 * i);
    return piece->format == INSTRUCTIONS_MTB || piece->format == INSTRUCTIONS_ETM3 ||
           piece->format == INSTRUCTIONS_ETM4;
}

#include "probe/record/image.h"

#include "probe/base/bytes.h"

#include <string.h>

struct record image_encode(uint8_t payload[RECORD_MAX_SIZE], const struct image_piece *piece)
{
    store_le16(payload, piece->step);
    store_le16(payload + 2, piece->image);
    store_le32(payload + 4, piece->file);
    store_le32(payload + 8, piece->amount);
    store_le32(payload + 12, piece->offset);
    if (piece->tail_size)
        memcpy(payload + IMAGE_HEAD_SIZE, piece->tail, piece->tail_size);
    return (struct record){RECORD_IMAGE, (uint32_t)(IMAGE_HEAD_SIZE + piece->tail_size), payload};
}

bool image_decode(const struct record *record, struct image_piece *piece)
{
    if (record->type != RECORD_IMAGE || record->size < IMAGE_HEAD_SIZE)
        return false;
    *piece = (struct image_piece){.step = load_le16(record->payload),
                                  .image = load_le16(record->payload + 2),
                                  .file = load_le32(record->payload + 4),
                                  .amount = load_le32(record->payload + 8),
                                  .offset = load_le32(record->payload + 12),
                                  .tail = record->payload + IMAGE_HEAD_SIZE,
                                  .tail_size = record->size - IMAGE_HEAD_SIZE};
    return true;
}

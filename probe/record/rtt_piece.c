#include "probe/record/rtt_piece.h"

#include <string.h>

#define HEAD_SIZE (2 + RTT_NAME_SIZE)

struct record rtt_piece_encode(uint8_t *payload, const struct rtt_piece *piece)
{
    payload[0] = piece->channel;
    payload[1] = piece->flags;
    memcpy(payload + 2, piece->name, RTT_NAME_SIZE);
    if (piece->size)
        memcpy(payload + HEAD_SIZE, piece->bytes, piece->size);
    return (struct record){RECORD_RTT, (uint32_t)(HEAD_SIZE + piece->size), payload};
}

bool rtt_piece_decode(const struct record *record, struct rtt_piece *piece)
{
    if (record->size < HEAD_SIZE)
        return false;
    *piece = (struct rtt_piece){record->payload[0], record->payload[1], .bytes = record->payload + HEAD_SIZE,
                                record->size - HEAD_SIZE};
    memcpy(piece->name, record->payload + 2, RTT_NAME_SIZE - 1);
    return piece->channel < RTT_CHANNEL_LIMIT;
}

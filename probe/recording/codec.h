/* Compresses and checks the body of a chunk. One thread at a time may use a codec. */
#ifndef ITMTOP_PROBE_RECORDING_CODEC_H
#define ITMTOP_PROBE_RECORDING_CODEC_H

#include "probe/recording/format.h"

enum codec_effort {
    CODEC_FAST = 1,
    CODEC_SMALL = 19,
};

struct codec;

struct codec *codec_open(enum codec_effort effort, struct error *error);
void codec_close(struct codec *codec);

/* Returns the packed size, or 0 if memory ran out. */
size_t codec_pack(struct codec *codec, const struct record_list *plain, uint8_t packed[CHUNK_PACKED_LIMIT]);
/* False unless the bytes are one frame of the sizes in `head`, whose checksum holds. */
bool codec_unpack(struct codec *codec, const struct chunk_head *head, const uint8_t *packed,
                  struct record_list *plain);

#endif

/* Writes packets and frames, from the protocol's description rather than from the decoder. */
#ifndef ITMTOP_TESTS_SUPPORT_ENCODER_H
#define ITMTOP_TESTS_SUPPORT_ENCODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros is an empty one. */
struct bytes {
    uint8_t *data;
    size_t size, capacity;
};

void bytes_add(struct bytes *bytes, uint8_t byte);
void bytes_append(struct bytes *bytes, const uint8_t *data, size_t size);
void bytes_remove(struct bytes *bytes, size_t at, size_t size);
void bytes_free(struct bytes *bytes);

/* `size` is 1, 2 or 4. */
void encode_stimulus(struct bytes *to, unsigned port, uint32_t value, unsigned size);
void encode_hardware(struct bytes *to, unsigned discriminator, uint32_t value, unsigned size);
/* `function` is 1 for an entry, 2 for an exit and 3 for a return. */
void encode_exception(struct bytes *to, unsigned function, unsigned number);
void encode_timestamp(struct bytes *to, uint32_t ticks, unsigned delay);
/* The header, then `groups` 7-bit groups. */
void encode_continued(struct bytes *to, uint8_t header, uint64_t value, unsigned groups);
void encode_sync(struct bytes *to);

struct tpiu_style {
    bool syncs;        /* full ones between frames, and half ones within */
    unsigned idleness; /* the percentage of turns that go to padding */
};

/* Interleaves the streams at random. */
struct bytes encode_tpiu(const struct bytes *streams, const uint8_t *ids, size_t count,
                         struct tpiu_style style, uint64_t seed);
struct bytes encode_oflow(const struct bytes *stream, uint8_t id, size_t longest_payload, uint64_t seed);

/* What a receiver makes of the bytes when its bit time is `stretch` times the sender's. */
struct bytes receive_at_wrong_baud(const struct bytes *sent, double stretch, uint64_t seed);

#endif

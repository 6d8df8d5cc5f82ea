/* Little-endian loads and stores at any alignment. Compilers turn each into one instruction. */
#ifndef ITMTOP_PROBE_BASE_BYTES_H
#define ITMTOP_PROBE_BASE_BYTES_H

#include <stdint.h>

/* A number as bytes in an initializer. */
#define BYTES_LE16(value) (uint8_t)(value), (uint8_t)((value) >> 8)
#define BYTES_LE32(value) BYTES_LE16(value), BYTES_LE16((value) >> 16)

static inline uint16_t load_le16(const uint8_t *from)
{
    return (uint16_t)(from[0] | from[1] << 8);
}

static inline uint32_t load_le32(const uint8_t *from)
{
    return (uint32_t)from[0] | (uint32_t)from[1] << 8 | (uint32_t)from[2] << 16 | (uint32_t)from[3] << 24;
}

static inline uint64_t load_le64(const uint8_t *from)
{
    return load_le32(from) | (uint64_t)load_le32(from + 4) << 32;
}

static inline void store_le16(uint8_t *to, uint16_t value)
{
    to[0] = (uint8_t)value;
    to[1] = (uint8_t)(value >> 8);
}

static inline void store_le32(uint8_t *to, uint32_t value)
{
    store_le16(to, (uint16_t)value);
    store_le16(to + 2, (uint16_t)(value >> 16));
}

static inline void store_le64(uint8_t *to, uint64_t value)
{
    store_le32(to, (uint32_t)value);
    store_le32(to + 4, (uint32_t)(value >> 32));
}

#endif

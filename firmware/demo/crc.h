#ifndef DEMO_CRC_H
#define DEMO_CRC_H

#include <stdint.h>

/* Each continues from `crc`, so that data can be checked in pieces. */
uint16_t crc16(uint16_t crc, const void *data, uint32_t size);
uint32_t crc32(uint32_t crc, const void *data, uint32_t size);

#endif

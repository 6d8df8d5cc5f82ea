#include "probe/debug/trace_memory.h"

/*
 * An even byte is an id if its bit 0 is set, and else data. The last byte has a bit for each: the data's bit
 * 0, or whether the id holds only after the next byte.
 */
size_t trace_memory_unpack(const uint32_t frame[FRAME_WORDS], uint8_t wanted, uint8_t *id,
                           uint8_t bytes[FRAME_DATA_BYTES])
{
    size_t size = 0;
    for (unsigned pair = 0; pair < 2 * FRAME_WORDS; pair++) {
        const uint32_t halfword = frame[pair / 2] >> 16 * (pair % 2);
        const uint8_t even = (uint8_t)halfword, flag = frame[FRAME_WORDS - 1] >> (24 + pair) & 1,
                      before = *id;
        if (even & 1)
            *id = even >> 1;
        else if (*id == wanted)
            bytes[size++] = even | flag;
        if (2 * pair + 1 < FRAME_DATA_BYTES && (flag ? before : *id) == wanted)
            bytes[size++] = (uint8_t)(halfword >> 8);
    }
    return size;
}

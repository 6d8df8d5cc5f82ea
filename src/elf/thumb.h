/* What Thumb code shows without a disassembler: where instructions start, and which of them wait. */
#ifndef ITMTOP_SRC_ELF_THUMB_H
#define ITMTOP_SRC_ELF_THUMB_H

#include "probe/base/bytes.h"

#include <stdbool.h>

/* The size in bytes of the instruction that starts with this halfword. */
static inline uint32_t thumb_size(uint16_t first)
{
    return first >= 0xe800 ? 4 : 2;
}

/* Whether an instruction starts at `code`, given that one starts `before` bytes earlier. */
static inline bool thumb_starts_instruction(const uint8_t *code, uint32_t before)
{
    /* A halfword that cannot start a 32-bit instruction ends one, so only the halfwords after it count. */
    uint32_t back = 0;
    while (back + 2 <= before && thumb_size(load_le16(code - back - 2)) == 4)
        back += 2;
    return back % 4 == 0;
}

/* The size of the WFI or WFE at the start of `size` bytes, or 0 if there is none. */
static inline uint32_t thumb_wait_size(const uint8_t *code, uint32_t size)
{
    const uint16_t first = size >= 2 ? load_le16(code) : 0;
    if (first == 0xbf20 || first == 0xbf30)
        return 2;
    return first == 0xf3af && size >= 4 && (load_le16(code + 2) | 1) == 0x8003 ? 4 : 0;
}

static inline bool thumb_is_isb(const uint8_t *code, uint32_t size)
{
    return size >= 4 && load_le16(code) == 0xf3bf && (load_le16(code + 2) & 0xfff0) == 0x8f60;
}

#endif

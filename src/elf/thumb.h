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

/* What assemblers and linkers put between functions: zeros, ones, a NOP, or lld's trap. */
static inline bool thumb_is_fill(const uint8_t *code)
{
    const uint16_t first = load_le16(code);
    return first == 0 || first == 0xffff || first == 0xbf00 || first == 0x46c0 || first == 0xd4d4;
}

/* Whether the last instruction of `size` bytes, at least 2, is B, BX, or a POP or LDR to PC. */
static inline bool thumb_ends_with_jump(const uint8_t *code, uint32_t size)
{
    const uint16_t last = load_le16(code + size - 2);
    if (thumb_starts_instruction(code + size - 2, size - 2))
        return (last & 0xf800) == 0xe000 || (last & 0xff80) == 0x4700 || (last & 0xff00) == 0xbd00;
    const uint16_t first = load_le16(code + size - 4);
    return ((first & 0xf800) == 0xf000 && (last & 0xd000) == 0x9000) || (first == 0xe8bd && last & 0x8000) ||
           ((first & 0xff70) == 0xf850 && last >> 12 == 15);
}

/* Also sets the 16 bits that it loads. */
static inline bool thumb_is_movw(uint16_t first, uint16_t second, uint16_t *operand)
{
    *operand = (uint16_t)((first & 0xfU) << 12 | (first >> 10 & 1U) << 11 | (second >> 12 & 7U) << 8 |
                          (second & 0xffU));
    return (first & 0xfbf0) == 0xf240;
}

/* A branch to itself. */
static inline bool thumb_is_endless_loop(const uint8_t *code)
{
    return load_le16(code) == 0xe7fe;
}

/* BXNS or BLXNS, with any register. */
static inline bool thumb_is_branch_to_nonsecure(const uint8_t *code)
{
    return code[1] == 0x47 && (code[0] & 7) == 4;
}

/* A quick test before decoding, for a branch or a call to an address that the instruction holds. */
static inline bool thumb_may_branch(uint16_t first, uint16_t second)
{
    return first >> 12 == 0xd || first >> 11 == 0x1c || (first >> 11 == 0x1e && second & 0x8000);
}

#endif

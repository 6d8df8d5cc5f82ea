#include "src/elf/thumb.h"

#include "probe/base/bytes.h"

/* A halfword that cannot start a 32-bit instruction ends an instruction, so only those after it count. */
bool thumb_starts_instruction(const uint8_t *code, uint32_t before)
{
    uint32_t back = 0;
    while (back + 2 <= before && thumb_size(load_le16(code - back - 2)) == 4)
        back += 2;
    return back % 4 == 0;
}

uint32_t thumb_wait_size(const uint8_t *code, uint32_t size)
{
    const uint16_t first = size >= 2 ? load_le16(code) : 0;
    if (first == 0xbf20 || first == 0xbf30)
        return 2;
    return first == 0xf3af && size >= 4 && (load_le16(code + 2) | 1) == 0x8003 ? 4 : 0;
}

bool thumb_is_isb(const uint8_t *code, uint32_t size)
{
    return size >= 4 && load_le16(code) == 0xf3bf && (load_le16(code + 2) & 0xfff0) == 0x8f60;
}

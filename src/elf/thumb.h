/* What Thumb code shows without a disassembler: where instructions start, and which of them wait. */
#ifndef ITMTOP_SRC_ELF_THUMB_H
#define ITMTOP_SRC_ELF_THUMB_H

#include <stdbool.h>
#include <stdint.h>

/* The size in bytes of the instruction that starts with this halfword. */
static inline uint32_t thumb_size(uint16_t first)
{
    return first >= 0xe800 ? 4 : 2;
}

/* Whether an instruction starts at `code`, given that one starts `before` bytes earlier. */
bool thumb_starts_instruction(const uint8_t *code, uint32_t before);
/* The size of the WFI or WFE at the start of `size` bytes, or 0 if there is none. */
uint32_t thumb_wait_size(const uint8_t *code, uint32_t size);
bool thumb_is_isb(const uint8_t *code, uint32_t size);

#endif

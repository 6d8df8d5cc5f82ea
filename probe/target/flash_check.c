#include "probe/target/flash_check.h"

#include "probe/base/memory.h"

#include <string.h>

enum {
    BLOCK = BUS_BYTES_LIMIT,
    STRIDE = 1000003, /* a prime above any number of blocks: it visits each once, and far-apart ones first */
    RETRIES = 20,
};

static size_t blocks_in(const struct code_range *range)
{
    return (range->size + BLOCK - 1) / BLOCK;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

void flash_check_step(struct flash_check *check, struct bus *bus, const struct firmware_facts *facts)
{
    size_t blocks = 0;
    for (size_t i = 0; i < facts->code_count; i++)
        blocks += blocks_in(&facts->code[i]);
    if (check->turn >= blocks) {
        check->verdict = check->compared ? FLASH_MATCHES : FLASH_UNREADABLE;
        return;
    }
    const struct code_range *range = facts->code;
    size_t block = (size_t)((uint64_t)check->turn * STRIDE % blocks);
    for (; block >= blocks_in(range); range++)
        block -= blocks_in(range);
    const uint32_t offset = (uint32_t)block * BLOCK, size = MIN_OF(range->size - offset, BLOCK);

    uint8_t found[BLOCK];
    const bool readable = bus_try_bytes(bus, range->address + offset, found, size);
    size_t same = 0;
    while (readable && same < size && found[same] == range->bytes[offset + same])
        same++;
    /* A sleeping chip may read as zeros, or fall asleep in mid-read, so only a difference that stays is one.
     */
    if (readable && same < size && check->retries++ < RETRIES)
        return;
    if (readable && same < size && !is_zero(found + same, size - same)) {
        check->verdict = FLASH_DIFFERS;
        check->address = range->address + offset + (uint32_t)same;
    }
    check->compared += same == size;
    check->retries = 0;
    check->turn += bus_fine(bus);
}

void flash_check_explain(const struct flash_check *check, struct error *why)
{
    error_set(why,
              "The target's code differs from the ELF file's at 0x%08x, so names and lines may be wrong. "
              "Flash this "
              "build, or give the ELF file of the one that runs.",
              (unsigned)check->address);
}

#include "probe/instructions/mtb.h"

#include "probe/base/memory.h"

#define POSITION 0x0U
#define POSITION_WRAPPED 4U
#define MASTER 0x4U
#define MASTER_ON (1U << 31)
#define MASTER_MASK 0x1fU /* the buffer has 16 bytes times 2 to this power */
#define FLOW 0x8U
#define FLOW_STOPS 1U /* at the watermark in its upper bits. Bit 1 would halt the core. */
#define BASE 0xcU
#define RECORD_SIZE 8U
#define LEAST_SIZE 32U
#define LPC8XX_RAM 0x10000000U /* whose BASE reads as 0 */

struct mtb mtb_find(struct target *target)
{
    uint32_t funnel, ram = 0;
    const uint32_t base = core_find_component(&target->bus, target->core.rom_table, DEVTYPE_MTB, &funnel);
    if (!base || !bus_try_words(&target->bus, base + BASE, &ram, 1))
        return (struct mtb){0};
    return (struct mtb){base, ram ? ram : LPC8XX_RAM, false};
}

static struct change parting(const struct mtb *mtb, uint32_t offset, uint32_t value)
{
    return (struct change){"MTB", CHANGE_PARTING, mtb->base + offset, 0, value, 0};
}

const char *mtb_start(struct mtb *mtb, struct target *target, struct address_range range)
{
    struct bus *bus = &target->bus;
    uint32_t registers[3];
    if (range.size < LEAST_SIZE || range.size > INSTRUCTION_PIECE_LIMIT || range.size & (range.size - 1) ||
        range.address % range.size)
        return "The MTB's RAM must be a power of two from 32 bytes to 32 KiB, and be aligned to its size.";
    if (!bus_try_words(bus, mtb->base, registers, COUNT_OF(registers)) || registers[MASTER / 4] & MASTER_ON)
        return "The firmware or a debugger is using the MTB.";
    if (!mtb->is_ours) {
        const struct change changes[] = {parting(mtb, POSITION, registers[POSITION / 4]),
                                         parting(mtb, FLOW, registers[FLOW / 4]),
                                         parting(mtb, MASTER, registers[MASTER / 4])};
        journal_apply(&target->journal, bus, changes, COUNT_OF(changes));
        mtb->is_ours = true;
    }
    const uint32_t offset = range.address - mtb->ram, mask = (uint32_t)__builtin_ctz(range.size) - 4;
    const uint32_t wanted[] = {offset, mask, (offset + range.size - RECORD_SIZE) | FLOW_STOPS};
    for (uint32_t i = 0; i < COUNT_OF(wanted); i++)
        bus_write_on(bus, bus->port, mtb->base + 4 * i, wanted[i]);
    /* Past its RAM, the upper bits are dropped, and it would write somewhere else. */
    if (!bus_try_words(bus, mtb->base, registers, COUNT_OF(registers)) || offset % range.size ||
        registers[POSITION / 4] != offset || (registers[MASTER / 4] & MASTER_MASK) != mask ||
        registers[FLOW / 4] != wanted[FLOW / 4])
        return "The MTB cannot reach that RAM. Put its buffer in the RAM that the MTB belongs to.";
    bus_write_on(bus, bus->port, mtb->base + MASTER, mask | MASTER_ON);
    return NULL;
}

struct mtb_records mtb_stop(const struct mtb *mtb, struct target *target, struct address_range range)
{
    struct bus *bus = &target->bus;
    const uint32_t master = bus_read(bus, mtb->base + MASTER);
    if (master & MASTER_ON)
        bus_write_on(bus, bus->port, mtb->base + MASTER, master & ~MASTER_ON);
    const uint32_t position = bus_read(bus, mtb->base + POSITION);
    const uint32_t next = (position & ~(RECORD_SIZE - 1)) + mtb->ram - range.address;
    return (struct mtb_records){range, 0,
                                next >= range.size                     ? 0
                                : position & POSITION_WRAPPED && !next ? range.size
                                                                       : next};
}

struct mtb_records mtb_left_by_firmware(const struct mtb *mtb, struct target *target)
{
    uint32_t registers[2];
    if (!mtb->base || mtb->is_ours || !bus_try_words(&target->bus, mtb->base, registers, COUNT_OF(registers)))
        return (struct mtb_records){0};
    const uint32_t position = registers[POSITION / 4], master = registers[MASTER / 4];
    const uint64_t size = UINT64_C(16) << (master & MASTER_MASK);
    if (master & MASTER_ON || size < LEAST_SIZE || size > INSTRUCTION_PIECE_LIMIT)
        return (struct mtb_records){0};
    const uint32_t next = position & ~(RECORD_SIZE - 1) & (uint32_t)(size - 1);
    const struct address_range buffer = {mtb->ram + (position & ~(uint32_t)(size - 1)), (uint32_t)size};
    return position & POSITION_WRAPPED ? (struct mtb_records){buffer, next, buffer.size}
                                       : (struct mtb_records){buffer, 0, next};
}

void mtb_release(struct mtb *mtb, struct target *target)
{
    static const uint32_t offsets[] = {MASTER, FLOW, POSITION};
    for (size_t i = 0; i < COUNT_OF(offsets) && mtb->is_ours; i++) {
        const struct change change = parting(mtb, offsets[i], 0);
        journal_undo_change(&target->journal, &target->bus, &change);
    }
    mtb->is_ours = false;
}

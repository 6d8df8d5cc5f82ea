/* CoreSight's ROM tables and identification registers. */
#include "tests/board/model/model.h"

#define DESIGNER_ARM 0x43b
#define PART_M33 0xd21
#define PART_SWO_UNIT 0x914
#define PART_FUNNEL 0x908
#define PART_TMC 0x961
#define SWO_FUNNEL_BASE UINT32_C(0x5c004000)
#define ENTRY_32_BIT BIT(1)

enum offset {
    DEVARCH = 0xfbc,
    DEVTYPE = 0xfcc, /* MEMTYPE in a ROM table */
    PIDR4 = 0xfd0,
    PIDR0 = 0xfe0,
    PIDR1 = 0xfe4,
    PIDR2 = 0xfe8,
    CIDR0 = 0xff0,
};

enum component_class {
    CLASS_NONE = 0,
    CLASS_ROM = 1,
    CLASS_CORESIGHT = 9,
    CLASS_GENERIC = 0xe,
};

struct component {
    enum component_class kind;
    uint32_t designer, part, devarch, devtype;
};

/* The core's own blocks, in the order of its table. A part of 0 is absent. */
static const struct {
    uint32_t base;
    uint16_t v6_part, v7_part;
    uint32_t v8_devarch, v8_devtype;
} core_blocks[] = {
    {SCS_BASE, 0x008, 0x00c, 0x47702a04, 0},
    {DWT_BASE, 0x00a, 0x002, 0x47701a02, 0},
    {FPB_BASE, 0x00b, 0x003, 0x47701a03, 0},
    {ITM_BASE, 0, 0x001, 0x47701a01, 0x43},
    {TPIU_BASE, 0, 0, 0, 0},
};

static struct component core_block_at(const struct chip *chip, uint32_t base)
{
    for (size_t i = 0; i < COUNT_OF(core_blocks); i++) {
        const uint32_t part = chip->architecture == ARMV6_M ? core_blocks[i].v6_part : core_blocks[i].v7_part;

        if (core_blocks[i].base != base || !part)
            continue;
        if (chip->architecture == ARMV8_M)
            return (struct component){CLASS_CORESIGHT, DESIGNER_ARM, PART_M33, core_blocks[i].v8_devarch,
                                      core_blocks[i].v8_devtype};
        return (struct component){CLASS_GENERIC, DESIGNER_ARM, part, 0, 0};
    }
    return (struct component){.kind = CLASS_NONE};
}

static struct component component_at(const struct board *board, uint32_t base)
{
    const struct chip *chip = board->chip;

    if (base == ETB_BASE && board->etf.is_etb)
        return (struct component){CLASS_CORESIGHT, DESIGNER_ARM, 0x907, 0, 0x21};
    if (base == MTB_BASE && board->mtb.is_fitted)
        return (struct component){CLASS_CORESIGHT, DESIGNER_ARM, 0x932, 0x47700a31, 0x31};
    if (base == ROM_BASE || (base == SYSTEM_ROM_BASE && chip->window_size))
        return (struct component){CLASS_ROM, chip->designer, chip->part, 0, 1};
    if (chip->has_etf && (base == chip->window_to || base == TRACE_ROM_BASE))
        return (struct component){CLASS_ROM, chip->designer, base == TRACE_ROM_BASE ? 1 : chip->part, 0, 0};
    if (chip->has_etf && (base == SWO_FUNNEL_BASE || base == CSTF_BASE))
        return (struct component){CLASS_CORESIGHT, DESIGNER_ARM, PART_FUNNEL, 0, 0x12};
    if (chip->has_etf && base == ETF_BASE)
        return (struct component){CLASS_CORESIGHT, DESIGNER_ARM, PART_TMC, 0, 0x32};
    if (base == TPIU_BASE && chip->tpiu_part)
        return (struct component){CLASS_CORESIGHT, DESIGNER_ARM, chip->tpiu_part, 0, 0x11};
    if (base == chip->swo_unit && chip->swo_unit)
        return (struct component){CLASS_CORESIGHT, DESIGNER_ARM, PART_SWO_UNIT, 0, 0x11};
    return core_block_at(chip, base);
}

static uint32_t identity(struct component component, uint32_t offset)
{
    const uint32_t cidr = UINT32_C(0xb105000d) | (uint32_t)component.kind << 12;

    switch (offset) {
    case DEVARCH:
        return component.devarch;
    case DEVTYPE:
        return component.devtype;
    case PIDR4:
        return component.designer >> 8;
    case PIDR0:
        return component.part & 0xff;
    case PIDR1:
        return component.part >> 8 | (component.designer & 0xf) << 4;
    case PIDR2:
        return BIT(3) | (component.designer >> 4 & 7);
    default:
        return offset >= CIDR0 ? cidr >> 2 * (offset - CIDR0) & 0xff : 0;
    }
}

uint32_t rom_table_identity(uint32_t devarch, uint32_t offset)
{
    return identity((struct component){CLASS_CORESIGHT, DESIGNER_ARM, 0x9e3, devarch, 0}, offset);
}

static uint32_t entry(const struct board *board, uint32_t table, uint32_t index)
{
    const struct chip *chip = board->chip;
    /* The H7's, with the timestamp generator and the cross trigger shown as absent. */
    static const uint32_t system_entries[] = {0x1002, 0x2002, 0x3003, 0x4003, 0x5002, 0x10003};
    static const uint32_t trace_entries[] = {0x1002, 0x2002, 0x3003, 0x4003, 0x5003};

    if (table == TRACE_ROM_BASE)
        return index < COUNT_OF(trace_entries) ? trace_entries[index] : 0;
    if (table != ROM_BASE)
        return chip->has_etf && index < COUNT_OF(system_entries) ? system_entries[index] : 0;
    if (index >= COUNT_OF(core_blocks) + (board->etf.is_etb || board->mtb.is_fitted))
        return 0;

    const uint32_t base = index < COUNT_OF(core_blocks) ? core_blocks[index].base
                          : board->etf.is_etb           ? ETB_BASE
                                                        : MTB_BASE;

    return (base - table) | ENTRY_32_BIT | (component_at(board, base).kind != CLASS_NONE);
}

bool rom_table_read(const struct board *board, uint32_t address, uint32_t *value)
{
    const uint32_t offset = address % BLOCK_SIZE;
    const struct component component = component_at(board, address - offset);

    if (component.kind != CLASS_NONE && (offset == DEVARCH || offset >= DEVTYPE))
        *value = identity(component, offset);
    else if (component.kind == CLASS_ROM)
        *value = entry(board, address - offset, offset / 4);
    else
        return false;
    return true;
}

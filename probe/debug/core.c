#include "probe/debug/core.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"

enum {
    ID_BLOCK = 0xfcc, /* DEVTYPE, then PIDR4 to 7, PIDR0 to 3 and CIDR0 to 3 */
    ID_WORDS = 13,
    ENTRY_PRESENT = 1,
    ENTRY_HAS_POWER_DOMAIN = 4, /* which may be off */
    ROM_TABLES = 8,
};

static const struct {
    const char *name;
    uint16_t part;
    bool may_have_cache;
    enum architecture architecture;
} cores[] = {
    {"Cortex-M0", 0xc20, false, ARMV6M},
    {"Cortex-M0+", 0xc60, false, ARMV6M},
    {"Cortex-M1", 0xc21, false, ARMV6M},
    {"Cortex-M3", 0xc23, false, ARMV7M},
    {"Cortex-M4", 0xc24, false, ARMV7M},
    {"Cortex-M7", 0xc27, true, ARMV7M},
    {"Cortex-M23", 0xd20, false, ARMV8M_BASELINE},
    {"Cortex-M33", 0xd21, false, ARMV8M_MAINLINE},
    {"Cortex-M35P", 0xd31, false, ARMV8M_MAINLINE},
    {"Cortex-M52", 0xd24, true, ARMV8M_MAINLINE},
    {"Cortex-M55", 0xd22, true, ARMV8M_MAINLINE},
    {"Cortex-M85", 0xd23, true, ARMV8M_MAINLINE},
    {"STAR-MC1", 0x132, true, ARMV8M_MAINLINE},
};

struct component {
    unsigned kind;
    uint8_t type;
    uint16_t designer, part;
};

static struct component read_component(struct bus *bus, uint32_t base)
{
    uint32_t id[ID_WORDS];
    if (!bus_try_words(bus, base + ID_BLOCK, id, ID_WORDS) || (id[9] & 0xff) != 0x0d ||
        (id[12] & 0xff) != 0xb1)
        return (struct component){0};
    const uint32_t designer = (id[1] & 0xf) << 8 | (id[7] & 7) << 4 | (id[6] >> 4 & 0xf);
    /* Some clones of the STM32F103 have their code with no JEDEC bit, and so with no bank. */
    const uint32_t legacy = (designer & 0x7f) == (DESIGNER_CKS & 0x7f) ? DESIGNER_CKS : 0;
    return (struct component){id[10] >> 4 & 0xf, (uint8_t)id[0], (uint16_t)(id[7] & 8 ? designer : legacy),
                              (uint16_t)((id[6] & 0xf) << 8 | (id[5] & 0xff))};
}

/* From a MEM-AP's BASE register. In the legacy format both low bits are 0. */
static uint32_t rom_table_in(uint32_t base)
{
    return base == UINT32_MAX || (base & 3) == 2 ? 0 : base & ~0xfffU;
}

bool core_identify(struct bus *bus, uint32_t cpuid, struct core *core)
{
    for (size_t i = 0; i < COUNT_OF(cores); i++) {
        if (cores[i].part != (cpuid >> 4 & 0xfff))
            continue;
        const uint32_t base = bus->adapter->port ? bus_try_ap(bus, bus->port.ap, AP_BASE) : CORE_ROM_TABLE;
        const uint32_t target_id = bus->adapter->path.target_id;
        *core = (struct core){
            .name = cores[i].name, .part = cores[i].part, .architecture = cores[i].architecture};
        if ((cpuid & CPUID_EARLY_M3_MASK) == CPUID_EARLY_M3)
            core->architecture = ARMV7M_EARLY;
        core->rom_table = rom_table_in(base);
        const struct component table =
            core->rom_table ? read_component(bus, core->rom_table) : (struct component){0};
        core->designer = table.designer;
        core->rom_part = table.part;
        /* If the ROM table is Arm's own or unreadable, TARGETID may still name the chip's maker. */
        const uint16_t signer = (uint16_t)((target_id & 0xf00) | (target_id >> 1 & 0x7f));
        if (target_id & 1 &&
            (!core->designer || core->designer == DESIGNER_ARM || core->designer == signer)) {
            core->designer = signer;
            core->signed_part = (uint16_t)(target_id >> 12);
        }
        bus->port.cacheable = cores[i].may_have_cache;
        return true;
    }
    return false;
}

static bool is_rom_table(struct bus *bus, uint32_t base, struct component component)
{
    uint32_t architecture;
    return component.kind == CLASS_ROM_TABLE ||
           (component.kind == CLASS_CORESIGHT &&
            bus_try_words(bus, base + COMPONENT_DEVARCH, &architecture, 1) &&
            (architecture & 0xffff) == ARCHITECTURE_ROM_TABLE);
}

uint32_t core_find_component(struct bus *bus, uint32_t rom_table, uint8_t type, uint32_t *funnel)
{
    uint32_t tables[ROM_TABLES] = {rom_table};
    size_t count = rom_table != 0;
    for (size_t next = 0; next < count; next++) {
        uint32_t entries[ROM_ENTRIES];
        bus_try_words(bus, tables[next], entries, ROM_ENTRIES);
        *funnel = 0;
        for (size_t i = 0; i < ROM_ENTRIES && entries[i]; i++) {
            if ((entries[i] & (ENTRY_PRESENT | ENTRY_HAS_POWER_DOMAIN)) != ENTRY_PRESENT)
                continue;
            const uint32_t base = tables[next] + (entries[i] & ~0xfffU);
            const struct component component = read_component(bus, base);
            if (component.kind == CLASS_CORESIGHT && component.type == type)
                return base;
            if (component.kind == CLASS_CORESIGHT && component.type == DEVTYPE_FUNNEL)
                *funnel = base;
            if (count < ROM_TABLES && is_rom_table(bus, base, component))
                tables[count++] = base;
        }
    }
    return 0;
}

uint32_t core_find_tpiu(struct bus *bus, const struct core *core)
{
    uint32_t funnel;
    /* A system TPIU may be listed too, but it is the core's own that drives the SWO pin. */
    if (read_component(bus, TPIU_USUAL_BASE).type == DEVTYPE_TRACE_PORT)
        return TPIU_USUAL_BASE;
    const uint32_t base = core_find_component(bus, core->rom_table, DEVTYPE_TRACE_PORT, &funnel);
    return base ? base : TPIU_USUAL_BASE;
}

uint16_t core_part_at(struct bus *bus, uint32_t base)
{
    return read_component(bus, base).part;
}

bool core_lists(struct bus *bus, uint32_t base)
{
    uint32_t entries[8] = {0};
    bus_try_words(bus, CORE_ROM_TABLE, entries, COUNT_OF(entries));
    for (size_t i = 0; i < COUNT_OF(entries) && entries[i]; i++)
        if (entries[i] & ENTRY_PRESENT && CORE_ROM_TABLE + (entries[i] & ~0xfffU) == base)
            return true;
    return false;
}

enum security core_security(struct bus *bus, const struct core *core)
{
    /* The core may change state between two reads, which hides the other from one look in four at worst. */
    enum {
        LOOKS = 4
    };
    uint32_t rights, status, attribution;
    if ((core->architecture != ARMV8M_BASELINE && core->architecture != ARMV8M_MAINLINE) ||
        !bus_try_words(bus, DAUTHSTATUS, &rights, 1) || !(rights & DAUTHSTATUS_HAS_SECURE))
        return SECURITY_NONE;
    if (!(rights & DAUTHSTATUS_SECURE_ALLOWED))
        return SECURITY_HIDDEN;
    for (int look = 0; look < LOOKS; look++) {
        /* Where DSCSR exists, its CDSKEY reads as 1. */
        if (!bus_try_words(bus, DSCSR, &status, 1) || !status ||
            !bus_try_words(bus, SAU_CTRL, &attribution, 1))
            return SECURITY_NONE;
        /* Non-secure code needs SAU_CTRL to be set, but that reads as 0 in the Non-secure bank. */
        if (!(status & DSCSR_CDS) || attribution ||
            (status & (DSCSR_SBRSELEN | DSCSR_SBRSEL)) == DSCSR_SBRSELEN)
            return SECURITY_TWO_STATES;
    }
    return SECURITY_ONE_STATE;
}

#include "probe/instructions/etm_unit.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#define ETM_BASE 0xe0041000U
#define ETM_IDR (ETM_BASE + 0x1e4)

#define ETMCR ETM_BASE
#define ETMCR_POWER_DOWN 1U
#define ETMCR_PROGRAMMING 0x400U
#define ETMCR_STALL 0x80U
#define ETMCR_ON 0x810U           /* the enable, and a port size that an STM32F407 is reported to need */
#define ETMCR_OPTIONS 0x10000990U /* those, branch broadcast and timestamps */
#define ETMTRIGGER (ETM_BASE + 0x008)
#define ETMSR (ETM_BASE + 0x010)
#define ETMTEEVR (ETM_BASE + 0x020)
#define ETMTECR1 (ETM_BASE + 0x024)
#define ETMFFLR (ETM_BASE + 0x02c)
#define ETMTESSEICR (ETM_BASE + 0x1f0)
#define ETMTRACEIDR (ETM_BASE + 0x200)
#define EVENT_ALWAYS 0x6fU
#define EVENT_NEVER 0x406fU

#define TRCPRGCTLR (ETM_BASE + 0x004)
#define TRCSTATR (ETM_BASE + 0x00c)
#define TRCCONFIGR (ETM_BASE + 0x010)
#define TRCEVENTCTL0R (ETM_BASE + 0x020)
#define TRCEVENTCTL1R (ETM_BASE + 0x024)
#define TRCSTALLCTLR (ETM_BASE + 0x02c)
#define TRCTSCTLR (ETM_BASE + 0x030)
#define TRCCCCTLR (ETM_BASE + 0x038)
#define TRCTRACEIDR (ETM_BASE + 0x040)
#define TRCVICTLR (ETM_BASE + 0x080)
#define TRCVICTLR_STARTED 0x200U
#define TRCVIPCSSCTLR (ETM_BASE + 0x08c)
#define TRCIDR0 (ETM_BASE + 0x1e0) /* and the next four */

#define DWT_MATCHED (1U << 24)

struct etm_unit etm_unit_find(struct target *target)
{
    uint32_t ids[5] = {0};
    const uint16_t part = target->core.part;
    /* The loop instructions of Armv8.1-M have trace that cannot be followed. */
    const bool is_known =
        part == PART_CORTEX_M3 || part == PART_CORTEX_M4 || part == PART_CORTEX_M7 || part == PART_CORTEX_M33;
    if (!is_known || !bus_try_words(&target->bus, ETM_IDR, ids + 1, 1))
        return (struct etm_unit){0};
    if ((ids[1] >> 8 & 0xf) == 2)
        return (struct etm_unit){3, TRACING_COMPARATORS, .can_stall = true};
    if ((ids[1] >> 8 & 0xf) != 4 || !bus_try_words(&target->bus, TRCIDR0, ids, COUNT_OF(ids)))
        return (struct etm_unit){0};
    return (struct etm_unit){4,
                             MIN_OF(ids[4] >> 12 & 0xf, TRACING_COMPARATORS),
                             .counts_cycles = ids[0] >> 7 & 1,
                             .has_commits = !(ids[0] >> 29 & 1),
                             .can_stall = ids[3] >> 27 & 1,
                             .least_count = ids[3] & 0xfff};
}

bool etm_unit_is_in_use(const struct etm_unit *unit, struct target *target)
{
    struct bus *bus = &target->bus;
    return bus_read(bus, ETM_BASE + COMPONENT_CLAIMCLR) ||
           (unit->version == 3 ? !(bus_read(bus, ETMCR) & (ETMCR_POWER_DOWN | ETMCR_PROGRAMMING))
                               : bus_read(bus, TRCPRGCTLR) & 1);
}

static void apply(struct target *target, const struct change *changes, size_t count)
{
    journal_apply(&target->journal, &target->bus, changes, count);
}

/* The DWT's FUNCTION for a signal to the ETM at an instruction. */
static uint32_t signal_function(const struct target *target)
{
    return is_armv7m(target->core.architecture) ? 0x8 : 0x402;
}

static void list_comparator(struct change_list *list, const struct target *target, unsigned number,
                            uint32_t address)
{
    const enum architecture architecture = target->core.architecture;
    change_add(list, (struct change){"DWT_COMP", CHANGE_FIELD, DWT_COMP(number), UINT32_MAX, address, 0});
    if (is_armv7m(architecture))
        change_add(list, (struct change){"DWT_MASK", CHANGE_FIELD, DWT_MASK(number), 0x1f, 0, 0});
    change_add(list, (struct change){"DWT_FUNCTION", CHANGE_FIELD, DWT_FUNCTION(number),
                                     comparator_function_mask(architecture), signal_function(target), 0});
}

/* From the last comparator down, since debuggers take theirs from the first. */
static bool choose_comparators(struct etm_unit *unit, struct target *target, const struct etm_plan *plan,
                               struct change_list *list)
{
    unsigned number = MIN_OF(unit->inputs, bus_read(&target->bus, DWT_CTRL) >> 28), starts = 0, stops = 0;
    for (size_t i = 0; i <= COUNT_OF(plan->stops); i++) {
        const uint32_t address = i ? plan->stops[i - 1] : plan->start;
        while (address && number && bus_read(&target->bus, DWT_FUNCTION(number - 1)) & 0xf)
            number--;
        if (address && !number)
            return false;
        if (!address)
            continue;
        list_comparator(list, target, --number, address & ~1U);
        *(i ? &stops : &starts) |= 1U << number;
    }
    unit->starts = (uint8_t)starts;
    unit->stops = (uint8_t)stops;
    return true;
}

#define SET(name, mask, value)                                                                               \
    {                                                                                                        \
#name, CHANGE_FIELD, name, mask, value, ETM_CHANGE                                                   \
    }

static void program_version_3(const struct etm_unit *unit, struct target *target, const struct etm_plan *plan)
{
    const struct change changes[] = {
        {"ETMLAR", CHANGE_UNLOCK, ETM_BASE, 0, 0, ETM_CHANGE},
        SET(ETMCR, ETMCR_POWER_DOWN, 0),
        {"ETMCR", CHANGE_FIELD, ETMCR, ETMCR_PROGRAMMING, ETMCR_PROGRAMMING, ETM_CHANGE | CHANGE_PASSING},
        {"ETMSR", CHANGE_AWAIT, ETMSR, 2, 2, 0},
        {"ETMTRACEIDR", CHANGE_FIELD, ETMTRACEIDR, 0x7f, ETM_BUS_ID, ETM_CHANGE | CHANGE_CLAIM},
        SET(ETMTRIGGER, 0x1ffff, EVENT_NEVER),
        SET(ETMTEEVR, 0x1ffff, EVENT_ALWAYS),
        {"ETMTECR1", CHANGE_BITS, ETMTECR1, 3U << 24, (unit->starts ? 3U : 1U) << 24,
         ETM_CHANGE | CHANGE_OPTIONAL},
        SET(ETMTESSEICR, 0xf000f, unit->starts | (uint32_t)unit->stops << 16),
        SET(ETMFFLR, 0xff, plan->stalls ? 24 : 0),
        /* Some ETMs have no bit for the port's size. */
        {"ETMCR", CHANGE_BITS, ETMCR, ETMCR_OPTIONS, ETMCR_ON | (plan->stalls ? ETMCR_STALL : 0),
         ETM_CHANGE | CHANGE_OPTIONAL},
    };
    apply(target, changes, COUNT_OF(changes));
}

static void program_version_4(const struct etm_unit *unit, struct target *target, const struct etm_plan *plan)
{
    const struct change changes[] = {
        {"TRCLAR", CHANGE_UNLOCK, ETM_BASE, 0, 0, ETM_CHANGE},
        {"TRCSTATR", CHANGE_AWAIT, TRCSTATR, 3, 3, 0},
        {"TRCTRACEIDR", CHANGE_FIELD, TRCTRACEIDR, 0x7f, ETM_BUS_ID, ETM_CHANGE | CHANGE_CLAIM},
        SET(TRCCONFIGR, 0x1ffe, plan->counts_cycles ? 1U << 4 : 0),
        SET(TRCEVENTCTL0R, UINT32_MAX, 0),
        SET(TRCEVENTCTL1R, UINT32_MAX, 0),
        SET(TRCTSCTLR, UINT32_MAX, 0),
        SET(TRCVIPCSSCTLR, 0xf000f, unit->starts | (uint32_t)unit->stops << 16),
        SET(TRCVICTLR, 0xff, 1),
    };
    apply(target, changes, COUNT_OF(changes));
    if (unit->can_stall)
        apply(target, &(struct change)SET(TRCSTALLCTLR, 0x50c, plan->stalls ? 0x10c : 0), 1);
    if (plan->counts_cycles)
        apply(target, &(struct change)SET(TRCCCCTLR, 0xfff, unit->least_count), 1);
}

bool etm_unit_program(struct etm_unit *unit, struct target *target, const struct etm_plan *plan)
{
    struct change_list comparators = {0};
    if (!choose_comparators(unit, target, plan, &comparators))
        return false;
    apply(target, comparators.items, comparators.count);
    (unit->version == 3 ? program_version_3 : program_version_4)(unit, target, plan);
    return true;
}

void etm_unit_run(const struct etm_unit *unit, struct target *target, bool on)
{
    const struct change old[] = {SET(ETMCR, ETMCR_PROGRAMMING, on ? 0 : ETMCR_PROGRAMMING),
                                 {"ETMSR", CHANGE_AWAIT, ETMSR, 2, 2, 0}};
    const struct change start[] = {SET(TRCVICTLR, TRCVICTLR_STARTED, unit->starts ? 0 : TRCVICTLR_STARTED),
                                   SET(TRCPRGCTLR, 1, 1)};
    const struct change stop[] = {SET(TRCPRGCTLR, 1, 0), {"TRCSTATR", CHANGE_AWAIT, TRCSTATR, 3, 3, 0}};
    if (unit->version == 3)
        apply(target, old, on ? 1 : 2);
    else
        apply(target, on ? start : stop, 2);
}

bool etm_unit_is_ours(const struct etm_unit *unit, struct target *target, bool *has_stopped)
{
    struct bus *bus = &target->bus;
    bool is_ours = (bus_read(bus, unit->version == 3 ? ETMTRACEIDR : TRCTRACEIDR) & 0x7f) == ETM_BUS_ID;
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++) {
        if (!((unit->starts | unit->stops) >> number & 1))
            continue;
        const uint32_t function = bus_read(bus, DWT_FUNCTION(number));
        is_ours &=
            (function & comparator_function_mask(target->core.architecture)) == signal_function(target);
        *has_stopped |= unit->stops >> number & 1 && function & DWT_MATCHED;
    }
    return is_ours;
}

void etm_unit_release(struct etm_unit *unit, struct target *target)
{
    struct change_list list = {0};
    journal_undo_claim(&target->journal, &target->bus);
    for (unsigned number = 0; number < TRACING_COMPARATORS; number++) {
        const uint32_t function = (unit->starts | unit->stops) >> number & 1
                                      ? bus_read(&target->bus, DWT_FUNCTION(number)) &
                                            comparator_function_mask(target->core.architecture)
                                      : UINT32_MAX;
        if (function == signal_function(target) || !function)
            list_comparator(&list, target, number, 0);
    }
    while (list.count--)
        journal_undo_change(&target->journal, &target->bus, &list.items[list.count]);
    unit->starts = unit->stops = 0;
}

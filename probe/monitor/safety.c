#include "probe/monitor/safety.h"

#include "probe/debug/monitor_ram.h"
#include "probe/debug/registers.h"

#define CCR 0xe000ed14U
#define CCR_DC (1U << 16)
#define DTCM 0x20000000U
#define LEAST_DTCM_SIZE 0x10000U

bool safety_dozes(const struct target *target)
{
    return target->chip->sleep_debug.name && !target->clock_runs_in_sleep &&
           target->info->waits != WAITS_NONE && target->bus.sleeping_polls;
}

static bool uses_trustzone(struct target *target)
{
    return (target->core.architecture == ARMV8M_BASELINE || target->core.architecture == ARMV8M_MAINLINE) &&
           (target->bus.port.nonsecure || core_security(&target->bus, &target->core) == SECURITY_TWO_STATES);
}

/* A server's accesses have the attributes that its own configuration gives them. */
static bool may_miss_the_cache(struct target *target)
{
    const struct adapter *adapter = target->bus.adapter;
    const struct monitor_info *info = &target->info->monitor;
    uint32_t control;
    return target->bus.port.cacheable && (adapter->ignores_memory_type || adapter->has_servers_memory_type) &&
           (info->state < DTCM || info->state + info->size > DTCM + LEAST_DTCM_SIZE) &&
           bus_try_words(&target->bus, CCR, &control, 1) && control & CCR_DC;
}

const char *safety_obstacle(struct target *target)
{
    const bool is_asked_for = target->options.monitor == MONITOR_ON;
    if (target->core.part == PART_CORTEX_M0)
        return "a Cortex-M0 has no VTOR.";
    if (target->core.number && target->chip->has_two_cores)
        return "it serves only the first core.";
    if (uses_trustzone(target))
        return "the firmware uses TrustZone, whose two vector tables it cannot follow.";
    if (target->info->monitor.checks_vectors && !is_asked_for)
        return "the Pico SDK reads its vectors back, and would panic if the firmware set a running "
               "interrupt's "
               "handler again or removed it. If it never does, give --monitor on.";
    if (may_miss_the_cache(target) && !is_asked_for)
        return "this probe or server may not see the core's data cache. Link .bss.itmtop_monitor into DTCM; "
               "or if "
               "it does see the cache, give --monitor on.";
    return NULL;
}

bool safety_has_interrupts(struct bus *bus)
{
    uint32_t enabled[VECTOR_TABLE_LIMIT / 32] = {0};
    const uint32_t count = bus_read(bus, SYST_CVR), words = (monitor_count_vectors(bus) + 15) / 32;
    bus_try_words(bus, NVIC_ISER, enabled, words);
    for (uint32_t word = 0; word < words; word++)
        if (enabled[word])
            return true;
    return bus_read(bus, SYST_CVR) != count;
}

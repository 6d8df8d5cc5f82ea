#include "probe/inspect/fault.h"

#include "probe/base/memory.h"
#include "probe/debug/registers.h"

const char *fault_look(struct bus *bus, uint32_t status)
{
    static const char *const faults[] = {
        [3] = "in HardFault", "in MemManage", "in BusFault", "in UsageFault", "in SecureFault"};
    if (status & DHCSR_S_LOCKUP)
        return "locked up";
    const uint32_t exception = bus_read(bus, ICSR) & ICSR_VECTACTIVE;
    return exception < COUNT_OF(faults) ? faults[exception] : NULL;
}

void fault_explain(const struct target *target, const char *fault, struct error *why)
{
    error_set(
        why,
        "The core is %s: the firmware has crashed. Find the cause with a debugger, and reset the board.%s",
        fault,
        target->options.sleep_debug && target->clock_runs_in_sleep && target->info->waits != WAITS_WITH_ISB
            ? " --sleep-debug can do this to a WFI or a WFE that no ISB follows."
            : "");
}

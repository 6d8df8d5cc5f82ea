#include "probe/setup/setup_monitor.h"

#include "probe/base/host.h"
#include "probe/debug/registers.h"

#define SOON_NS (5 * NS_PER_SECOND)
#define REARM_LIMIT 3

/* Stimulus ports are the firmware's to turn on and off, and comparators have a check of their own. */
static bool is_monitored(uint32_t address)
{
    return address != ITM_TER && address != ITM_TPR && (address < DWT_COMP(0) || address >= DWT_COMP(16));
}

enum setup_monitor_advice setup_monitor_check(struct setup_monitor *monitor, struct target *target,
                                              struct feed *feed)
{
    const struct journal *journal = &target->journal;
    if (!journal->count)
        return SETUP_INTACT;
    const uint32_t other = journal->entries[monitor->turn++ % journal->count].change.address;
    const struct change *broken = journal_find_broken(journal, &target->bus, DWT_CTRL);
    /* With another prescaler, each time in the trace is wrong. */
    if (!broken)
        broken = journal_find_broken(journal, &target->bus, ITM_TCR);
    if (!broken && other != DWT_CTRL && other != ITM_TCR && is_monitored(other))
        broken = journal_find_broken(journal, &target->bus, other);
    /* But with a port of itmtop.h off, calls and spans would go uncounted with no sign. */
    if (!broken && target->hooked_ports && target->hooked_ports & ~bus_read(&target->bus, ITM_TER))
        broken = journal_find_broken(journal, &target->bus, ITM_TER);
    /* A reset or a debugger's work explains it better, and is dealt with at the next poll. */
    if (broken)
        bus_read_status(&target->bus);
    if (!broken || target->bus.status_seen & (DHCSR_S_RESET_ST | DHCSR_S_HALT))
        return SETUP_INTACT;

    const uint64_t now = host_now_ns();
    monitor->recent = monitor->recent && now - monitor->last_time < SOON_NS ? monitor->recent + 1 : 1;
    monitor->last_time = now;
    const bool yielding = monitor->recent > REARM_LIMIT;
    feed_notice(feed, "overwritten", true,
                "The firmware or a debugger %s %s, %s. Take the trace set-up out of the firmware, or make it "
                "set bits with |=; or give --no-setup, to listen to its own.",
                yielding ? "keeps overwriting" : "overwrote", broken->name,
                yielding ? "so itmtop has stopped putting it back" : "and itmtop has put it back");
    return yielding ? SETUP_YIELD : SETUP_REARM;
}

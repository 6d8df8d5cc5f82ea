#include "probe/setup/reset_marker.h"

#include "probe/base/host.h"
#include "probe/debug/registers.h"

#define MARKER_BIT 0x80U /* of SHPR3, and the one bit of a priority that every core has */
#define QUICK_NS (2 * NS_PER_SECOND)
#define MOST_QUICK_LOSSES 3

/* The other bytes are PendSV's and SysTick's, which the firmware may write at any moment. */
static const struct change flip = {
    "SHPR3", CHANGE_FIELD, SHPR3, MARKER_BIT, 0, CHANGE_BYTE | CHANGE_OPTIONAL | CHANGE_UNWATCHED};

/* With TrustZone the bit may read as 0 whenever the core is Non-secure. */
static bool is_free(struct target *target)
{
    const enum security security = core_security(&target->bus, &target->core);
    return core_has_itm(&target->core) && (security == SECURITY_NONE || security == SECURITY_ONE_STATE) &&
           !(bus_read(&target->bus, DEMCR) & DEMCR_MON_EN);
}

void reset_marker_set(struct reset_marker *marker, struct target *target)
{
    struct bus *bus = &target->bus;
    if (!bus_fine(bus) || !bus->adapter->is_shared || bus->adapter->tells_of_resets ||
        target->options.no_setup || marker->quick_losses >= MOST_QUICK_LOSSES ||
        journal_has_made(&target->journal, &flip) || !is_free(target))
        return;
    struct change change = flip;
    change.value = ~bus_read(bus, SHPR3) & MARKER_BIT;
    journal_apply(&target->journal, bus, &change, 1);
    marker->set_at = host_now_ns();
}

bool reset_marker_is_lost(struct reset_marker *marker, struct target *target)
{
    struct bus *bus = &target->bus;
    if (!journal_has_made(&target->journal, &flip) ||
        journal_holds(&target->journal, bus, SHPR3, MARKER_BIT) || !bus_fine(bus))
        return false;
    journal_forget(&target->journal, SHPR3);
    marker->quick_losses = host_now_ns() - marker->set_at < QUICK_NS ? marker->quick_losses + 1 : 0;
    return true;
}

/* Finding a core among the access ports, or else the reason why there is none. All of it only reads. */
#ifndef ITMTOP_PROBE_DEBUG_CORE_SEARCH_H
#define ITMTOP_PROBE_DEBUG_CORE_SEARCH_H

#include "probe/debug/core.h"

#define CORE_ANY_AP (-1)

/*
 * Each sets the bus's port to the core's, or fails the bus. The error's kind is ERROR_BUSY if the core may
 * only be asleep. With `waits` that is the outcome too if one that would be passed over may be.
 */

/* The one that the adapter's path leads to, or the one on port `ap`, or else the first that answers. */
bool core_find(struct bus *bus, int ap, bool waits, struct core *core);
/* Goes on from that first one to the one that the path wishes for. They count in the order of their ports. */
bool core_find_later(struct bus *bus, bool waits, struct core *core);
/* The same where its port is known, so that it does not matter whether the others answer. */
bool core_find_on(struct bus *bus, int ap, struct core *core);

#endif

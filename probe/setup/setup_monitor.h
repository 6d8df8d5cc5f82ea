/* Notices when the firmware or a debugger overwrites the set-up, and decides whether to put it back. */
#ifndef ITMTOP_PROBE_SETUP_SETUP_MONITOR_H
#define ITMTOP_PROBE_SETUP_SETUP_MONITOR_H

#include "probe/record/feed.h"
#include "probe/setup/target.h"

/* All zeros is a new one. */
struct guard {
    size_t turn;
    unsigned recent; /* overwrites, each soon after the one before */
    uint64_t last_time;
};

enum guard_advice {
    GUARD_INTACT,
    GUARD_REARM,
    GUARD_YIELD, /* it would be a fight */
};

/* Checks DWT_CTRL, ITM_TCR and one other register, each in its turn, and tells the user of what it finds. */
enum guard_advice guard_check(struct guard *guard, struct target *target, struct feed *feed);

#endif

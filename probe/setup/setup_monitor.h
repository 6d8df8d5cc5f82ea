/* Notices when the firmware or a debugger overwrites the set-up, and decides whether to put it back. */
#ifndef ITMTOP_PROBE_SETUP_SETUP_MONITOR_H
#define ITMTOP_PROBE_SETUP_SETUP_MONITOR_H

#include "probe/record/feed.h"
#include "probe/setup/target.h"

/* All zeros is a new one. */
struct setup_monitor {
    size_t turn;
    unsigned recent; /* overwrites, each soon after the one before */
    uint64_t last_time;
};

enum setup_monitor_advice {
    SETUP_INTACT,
    SETUP_REARM,
    SETUP_YIELD, /* it would be a fight */
};

/* Checks DWT_CTRL, ITM_TCR and one other register, each in its turn, and tells the user of what it finds. */
enum setup_monitor_advice setup_monitor_check(struct setup_monitor *monitor, struct target *target,
                                              struct feed *feed);

#endif

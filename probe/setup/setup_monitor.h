/* Notices when the firmware or a debugger overwrites the set-up, and decides whether to put it back. */
#ifndef ITMTOP_PROBE_SETUP_SETUP_MONITOR_H
#define ITMTOP_PROBE_SETUP_SETUP_MONITOR_H

#include "probe/record/feed.h"
#include "probe/setup/target.h"

/* It starts as zeros. */
struct setup_monitor {
    size_t turn;
    unsigned recent; /* overwrites, each soon after the one before */
    uint64_t last_time;
};

enum setup_monitor_advice {
    SETUP_INTACT,
    SETUP_REARM,
    SETUP_YIELD, /* the overwrites keep coming, so putting it back would not last */
};

/* Checks DWT_CTRL, ITM_TCR and, in turn, one other register of the journal. An overwrite gets a notice. */
enum setup_monitor_advice setup_monitor_check(struct setup_monitor *monitor, struct target *target,
                                              struct feed *feed);

#endif

/* Notices from the cycle counter that the core clock is no longer what it was measured to be. */
#ifndef ITMTOP_PROBE_TARGET_CLOCK_WATCH_H
#define ITMTOP_PROBE_TARGET_CLOCK_WATCH_H

#include "probe/target/clock_meter.h"

/* All zeros is a new one. */
struct clock_watch {
    struct counter_reading last; /* none while its times are 0 */
    unsigned doubts;             /* readings in a row that did not fit */
    unsigned false_alarms;       /* each doubles the readings that it takes */
};

enum clock_opinion {
    CLOCK_AS_BEFORE,
    CLOCK_IN_DOUBT,
    CLOCK_CHANGED,
};

enum clock_opinion clock_watch_review(struct clock_watch *watch, struct counter_reading reading,
                                      struct clock_measurement clock);
/* The counter may have stood still or been cleared since the last reading. */
void clock_watch_forget(struct clock_watch *watch);

#endif

/* Notices from the cycle counter that the core clock is no longer what it was measured to be. */
#ifndef ITMTOP_PROBE_SWO_CLOCK_WATCH_H
#define ITMTOP_PROBE_SWO_CLOCK_WATCH_H

#include "probe/setup/clock_meter.h"

#define CLOCK_WINDOWS 3

/* It starts as zeros. */
struct clock_watch {
    struct counter_reading last; /* none while its times are 0 */
    unsigned doubts;             /* readings in a row that did not fit */
    unsigned false_alarms;       /* each doubles the evidence that a change needs */
    struct clock_window {        /* each four times as long as the last, to show a smaller change */
        uint64_t began, cycles;
        uint64_t earlier_ns; /* the length of the one before it, at whose end a change may have hidden */
        uint64_t polls, sleeping_polls; /* the bus's, at its beginning */
    } windows[CLOCK_WINDOWS];
    uint64_t unnoticed_ns; /* after CLOCK_CHANGED_SLOWLY: how long ago the change may have been */
};

enum clock_opinion {
    CLOCK_AS_BEFORE,
    CLOCK_IN_DOUBT,
    CLOCK_CHANGED,
    CLOCK_CHANGED_SLOWLY, /* found over a second or more, so by better evidence than a new measurement has */
    CLOCK_IS_WRITTEN,     /* the firmware writes CYCCNT, which then says nothing of the clock */
};

enum clock_scrutiny {
    SCRUTINY_NONE, /* only writes to CYCCNT are looked for */
    SCRUTINY_SLOW,
    SCRUTINY_FULL, /* also from one reading to the next */
};

enum clock_opinion clock_watch_review(struct clock_watch *watch, struct counter_reading reading,
                                      const struct bus *bus, const struct clock_measurement *clock,
                                      enum clock_scrutiny scrutiny);
/* The counter may have stood still or been cleared since the last reading. */
void clock_watch_forget(struct clock_watch *watch);

#endif

/* What OpenOCD says unasked: trace, halts and resets. */
#ifndef ITMTOP_PROBE_DRIVERS_OPENOCD_NOTICES_H
#define ITMTOP_PROBE_DRIVERS_OPENOCD_NOTICES_H

#include "probe/debug/backlog.h"

#define NOTICE_LAPSE "itmtop_lapse"

struct notices {
    bool lapsed;         /* our capture has ended by itself */
    unsigned events;     /* enum adapter_event */
    size_t probe_buffer; /* bytes of trace that the probe holds before it drops some */
    size_t piled_up;     /* bytes that OpenOCD has fetched since it last emptied that buffer */
    struct backlog trace;
};

/* The `hear` of struct tcl_setup, with a struct notices as its context. */
void notices_hear(void *context, const char *message);

#endif

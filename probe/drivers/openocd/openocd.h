/* A running OpenOCD as an adapter, so that a debugger can stay attached to the same probe. */
#ifndef ITMTOP_PROBE_DRIVERS_OPENOCD_OPENOCD_H
#define ITMTOP_PROBE_DRIVERS_OPENOCD_OPENOCD_H

#include "probe/debug/adapter.h"
#include "probe/debug/backlog.h"

#define OPENOCD_ADDRESS_SIZE 300

/* ITMTOP_OPENOCD from the environment, or else the usual Tcl port on loopback. */
const char *openocd_default_address(void);
bool openocd_has_given_address(void);

/* `address` is the HOST:PORT of its Tcl port. It does not touch the target. */
struct adapter *openocd_open(const char *address, struct error *error);

/* What OpenOCD says unasked, which is trace, halts and resets. */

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

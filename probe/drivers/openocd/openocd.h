/* A running OpenOCD as an adapter, so that a debugger can stay attached to the same probe. */
#ifndef ITMTOP_PROBE_DRIVERS_OPENOCD_OPENOCD_H
#define ITMTOP_PROBE_DRIVERS_OPENOCD_OPENOCD_H

#include "probe/debug/adapter.h"

#define OPENOCD_ADDRESS_SIZE 300

/* ITMTOP_OPENOCD from the environment, or else the usual Tcl port on loopback. */
const char *openocd_default_address(void);

/* `address` is the HOST:PORT of its Tcl port. It does not touch the target. */
struct adapter *openocd_open(const char *address, struct error *error);

#endif

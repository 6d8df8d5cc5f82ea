/* pyOCD's probe server as an adapter, beside the debugger that has the probe open. */
#ifndef ITMTOP_PROBE_DRIVERS_PYOCD_PYOCD_H
#define ITMTOP_PROBE_DRIVERS_PYOCD_PYOCD_H

#include "probe/debug/adapter.h"

/* It does not touch the target. `may_capture` is false where pyOCD takes the trace itself. */
struct adapter *pyocd_open(const char *address, bool may_capture, struct error *error);

#endif

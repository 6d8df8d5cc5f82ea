/* A GDB server as an adapter, for memory alone. */
#ifndef ITMTOP_PROBE_DRIVERS_GDB_GDB_CLIENT_H
#define ITMTOP_PROBE_DRIVERS_GDB_GDB_CLIENT_H

#include "probe/debug/adapter.h"

/* Many servers halt the core for a new client. `is_halted` says whether it was found so. */
struct adapter *gdb_client_open(const char *address, bool *is_halted, struct error *error);

#endif

/* An ST-Link that is reached through ST's stlink-server, beside that server's other clients. */
#ifndef ITMTOP_PROBE_DRIVERS_STLINK_STLINK_H
#define ITMTOP_PROBE_DRIVERS_STLINK_STLINK_H

#include "probe/debug/adapter.h"

/* `serial` chooses among several probes, or is NULL. It does not touch the target. */
struct adapter *stlink_server_open(const char *address, const char *serial, struct error *error);

#endif

/* The program that holds a probe, and the safe way through it. No port is ever tried, since a GDB port halts.
 */
#ifndef ITMTOP_PROBE_DRIVERS_HOLDER_H
#define ITMTOP_PROBE_DRIVERS_HOLDER_H

#include "probe/os/process.h"

struct holder_route {
    const char *name; /* of the program; it may point into the struct process */
    char input[64];   /* as for -i; empty if there is no safe way */
    const char *cure; /* the one thing to change then */
};

struct holder_route holder_route(const struct process *holder);

bool holder_is_openocd(const struct process *process);
/* Whether it is a pyOCD that takes the probe's trace itself. */
bool holder_takes_trace(const struct process *process);
/* The program at HOST:PORT, if that is on this host and can be seen. `port` is then the one of that address.
 */
bool holder_at(const char *address, struct process *process, struct listening_port *port);

#endif

/* A serial port that is wired to the SWO pin, held raw and for us alone. */
#ifndef ITMTOP_PROBE_SOURCES_SERIAL_PORT_H
#define ITMTOP_PROBE_SOURCES_SERIAL_PORT_H

#include "probe/base/error.h"
#include "probe/sources/uart.h"

struct serial_port {
    const char *path;
    int fd; /* the caller opens it; -1 once it is released */
    struct uart_modes *former_modes;
    bool counts_overruns;
    uint32_t overruns;
};

bool serial_port_claim(const struct serial_port *port, struct error *error);
/* Returns the rate that the driver says it chose, or 0 with errno set. */
uint32_t serial_port_try(struct serial_port *port, uint32_t baud);
/* Sets that rate, and throws away what has come so far. */
bool serial_port_start(struct serial_port *port, uint32_t baud, struct error *error);
/* Whether the driver has counted an overrun since the last call. */
bool serial_port_overran(struct serial_port *port);
/* Puts its modes back and closes it, if it is open. */
void serial_port_release(struct serial_port *port);

#endif

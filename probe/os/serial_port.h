/* A serial port that is wired to the SWO pin, held raw and for us alone. */
#ifndef ITMTOP_PROBE_OS_SERIAL_PORT_H
#define ITMTOP_PROBE_OS_SERIAL_PORT_H

#include "probe/base/error.h"
#include "probe/os/uart_chip.h"

#include <stddef.h>

enum {
    TERMINAL_BUFFER = 4096,
    /* With so many unread the kernel stops asking a USB adapter for bytes, and few drivers count what is then
     * lost. */
    TERMINAL_THROTTLED = TERMINAL_BUFFER - 128,
};

struct serial_port {
    const char *path;
    int fd; /* the caller opens it; -1 once it is released */
    struct uart_modes *former_modes;
    struct uart_identity identity; /* once it is claimed */
    struct uart_errors errors;
};

enum port_trouble {
    PORT_FINE,
    PORT_OVERRUN,
    PORT_GARBLED,
};

bool serial_port_claim(struct serial_port *port, struct error *error);
/* Returns the rate that it then runs at, as far as that is known, or 0 with errno set. */
uint32_t serial_port_try(struct serial_port *port, uint32_t baud);
/* Sets that rate, and throws away what has come so far. */
bool serial_port_start(struct serial_port *port, uint32_t baud, struct error *error);
/* After each read of `size` bytes. The trouble lies among those, or in what is still on its way. */
enum port_trouble serial_port_judge(struct serial_port *port, size_t size);
/* Puts its modes back and closes it, if it is open. */
void serial_port_release(struct serial_port *port);

#endif

/* A serial port that is wired to the SWO pin, in raw mode and locked against other readers. */
#ifndef ITMTOP_PROBE_OS_SERIAL_PORT_H
#define ITMTOP_PROBE_OS_SERIAL_PORT_H

#include "probe/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TERMINAL_BUFFER = 4096,
    /* With so many bytes unread the kernel stops reading a USB adapter, and few drivers count the loss. */
    TERMINAL_THROTTLED = TERMINAL_BUFFER - 128,
};

/* In probe/system: what POSIX does not offer, which is any baud rate and the driver's counts of errors. */

struct uart_modes;

/*
 * 8N1, with no flow control and no byte treated specially. With `checked` a byte with no stop bit reads as 0.
 * Returns the former modes, to be restored or freed, or NULL and sets errno.
 */
struct uart_modes *uart_make_raw(int fd, uint32_t baud, bool checked);
/* Frees `modes` too. */
void uart_restore(int fd, struct uart_modes *modes);

struct uart_identity {
    uint16_t vendor, product, release; /* of the USB adapter that the port belongs to, or zeros */
    bool is_virtual;                   /* a pseudo-terminal, whose sender waits when it is full */
};
struct uart_identity uart_identify(int fd);

/* The rate that the driver really chose, or 0. */
uint32_t uart_baud(int fd);

/* Running counts, which stay 0 if the driver keeps none. */
struct uart_errors {
    uint32_t overruns, framing;
};
struct uart_errors uart_count_errors(int fd);

/* The rates that a USB UART's chip really makes. Most drivers report the rate that was asked for. */
struct uart_chip {
    uint16_t vendor, product, release; /* a release of 0 is any */
    uint8_t fine_from, coarse_step;    /* below that divisor there are only multiples of the step */
    uint32_t clock;                    /* in Hz; a baud rate is this over a whole divisor */
    uint32_t trusted, highest;
};

/* For an unknown chip, `vendor` is 0 and the rates are those that USB's 12 MHz clock gives. */
const struct uart_chip *uart_chip_of(struct uart_identity identity);
uint32_t uart_chip_rate(const struct uart_chip *chip, uint32_t baud);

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
/* Sets the baud rate. Returns the rate that the port really runs at, if known, or 0 with errno set. */
uint32_t serial_port_try(struct serial_port *port, uint32_t baud);
/* Sets the baud rate, and discards the bytes that have come so far. */
bool serial_port_start(struct serial_port *port, uint32_t baud, struct error *error);
/* Call it after each read of `size` bytes. Any trouble lies among those, or among those on their way. */
enum port_trouble serial_port_judge(struct serial_port *port, size_t size);
/* Restores the port's modes and closes it, if it is open. */
void serial_port_release(struct serial_port *port);

#endif

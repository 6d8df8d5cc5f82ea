/* What POSIX does not offer of a serial port: any baud rate, and the driver's counts of errors. */
#ifndef ITMTOP_PROBE_OS_UART_H
#define ITMTOP_PROBE_OS_UART_H

#include <stdbool.h>
#include <stdint.h>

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

#endif

/* What POSIX does not offer of a serial port: any baud rate, and the driver's count of overruns. */
#ifndef ITMTOP_PROBE_SOURCES_UART_H
#define ITMTOP_PROBE_SOURCES_UART_H

#include <stdbool.h>
#include <stdint.h>

struct uart_modes;

/* 8N1, with no flow control and no byte treated specially. Returns the former modes, to be restored or freed,
 * or NULL and sets errno.
 */
struct uart_modes *uart_make_raw(int fd, uint32_t baud);
/* Frees them too. */
void uart_restore(int fd, struct uart_modes *modes);

/* The USB ids of the adapter that the port belongs to, or zeros. */
struct uart_identity {
    uint16_t vendor, product;
};
struct uart_identity uart_identify(int fd);

/* The rate that the driver really chose, or 0. */
uint32_t uart_baud(int fd);
/* A running count; false if the driver keeps none. */
bool uart_overruns(int fd, uint32_t *count);

#endif

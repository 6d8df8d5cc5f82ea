/*
 * A thread that empties a serial port. The kernel holds only 4 kB for us, which lasts 20 ms at 2 Mbaud, and a
 * slow probe can keep the reader thread for longer.
 */
#ifndef ITMTOP_PROBE_DRIVERS_UART_PUMP_H
#define ITMTOP_PROBE_DRIVERS_UART_PUMP_H

#include "probe/debug/adapter.h"
#include "probe/os/serial_port.h"

#include <stddef.h>

struct uart_pump;

/* The port is the pump's until it is stopped. */
struct uart_pump *uart_pump_start(struct serial_port *port, struct error *error);
/* As capture_ops.read(). False once the port is gone, and all its bytes have been taken. */
bool uart_pump_take(struct uart_pump *pump, uint8_t *bytes, size_t capacity, size_t *size, bool *overrun,
                    struct swo_read_status *read_status);
/* Stops the thread and frees the pump, which may be NULL. */
void uart_pump_stop(struct uart_pump *pump);

#endif

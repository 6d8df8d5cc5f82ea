/* The rates that a USB UART's chip really makes. Most drivers report the one that was asked for. */
#ifndef ITMTOP_PROBE_OS_UART_CHIP_H
#define ITMTOP_PROBE_OS_UART_CHIP_H

#include "probe/os/uart.h"

struct uart_chip {
    uint16_t vendor, product, release; /* a release of 0 is any */
    uint8_t fine_from, coarse_step;    /* below that divisor there are only multiples of the step */
    uint32_t clock;                    /* a rate is this over a whole divisor */
    uint32_t trusted, highest;
};

/* For one that it does not know, the vendor is 0 and the rates are those that USB's own clock gives. */
const struct uart_chip *uart_chip_of(struct uart_identity identity);
uint32_t uart_chip_rate(const struct uart_chip *chip, uint32_t baud);

#endif

/* The SWO wire, and the UART at its far end. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_WIRE_H
#define ITMTOP_TESTS_BOARD_MODEL_WIRE_H

#include "tests/board/board.h"

struct wire {
    struct swo_receiver receiver;
    bool cut;
    uint32_t limit; /* bits flip above this baud rate; 0 for none */
    uint32_t noise;

    /* The UART, followed edge by edge when the two ends disagree. Times are in seconds. */
    bool level, receiving;
    double bit_time, next_sample;
    unsigned bit, shift;
};

void wire_send(struct wire *wire, uint8_t byte, double start, double baud, bool manchester);
void wire_send_parallel(struct wire *wire, const uint8_t *bytes, size_t size, unsigned width);
/* The line has rested until now. */
void wire_rest(struct wire *wire, double now);

#endif

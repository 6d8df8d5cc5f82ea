/* The TPIU, or an SWO unit in its place: it takes bytes from the ITM at the pace of the pin. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_TPIU_H
#define ITMTOP_TESTS_BOARD_MODEL_TPIU_H

#include "tests/board/board.h"

enum pin_protocol {
    PIN_PARALLEL,
    PIN_MANCHESTER,
    PIN_NRZ,
};

struct tpiu {
    uint32_t cspsr, acpr, sppr, ffcr;
    bool unlocked; /* only an SWO unit has a lock */
    bool owes_sync;

    uint8_t out[20];   /* one byte, or a frame and perhaps a sync before it */
    uint8_t plain[16]; /* that frame as its id, its size and its data */
    unsigned out_size, out_sent;
    double byte_start;  /* in seconds */
    uint64_t delivered; /* how many of the ITM's bytes have wholly left */
    uint64_t bytes_sent;
};

void tpiu_power_on(struct tpiu *tpiu);
uint32_t tpiu_read(const struct board *board, uint32_t offset);
void tpiu_write(struct board *board, uint32_t offset, uint32_t value);

/* 0 without a trace clock. */
double tpiu_baud(const struct board *board);

/* Sends all that has left by now. Call it before the FIFO is looked at, or the pin's settings change. */
void tpiu_drain(struct board *board);
/* The tick by which the byte on the pin has left, or NEVER. */
uint64_t tpiu_next_byte(const struct board *board);

#endif

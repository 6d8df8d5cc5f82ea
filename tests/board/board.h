/*
 * A virtual Cortex-M board, as a probe sees it: an SW-DP, the SWO pin and the supply. It runs real firmware,
 * and keeps an exact ledger of where the cycles went. It knows nothing of USB or of the host's clock, and has
 * one thread.
 */
#ifndef ITMTOP_TESTS_BOARD_BOARD_H
#define ITMTOP_TESTS_BOARD_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum swd_ack {
    SWD_OK = 1,
    SWD_WAIT = 2,
    SWD_FAULT = 4,
    SWD_NO_ANSWER = 7,
};

/* The probe's UART. It gets what a real one would at that rate: garbage, if the target's rate is another. */
struct swo_receiver {
    uint32_t baud; /* 0 turns it off */
    void (*receive)(void *context, uint8_t byte);
    void (*misframed)(void *context); /* before a byte whose stop bit is wrong; may be NULL */
    void *context;
    bool manchester;   /* it decodes that in place of NRZ; `baud` still counts bits of data */
    bool self_clocked; /* it follows Manchester at any rate up to `baud` */
    /* Unless 0, it is a parallel port of so many bits, and gets each frame as its id, its size and its data.
     */
    unsigned width;
};

struct board;

/* `chip` is a name from chips.c, or NULL for the first. On failure it says why on standard error. */
struct board *board_open(const char *chip, const char *firmware_path);
void board_close(struct board *board);

/* Lets about that much time pass on the board. */
void board_run(struct board *board, uint64_t nanoseconds);
/* The board's time since power-on. */
uint64_t board_nanoseconds(const struct board *board);

/* Bits on SWDIO, least significant first. The port answers only after the switch to SWD and a line reset. */
void board_swd_sequence(struct board *board, const uint8_t *bits, size_t count);
/* One transfer, as on the wire: AP reads are posted. `address` is 0, 4, 8 or 12. */
enum swd_ack board_swd_transfer(struct board *board, bool ap, bool read, unsigned address, uint32_t *value);
/* The probe drives nRESET. */
void board_reset_pin(struct board *board, bool asserted);
double board_voltage(const struct board *board);

void board_listen(struct board *board, struct swo_receiver receiver);

/* Runs one line from a test, such as "ledger", and prints the answer. False if there is no such command. */
bool board_command(struct board *board, const char *line, FILE *answer);

#endif

/* The ITM: stimulus ports, timestamps, and the FIFO that all packets share. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_ITM_H
#define ITMTOP_TESTS_BOARD_MODEL_ITM_H

#include "tests/board/board.h"

#define FIFO_DEFAULT 60
#define FIFO_SMALLEST 16
#define FIFO_LARGEST 65536
#define FIFO_STORAGE (2 * FIFO_LARGEST)

struct itm {
    uint32_t tcr, ter, tpr;
    bool unlocked;

    uint8_t fifo[FIFO_STORAGE];
    uint64_t put, taken;   /* bytes since power-on */
    uint64_t stimulus_end; /* `put` after the last stimulus packet */
    unsigned capacity;
    bool refusing; /* drop everything, so that the FIFO empties */
    bool owes_overflow, owes_sync;

    uint64_t stamped_to; /* the count that the timestamps so far add up to */
    bool owes_stamp;
    uint64_t first_unstamped, last_unstamped; /* the counts of the packets that wait for it */
    bool packet_delayed;

    uint64_t overflows, dropped_packets, late_timestamps;
    bool ports_stuck, ports_roomy;
};

uint32_t itm_read(struct board *board, uint32_t offset);
void itm_write(struct board *board, uint32_t offset, unsigned size, uint32_t value);

bool itm_enabled(const struct board *board);
/* Nothing is in the FIFO, and nothing waits to enter it. */
bool itm_idle(struct board *board);

/* The payload has 1, 2 or 4 bytes. */
void itm_send_hardware(struct board *board, unsigned discriminator, unsigned size, uint32_t payload);
void itm_send_software(struct board *board, unsigned port, unsigned size, uint32_t payload);
void itm_request_sync(struct board *board);

uint64_t itm_next_event(const struct board *board);
void itm_fire(struct board *board);

/* For the TPIU. False if the FIFO is empty. */
bool itm_take(struct itm *itm, uint8_t *byte);
unsigned itm_bus_id(const struct itm *itm);

#endif

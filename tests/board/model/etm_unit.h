/*
 * The ETM as a debugger sees it: its registers, its start and stop by the DWT, and its FIFO. On an H7 it
 * feeds the ETF, on a chip with an ETB that, and else the TPIU. It is there only after the command
 * `etm-unit`.
 */
#ifndef ITMTOP_TESTS_BOARD_MODEL_ETM_UNIT_H
#define ITMTOP_TESTS_BOARD_MODEL_ETM_UNIT_H

#include "tests/board/board.h"

#include <stdio.h>

#define ETM_BASE UINT32_C(0xe0041000)
#define ETM_FIFO_SIZE 256

struct etm_unit {
    unsigned version;    /* 0 if there is none */
    struct etm *encoder; /* NULL while it is off */
    uint32_t registers[0x210 / 4];
    bool is_unlocked, is_started, is_tracing, has_overflowed;
    uint8_t fifo[ETM_FIFO_SIZE];
    uint64_t put, taken;
    uint64_t misuses; /* writes to its configuration while it is on */
    uint64_t stalled_cycles;
};

void etm_unit_fit(struct board *board, unsigned version);
uint32_t etm_unit_read(const struct board *board, uint32_t offset);
void etm_unit_write(struct board *board, uint32_t offset, uint32_t value);
void etm_unit_print_registers(const struct board *board, FILE *out);

unsigned etm_unit_bus_id(const struct etm_unit *unit);
bool etm_unit_take(struct etm_unit *unit, uint8_t *byte);
/* Whether the core must wait for the FIFO. */
bool etm_unit_stalls(struct board *board);

/* These give what the core does to every unit that traces it: this, the ETM that writes files, and the MTB.
 */
void flow_step(struct board *board, uint32_t address, bool passes);
void flow_enter(struct board *board, unsigned number, uint32_t resume);
void flow_return(struct board *board);

#endif

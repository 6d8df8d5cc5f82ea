/* The STM32H7's trace funnel (CSTF) and embedded trace FIFO (ETF), which take the ITM's bytes beside SWO, and
 * the ETM's. After the command `etb`, another chip has an ETB in their place, for the ETM alone. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_ETF_H
#define ITMTOP_TESTS_BOARD_MODEL_ETF_H

#include "tests/board/board.h"

/* As the core addresses them. */
#define TRACE_ROM_BASE UINT32_C(0x5c010000)
#define CSTF_BASE UINT32_C(0x5c013000)
#define ETF_BASE UINT32_C(0x5c014000)
#define PARALLEL_PORT_BASE UINT32_C(0x5c015000)
#define ETB_BASE UINT32_C(0xe0042000)

#define ETF_WORDS 1024

struct etf {
    uint32_t funnel, ctl, mode, ffcr, funnel_claims, claims;
    bool funnel_unlocked, unlocked;
    bool is_etb;
    bool stopped; /* by a flush */

    uint32_t ram[ETF_WORDS];
    uint64_t written, read; /* words since capture was enabled */

    /* The formatter. */
    uint8_t frame[16];
    unsigned fill, id, frames_with_id;

    uint64_t bytes_taken;
    uint64_t misuses; /* accesses with no clock, and writes whose effect is unpredictable */
};

void etf_power_on(struct etf *etf);
/* Whether the address is in a block of the D1 domain's trace units. */
bool etf_has_address(const struct board *board, uint32_t address);
/* False is a bus fault. */
bool etf_read(struct board *board, uint32_t address, uint32_t *value);
bool etf_write(struct board *board, uint32_t address, uint32_t value);

/* Whether the ITM's bytes are being stored. */
bool etf_captures(const struct board *board);
/* Whether it refuses the ITM's next byte, which then cannot go to SWO either. */
bool etf_stalls(const struct board *board);
/* Takes what the ETM has, as far as there is room. */
void etf_take_etm(struct board *board);
void etf_put(struct board *board, uint8_t byte);

#endif

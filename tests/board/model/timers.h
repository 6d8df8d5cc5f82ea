/* SysTick, and the few peripherals that all chips here share. They go on while the core sleeps. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_TIMERS_H
#define ITMTOP_TESTS_BOARD_MODEL_TIMERS_H

#include "tests/board/board.h"

#define TIMER_COUNT 8
#define TIMERS_SIZE 0x114

struct timer {
    uint32_t period, irq;
    uint64_t expiry; /* in ticks */
};

struct systick {
    uint32_t control, reload;
    uint32_t held;    /* the count while it is off */
    uint32_t highest; /* the count from which it runs down, whatever `reload` has since become */
    uint64_t expiry;  /* in ticks */
    bool wrapped;
};

struct timers {
    struct timer timers[TIMER_COUNT];
    struct systick systick;
    uint32_t random;
};

void timers_reset(struct timers *timers);
uint32_t timers_read(struct board *board, uint32_t offset);
void timers_write(struct board *board, uint32_t offset, uint32_t value);

/* These take offsets in the system control space, and return false for a register that is not theirs. */
bool systick_read(struct board *board, uint32_t offset, uint32_t *value);
bool systick_write(struct board *board, uint32_t offset, uint32_t value);
/* The core's read of SYST_CSR clears COUNTFLAG, and a debugger's does not. */
void systick_note_load(struct board *board, uint32_t offset);
/* SysTick alone stands still while the core is halted. */
void systick_hold(struct systick *systick, uint64_t ticks);

uint64_t timers_next_event(const struct board *board);
void timers_fire(struct board *board);

/* Xorshift. The state must not be 0. */
uint32_t next_random(uint32_t *state);

#endif

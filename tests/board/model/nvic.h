/* The interrupt controller and the system control block. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_NVIC_H
#define ITMTOP_TESTS_BOARD_MODEL_NVIC_H

#include "tests/board/board.h"

#define FIRST_IRQ 16
#define IRQ_COUNT 96
#define EXCEPTION_LIMIT (FIRST_IRQ + IRQ_COUNT)

enum system_exception {
    VECTOR_RESET = 1,
    VECTOR_NMI = 2,
    VECTOR_HARD_FAULT = 3,
    VECTOR_SVCALL = 11,
    VECTOR_PENDSV = 14,
    VECTOR_SYSTICK = 15,
};

struct nvic {
    bool enabled[EXCEPTION_LIMIT], pending[EXCEPTION_LIMIT], active[EXCEPTION_LIMIT];
    uint8_t priority[EXCEPTION_LIMIT];
    unsigned pending_count;
    uint8_t stack[EXCEPTION_LIMIT]; /* the active ones, the innermost last */
    unsigned depth;
    uint32_t vtor, prigroup, scr, ccr, shcsr, cfsr, cpacr;
};

void nvic_reset(struct board *board);
uint32_t nvic_read(const struct board *board, uint32_t offset);
void nvic_write(struct board *board, uint32_t offset, uint32_t value, uint32_t lanes);

void nvic_pend(struct board *board, unsigned number);
void nvic_activate(struct nvic *nvic, unsigned number);
void nvic_deactivate(struct nvic *nvic);

/* The running exception, or 0 in thread mode. */
unsigned nvic_current(const struct nvic *nvic);
bool nvic_can_preempt(const struct board *board, unsigned number);
/* The pending exception that is to be taken now, or 0. */
unsigned nvic_due(const struct board *board);
/* Whether WFI ends, which it does whatever PRIMASK says. */
bool nvic_wakes(const struct board *board);

#endif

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
    VECTOR_MEM_MANAGE = 4,
    VECTOR_BUS_FAULT = 5,
    VECTOR_USAGE_FAULT = 6,
    VECTOR_SVCALL = 11,
    VECTOR_DEBUG_MONITOR = 12,
    VECTOR_PENDSV = 14,
    VECTOR_SYSTICK = 15,
};

/* Bits of CFSR. */
#define CFSR_IACCVIOL BIT(0)
#define CFSR_IBUSERR BIT(8)
#define CFSR_PRECISERR BIT(9)
#define CFSR_STKERR BIT(12)
#define CFSR_BFARVALID BIT(15)
#define CFSR_UNDEFINSTR BIT(16)
#define CFSR_INVSTATE BIT(17)
#define CFSR_DIVBYZERO BIT(25)
#define CCR_DIV_0_TRP BIT(4)

struct nvic {
    bool enabled[EXCEPTION_LIMIT], pending[EXCEPTION_LIMIT], active[EXCEPTION_LIMIT];
    uint8_t priority[EXCEPTION_LIMIT];
    unsigned pending_count;
    uint8_t stack[EXCEPTION_LIMIT]; /* the active ones, the innermost last */
    unsigned depth;
    uint32_t vtor, prigroup, scr, ccr, shcsr, cfsr, hfsr, bfar, cpacr;
};

void nvic_reset(struct board *board);
uint32_t nvic_read(const struct board *board, uint32_t offset);
void nvic_write(struct board *board, uint32_t offset, uint32_t value, uint32_t lanes);

void nvic_pend(struct board *board, unsigned number);
void nvic_activate(struct nvic *nvic, unsigned number);
void nvic_deactivate(struct nvic *nvic);

/* Notes the causes, which may be none, and returns the fault that takes them; 0 if the core locks up. */
unsigned nvic_choose_fault(struct board *board, uint32_t causes);

/* The running exception, or 0 in thread mode. */
unsigned nvic_current(const struct nvic *nvic);
bool nvic_can_preempt(const struct board *board, unsigned number);
/* The pending exception that is to be taken now, or 0. */
unsigned nvic_due(const struct board *board);
/* Whether WFI ends, which it does whatever PRIMASK says. */
bool nvic_wakes(const struct board *board);

#endif

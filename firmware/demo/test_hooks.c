#include "firmware/demo/test_hooks.h"

#include "firmware/demo/board.h"

#define ITM_LAR (*(volatile uint32_t *)0xE0000FB0)
#define DWT_CTRL (*(volatile uint32_t *)0xE0001000)
#define DEMCR (*(volatile uint32_t *)0xE000EDFC)
#define TPIU_ACPR (*(volatile uint32_t *)0xE0040010)
#define TPIU_SPPR (*(volatile uint32_t *)0xE00400F0)
#define TPIU_FFCR (*(volatile uint32_t *)0xE0040304)
#define DBGMCU_CR (*(volatile uint32_t *)0xE0042004)

#define LAR_KEY 0xC5ACCE55U

enum {
    DEMCR_TRCENA = 1 << 24,
    DBGMCU_DBG_SLEEP = 1 << 0,
    DBGMCU_TRACE_IOEN = 1 << 5,
    SPPR_NRZ = 2,
    FFCR_FORMATTER_OFF = 0x100,
    TCR_TSENA = 1 << 1,
    TCR_SYNCENA = 1 << 2,
    TCR_TXENA = 1 << 3,
    TCR_BUS_ID_1 = 1 << 16,
    DWT_CYCCNTENA = 1 << 0,
    DWT_EVERY_4096_CYCLES = 3 << 1 | 1 << 9,
    DWT_SYNCTAP_24 = 1 << 10,
    DWT_PCSAMPLENA = 1 << 12,
    DWT_EXCTRCENA = 1 << 16,
};

volatile uint32_t ram_vectors_request;
volatile uint32_t itm_baud_divisor;

static _Alignas(512) union vector ram_vectors[VECTOR_COUNT];
static volatile uint32_t patched_edges;

static void patched_hall_handler(void)
{
    EXTI0_IRQHandler();
    patched_edges++;
}

static void move_vectors_to_ram(void)
{
    for (int i = 0; i < VECTOR_COUNT; i++)
        ram_vectors[i] =
            i == FIRST_IRQ_VECTOR + EXTI0_IRQn ? (union vector){patched_hall_handler} : vector_table[i];
    __asm__ volatile("dsb" ::: "memory");
    SCB_VTOR = (uintptr_t)ram_vectors;
}

__attribute__((noinline)) void itm_self_setup(uint32_t divisor)
{
    DEMCR |= DEMCR_TRCENA;
    DBGMCU_CR |= DBGMCU_TRACE_IOEN | DBGMCU_DBG_SLEEP;

    TPIU_SPPR = SPPR_NRZ;
    TPIU_ACPR = divisor - 1;
    TPIU_FFCR = FFCR_FORMATTER_OFF;

    ITM_LAR = LAR_KEY;
    ITM_TCR = TCR_BUS_ID_1 | TCR_TXENA | TCR_SYNCENA | TCR_TSENA | ITM_TCR_ITMENA;
    ITM_TER = 1;

    /* The period may change only while sampling is off. */
    DWT_CTRL = DWT_EVERY_4096_CYCLES | DWT_SYNCTAP_24;
    DWT_CTRL |= DWT_CYCCNTENA | DWT_PCSAMPLENA | DWT_EXCTRCENA;
}

void test_hooks_poll(void)
{
    if (ram_vectors_request != 0) {
        move_vectors_to_ram();
        ram_vectors_request = 0;
    }
    if (itm_baud_divisor != 0) {
        itm_self_setup(itm_baud_divisor);
        itm_baud_divisor = 0;
    }
}

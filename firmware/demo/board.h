/* The registers and interrupts of the virtual board: a Cortex-M4, eight timers and a source of noise. */
#ifndef DEMO_BOARD_H
#define DEMO_BOARD_H

#include <stdint.h>

enum irq {
    EXTI0_IRQn = 6,
    ADC_IRQn = 18,
    TIM2_IRQn = 28,
    USART1_IRQn = 37,
    IRQ_COUNT = 38,
};

enum {
    FIRST_IRQ_VECTOR = 16,
    VECTOR_COUNT = FIRST_IRQ_VECTOR + IRQ_COUNT,
    PRIORITY_SHIFT = 4,
};

struct timer {
    uint32_t period; /* in cycles; writing it starts the timer */
    uint32_t irq;
    uint32_t reserved[2];
};

#define TIMERS ((volatile struct timer *)0x40000000)
#define NOISE (*(volatile const uint32_t *)0x40000100)

#define SYST_CSR (*(volatile uint32_t *)0xE000E010)
#define SYST_RVR (*(volatile uint32_t *)0xE000E014)
#define SYST_CVR (*(volatile uint32_t *)0xE000E018)
#define NVIC_ISER ((volatile uint32_t *)0xE000E100)
#define NVIC_IPR ((volatile uint8_t *)0xE000E400)
#define SCB_ICSR (*(volatile uint32_t *)0xE000ED04)
#define SCB_VTOR (*(volatile uint32_t *)0xE000ED08)
#define SCB_SHPR3 (*(volatile uint32_t *)0xE000ED20)

#define SYST_CSR_RUN_ON_CORE_CLOCK 7U
#define ICSR_PENDSTSET (1U << 26)
#define ICSR_PENDSVSET (1U << 28)

#define ITM_PORT0 (*(volatile uint32_t *)0xE0000000)
#define ITM_PORT0_BYTE (*(volatile uint8_t *)0xE0000000)
#define ITM_TER (*(volatile uint32_t *)0xE0000E00)
#define ITM_TCR (*(volatile uint32_t *)0xE0000E80)

#define ITM_TCR_ITMENA 1U

union vector {
    void (*handler)(void);
    uint32_t *stack;
};

extern const union vector vector_table[VECTOR_COUNT];
extern uint32_t SystemCoreClock;

void Reset_Handler(void);
void SVC_Handler(void);
void PendSV_Handler(void);
void SysTick_Handler(void);
void EXTI0_IRQHandler(void);
void ADC_IRQHandler(void);
void TIM2_IRQHandler(void);
void USART1_IRQHandler(void);
int main(void);

#endif

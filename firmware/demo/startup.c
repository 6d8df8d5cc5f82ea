#include "firmware/demo/board.h"

/* From the linker script. */
extern const uint32_t data_image[];
extern uint32_t data_start[], data_end[], bss_start[], bss_end[], stack_top[];

uint32_t SystemCoreClock = 16000000;

void Reset_Handler(void)
{
    const uint32_t *from = data_image;

    for (uint32_t *to = data_start; to != data_end; to++)
        *to = *from++;
    for (uint32_t *to = bss_start; to != bss_end; to++)
        *to = 0;
    main();
}

void Default_Handler(void);

void Default_Handler(void)
{
    for (;;)
        __asm__ volatile("wfi\nisb");
}

#define UNUSED_HANDLER(name) void name(void) __attribute__((weak, alias("Default_Handler")))

UNUSED_HANDLER(NMI_Handler);
UNUSED_HANDLER(HardFault_Handler);
UNUSED_HANDLER(MemManage_Handler);
UNUSED_HANDLER(BusFault_Handler);
UNUSED_HANDLER(UsageFault_Handler);
UNUSED_HANDLER(DebugMon_Handler);
UNUSED_HANDLER(WWDG_IRQHandler);
UNUSED_HANDLER(PVD_IRQHandler);
UNUSED_HANDLER(TAMP_STAMP_IRQHandler);
UNUSED_HANDLER(RTC_WKUP_IRQHandler);
UNUSED_HANDLER(FLASH_IRQHandler);
UNUSED_HANDLER(RCC_IRQHandler);
UNUSED_HANDLER(EXTI1_IRQHandler);
UNUSED_HANDLER(EXTI2_IRQHandler);
UNUSED_HANDLER(EXTI3_IRQHandler);
UNUSED_HANDLER(EXTI4_IRQHandler);
UNUSED_HANDLER(DMA1_Stream0_IRQHandler);
UNUSED_HANDLER(DMA1_Stream1_IRQHandler);
UNUSED_HANDLER(DMA1_Stream2_IRQHandler);
UNUSED_HANDLER(DMA1_Stream3_IRQHandler);
UNUSED_HANDLER(DMA1_Stream4_IRQHandler);
UNUSED_HANDLER(DMA1_Stream5_IRQHandler);
UNUSED_HANDLER(DMA1_Stream6_IRQHandler);
UNUSED_HANDLER(CAN1_TX_IRQHandler);
UNUSED_HANDLER(CAN1_RX0_IRQHandler);
UNUSED_HANDLER(CAN1_RX1_IRQHandler);
UNUSED_HANDLER(CAN1_SCE_IRQHandler);
UNUSED_HANDLER(EXTI9_5_IRQHandler);
UNUSED_HANDLER(TIM1_BRK_TIM9_IRQHandler);
UNUSED_HANDLER(TIM1_UP_TIM10_IRQHandler);
UNUSED_HANDLER(TIM1_TRG_COM_TIM11_IRQHandler);
UNUSED_HANDLER(TIM1_CC_IRQHandler);
UNUSED_HANDLER(TIM3_IRQHandler);
UNUSED_HANDLER(TIM4_IRQHandler);
UNUSED_HANDLER(I2C1_EV_IRQHandler);
UNUSED_HANDLER(I2C1_ER_IRQHandler);
UNUSED_HANDLER(I2C2_EV_IRQHandler);
UNUSED_HANDLER(I2C2_ER_IRQHandler);
UNUSED_HANDLER(SPI1_IRQHandler);
UNUSED_HANDLER(SPI2_IRQHandler);

__attribute__((section(".isr_vector"))) const union vector vector_table[VECTOR_COUNT] = {
    {.stack = stack_top},
    {Reset_Handler},
    {NMI_Handler},
    {HardFault_Handler},
    {MemManage_Handler},
    {BusFault_Handler},
    {UsageFault_Handler},
    {0},
    {0},
    {0},
    {0},
    {SVC_Handler},
    {DebugMon_Handler},
    {0},
    {PendSV_Handler},
    {SysTick_Handler},
    {WWDG_IRQHandler},
    {PVD_IRQHandler},
    {TAMP_STAMP_IRQHandler},
    {RTC_WKUP_IRQHandler},
    {FLASH_IRQHandler},
    {RCC_IRQHandler},
    {EXTI0_IRQHandler},
    {EXTI1_IRQHandler},
    {EXTI2_IRQHandler},
    {EXTI3_IRQHandler},
    {EXTI4_IRQHandler},
    {DMA1_Stream0_IRQHandler},
    {DMA1_Stream1_IRQHandler},
    {DMA1_Stream2_IRQHandler},
    {DMA1_Stream3_IRQHandler},
    {DMA1_Stream4_IRQHandler},
    {DMA1_Stream5_IRQHandler},
    {DMA1_Stream6_IRQHandler},
    {ADC_IRQHandler},
    {CAN1_TX_IRQHandler},
    {CAN1_RX0_IRQHandler},
    {CAN1_RX1_IRQHandler},
    {CAN1_SCE_IRQHandler},
    {EXTI9_5_IRQHandler},
    {TIM1_BRK_TIM9_IRQHandler},
    {TIM1_UP_TIM10_IRQHandler},
    {TIM1_TRG_COM_TIM11_IRQHandler},
    {TIM1_CC_IRQHandler},
    {TIM2_IRQHandler},
    {TIM3_IRQHandler},
    {TIM4_IRQHandler},
    {I2C1_EV_IRQHandler},
    {I2C1_ER_IRQHandler},
    {I2C2_EV_IRQHandler},
    {I2C2_ER_IRQHandler},
    {SPI1_IRQHandler},
    {SPI2_IRQHandler},
    {USART1_IRQHandler},
};

/* A field-oriented controller for a small brushless motor, in fixed point. */
#include "firmware/demo/board.h"
#include "firmware/demo/broken.h"
#include "firmware/demo/control.h"
#include "firmware/demo/kernel.h"
#include "firmware/demo/monitor.h"
#include "firmware/demo/telemetry.h"

/* On the virtual board a timer stands in for each peripheral. */
static const struct interrupt_source {
    enum irq irq;
    uint8_t priority;
    uint32_t period;
} sources[] = {
    {ADC_IRQn, 1, 7993},     /* phase currents converted */
    {TIM2_IRQn, 3, 15887},   /* start of a PWM frame */
    {EXTI0_IRQn, 5, 94007},  /* edge from the Hall sensor */
    {USART1_IRQn, 8, 48611}, /* receive FIFO full */
};

static void start_peripherals(void)
{
    for (uint32_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        const struct interrupt_source *source = &sources[i];

        NVIC_IPR[source->irq] = (uint8_t)(source->priority << PRIORITY_SHIFT);
        NVIC_ISER[source->irq / 32] = 1U << (source->irq % 32);
        TIMERS[i].irq = source->irq;
        TIMERS[i].period = source->period;
    }
}

int main(void)
{
    control_init();
    task_create("control", control_task, 3);
    task_create("telemetry", telemetry_task, 2);
    task_create("monitor", monitor_task, 1);
    if (DEMO_BROKEN)
        broken_init();
    start_peripherals();
    kernel_start();
}

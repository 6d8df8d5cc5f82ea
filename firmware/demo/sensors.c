/* Phase currents and rotor position. */
#include "firmware/demo/board.h"
#include "firmware/demo/kernel.h"
#include "firmware/demo/motor.h"

enum {
    OVERSAMPLING = 8,
    ADC_MASK = 0xFFF,
    ADC_MIDPOINT = 2048,
    HALL_WINDOW = 8,
};

/* The mean of a burst of conversions, less its highest and lowest: those hold the switching spikes. */
static int32_t read_phase_current(void)
{
    uint32_t burst = NOISE;
    int32_t sum = 0, lowest = ADC_MASK, highest = 0;

    for (int i = 0; i < OVERSAMPLING; i++, burst >>= 2) {
        int32_t reading = (int32_t)(burst & ADC_MASK);

        sum += reading;
        lowest = reading < lowest ? reading : lowest;
        highest = reading > highest ? reading : highest;
    }
    return (sum - lowest - highest) / (OVERSAMPLING - 2) - ADC_MIDPOINT;
}

void ADC_IRQHandler(void)
{
    int32_t a = read_phase_current();
    int32_t b = read_phase_current();

    history_add(&motor.phase_current[0], a);
    history_add(&motor.phase_current[1], b);
    history_add(&motor.phase_current[2], -a - b); /* the three add up to nothing */
}

void EXTI0_IRQHandler(void)
{
    static uint32_t intervals[HALL_WINDOW], edges;
    uint32_t now = kernel_cycles();
    uint32_t sum = 0;

    intervals[edges++ % HALL_WINDOW] = now - motor.last_edge;
    for (int i = 0; i < HALL_WINDOW; i++)
        sum += intervals[i];
    motor.last_edge = now;
    if (edges > HALL_WINDOW)
        motor.edge_interval = sum / HALL_WINDOW;
}

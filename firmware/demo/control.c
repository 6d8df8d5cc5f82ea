/* Two loops: current, in the PWM interrupt, and speed, in a task. */
#include "firmware/demo/control.h"

#include "firmware/demo/board.h"
#include "firmware/demo/fixed.h"
#include "firmware/demo/kernel.h"
#include "firmware/demo/motor.h"
#include "firmware/demo/pid.h"

enum {
    CURRENT_TAPS = 24,
    LOAD_TAPS = 192,
    SPEED_PERIOD = 4, /* ticks */
    MAX_CURRENT = 4000,
    MAX_VOLTAGE = 18000,
    SUPPLY_MILLIVOLTS = 24000,
    DROP_STEPS = 1024,
    MILLIAMPS_PER_STEP = 4,
    ONE_OVER_ROOT_3 = 18919,
    HALF_ROOT_3 = 28378,
};

struct motor motor;

static int16_t current_taps[CURRENT_TAPS], load_taps[LOAD_TAPS];
static struct pid flux_pid = {.kp = 9000, .ki = 600, .limit = MAX_VOLTAGE};
static struct pid torque_pid = {.kp = 12000, .ki = 800, .limit = MAX_VOLTAGE};
static struct pid speed_pid = {.kp = 20000, .ki = 300, .kd = 4000, .limit = MAX_CURRENT};

static uint16_t drop_table[DROP_STEPS];
static uint32_t drop_table_resistance;

/* The share of the supply that each current loses in the winding. The supply sags under load. */
static void build_drop_table(uint32_t resistance)
{
    for (uint32_t i = 0; i < DROP_STEPS; i++)
        drop_table[i] = (uint16_t)(i * resistance * 131 / (SUPPLY_MILLIVOLTS - 2 * i));
    drop_table_resistance = resistance;
}

static int32_t resistive_drop(int32_t current)
{
    if (drop_table_resistance != motor.resistance)
        build_drop_table(motor.resistance);

    int32_t drop = drop_table[(current < 0 ? -current : current) / MILLIAMPS_PER_STEP];
    return current < 0 ? -drop : drop;
}

static uint16_t rotor_angle(void)
{
    return (uint16_t)((kernel_cycles() - motor.last_edge) * 256 / (motor.edge_interval / 256 + 1));
}

/* Clarke's transform: three phases as one vector. */
static struct phasor stator_current(void)
{
    int32_t a = fir_filter(current_taps, CURRENT_TAPS, &motor.phase_current[0], 0);
    int32_t b = fir_filter(current_taps, CURRENT_TAPS, &motor.phase_current[1], 0);

    return (struct phasor){a, q15_multiply(a + 2 * b, ONE_OVER_ROOT_3)};
}

static struct phasor limit_voltage(struct phasor voltage)
{
    int32_t size = (int32_t)square_root((uint32_t)(voltage.x * voltage.x + voltage.y * voltage.y));

    if (size <= MAX_VOLTAGE)
        return voltage;
    return (struct phasor){voltage.x * MAX_VOLTAGE / size, voltage.y * MAX_VOLTAGE / size};
}

static void set_duty_cycles(struct phasor voltage)
{
    int32_t across = q15_multiply(voltage.y, HALF_ROOT_3);

    motor.duty[0] = voltage.x;
    motor.duty[1] = -voltage.x / 2 + across;
    motor.duty[2] = -voltage.x / 2 - across;
}

/* The current loop works in the rotor's frame, where x is flux and y is torque. */
void TIM2_IRQHandler(void)
{
    uint16_t angle = rotor_angle();
    int32_t target = motor.current_target;
    struct phasor current = rotate(stator_current(), (uint16_t)-angle);
    struct phasor voltage;

    voltage.x = pid_update(&flux_pid, 0, current.x);
    voltage.y = pid_update(&torque_pid, target, current.y) + resistive_drop(target);
    set_duty_cycles(rotate(limit_voltage(voltage), angle));
    history_add(&motor.torque_current, current.y);
}

static int32_t estimate_load(void)
{
    int32_t sum = 0;

    for (uint32_t age = 0; age < SPEED_PERIOD; age++)
        sum += fir_filter(load_taps, LOAD_TAPS, &motor.torque_current, age);
    return sum / SPEED_PERIOD;
}

void control_task(void)
{
    for (;;) {
        motor.speed = (int32_t)(SystemCoreClock / POLE_PAIRS * 60 / motor.edge_interval);

        int32_t correction = pid_update(&speed_pid, motor.speed_target, motor.speed);
        motor.current_target = clamp(correction + estimate_load(), MAX_CURRENT);
        task_wait_period(SPEED_PERIOD);
    }
}

void control_init(void)
{
    motor.edge_interval = SystemCoreClock;
    motor.speed_target = 2550;
    motor.resistance = 820;
    fir_design(current_taps, CURRENT_TAPS);
    fir_design(load_taps, LOAD_TAPS);
    build_drop_table(motor.resistance);
}

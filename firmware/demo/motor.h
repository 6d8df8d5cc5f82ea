/* What interrupts and tasks know of the motor. Each field has one writer. */
#ifndef DEMO_MOTOR_H
#define DEMO_MOTOR_H

#include "firmware/demo/filter.h"

enum {
    PHASES = 3,
    POLE_PAIRS = 4,
};

struct motor {
    struct history phase_current[PHASES]; /* mA */
    struct history torque_current;        /* mA */
    volatile uint32_t last_edge;          /* the cycle of the Hall sensor's last edge */
    volatile uint32_t edge_interval;      /* cycles in one electrical turn */
    volatile int32_t speed;               /* rpm */
    volatile int32_t speed_target;        /* rpm */
    volatile int32_t current_target;      /* mA */
    volatile uint32_t resistance;         /* of a winding, in milliohms */
    volatile int32_t duty[PHASES];        /* Q15 */
};

extern struct motor motor;

#endif

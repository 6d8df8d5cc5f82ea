#ifndef DEMO_PID_H
#define DEMO_PID_H

#include <stdint.h>

struct pid {
    int32_t kp, ki, kd; /* Q15 */
    int32_t limit;
    int32_t integral;
    int32_t last_error;
};

int32_t pid_update(struct pid *pid, int32_t target, int32_t measured);

#endif

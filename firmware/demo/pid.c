#include "firmware/demo/pid.h"

#include "firmware/demo/fixed.h"

int32_t pid_update(struct pid *pid, int32_t target, int32_t measured)
{
    int32_t error = clamp(target - measured, Q15_MAX);
    int32_t proportional = q15_multiply(pid->kp, error);
    int32_t derivative = q15_multiply(pid->kd, error - pid->last_error);

    /* The limit keeps the integral from winding up while the output is saturated. */
    pid->integral = clamp(pid->integral + q15_multiply(pid->ki, error), pid->limit);
    pid->last_error = error;
    return clamp(proportional + pid->integral + derivative, pid->limit);
}

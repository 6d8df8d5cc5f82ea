#include "probe/swo/sample_rate.h"

#include "probe/base/memory.h"

#include <math.h>

#define SLOWEST_PERIOD 16384
#define SAMPLE_BYTES 8.0      /* with its timestamp */
#define AMPLE_SAMPLE_RATE 1e4 /* a second; more would only cost the host time */
#define FIRST_SHARE 0.25      /* of the link, until it is known what else is on it */
#define FULL_SHARE 0.7        /* trace comes in bursts, so a link fuller than this makes timestamps late */
#define TOLERATED_LATE_SHARE 0.02
#define OVERFLOWS_TO_STOP 4 /* of the last eight reports: a rare burst is no cause to give up all samples */

uint32_t sample_period_at_least(double cycles)
{
    const double step = cycles <= 1024 ? 64 : 1024;
    return (uint32_t)fmin(fmax(ceil(cycles / step), 1) * step, SLOWEST_PERIOD);
}

struct budget budget_start(uint32_t clock_hz, uint32_t baud)
{
    struct budget budget = {.bytes_per_cycle = baud / 10.0 / MAX_OF(clock_hz, 1),
                            .fastest = sample_period_at_least(clock_hz / AMPLE_SAMPLE_RATE)};
    if (SAMPLE_BYTES / SLOWEST_PERIOD <= budget.bytes_per_cycle * FULL_SHARE)
        budget.period = MAX_OF(budget.fastest,
                               sample_period_at_least(SAMPLE_BYTES / (budget.bytes_per_cycle * FIRST_SHARE)));
    return budget;
}

bool health_is_strained(const struct trace_health *health)
{
    return health->overflows ||
           (double)health->late_timestamps > TOLERATED_LATE_SHARE * (double)health->timestamps;
}

static enum budget_news yield(struct budget *budget, bool overflowed)
{
    if (budget->period < SLOWEST_PERIOD) {
        budget->period = budget->fastest = sample_period_at_least(2.0 * budget->period);
        return BUDGET_SLOWED;
    }
    budget->recent_overflows |= overflowed;
    if (__builtin_popcount(budget->recent_overflows) < OVERFLOWS_TO_STOP)
        return BUDGET_STEADY;
    budget->period = 0;
    return BUDGET_STOPPED;
}

enum budget_news budget_review(struct budget *budget, const struct trace_health *health)
{
    if (!budget->period || !health->cycles)
        return BUDGET_STEADY;
    budget->recent_overflows = (uint8_t)(budget->recent_overflows << 1);
    if (health_is_strained(health))
        return yield(budget, health->overflows);

    const double others =
        (double)(health->bytes - MIN_OF(health->sample_bytes, health->bytes)) / (double)health->cycles;
    const double left = budget->bytes_per_cycle * FULL_SHARE - others;
    const uint32_t fitting =
        MAX_OF(budget->fastest, left > 0 ? sample_period_at_least(SAMPLE_BYTES / left) : SLOWEST_PERIOD);
    /* Only a clear gain is worth going faster for. */
    if (fitting <= budget->period && 3 * fitting > 2 * budget->period)
        return BUDGET_STEADY;
    budget->period = fitting;
    return BUDGET_ADJUSTED;
}

bool budget_can_yield(const struct budget *budget)
{
    return budget->period && budget->period < SLOWEST_PERIOD;
}

double budget_room(uint32_t clock_hz, uint32_t baud, const struct trace_health *health, bool keep_samples)
{
    const uint64_t bytes = health->bytes - (keep_samples ? 0 : MIN_OF(health->sample_bytes, health->bytes));
    return baud / budget_baud_for(1, MAX_OF(clock_hz, 1)) -
           (double)bytes / (double)MAX_OF(health->cycles, 1) -
           (keep_samples ? 0 : SAMPLE_BYTES / SLOWEST_PERIOD);
}

double budget_baud_for(double room, uint32_t clock_hz)
{
    return room / FULL_SHARE * 10.0 * clock_hz;
}

/* Timers run at round numbers of cycles, so a period with a factor of 5 would meet them at few offsets. */
static uint32_t unround_period_at_least(double cycles)
{
    const uint32_t period = sample_period_at_least(cycles);
    return period % 5 ? period : sample_period_at_least(period + 1.0);
}

uint32_t budget_next_period(struct budget *budget)
{
    if (!budget->period)
        return 0;
    uint32_t period = unround_period_at_least(MIN_OF(budget->period, SLOWEST_PERIOD - 2048));
    for (unsigned steps = budget->turn++ % 3; steps; steps--)
        period = unround_period_at_least(period + 1.0);
    return period;
}

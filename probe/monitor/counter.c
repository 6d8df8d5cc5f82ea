#include "probe/monitor/counter.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <math.h>

#define CYCCNT_TOLERANCE 0.05 /* the clock may be known only roughly */
#define DRIFT 0.01
#define LEAST_SLOWNESS 0.4 /* a core that issues two instructions at once */
#define MOST_SLOWNESS 4.0  /* flash with wait states and no cache */
#define TICK_DIVIDER 8
#define LEAST_TELLING_PACE 3 /* counts */

const char *counter_choose(struct monitor_counter *counter, struct target *target,
                           const struct clock_choice *core_clock, const struct monitor_state *state)
{
    struct bus *bus = &target->bus;
    *counter = (struct monitor_counter){.address = state->timer, .scale = {TIMER_COSTS, 1, 1, false}};
    if (core_has_itm(&target->core) && bus_read(bus, DWT_CTRL) & DWT_CYCCNTENA && !core_clock->is_written) {
        counter->address = DWT_CYCCNT;
        counter->is_fast = target->info->monitor.fast;
        counter->scale.costs = counter->is_fast ? FAST_COSTS : TIMER_COSTS;
        counter->rate = (struct rate_bounds){core_clock->told * (1 - CYCCNT_TOLERANCE),
                                             core_clock->told * (1 + CYCCNT_TOLERANCE)};
    }
    if (counter->address)
        return NULL;
    counter->address = SYST_CVR;
    counter->period = (bus_read(bus, SYST_RVR) & SYST_COUNT) + 1;
    counter->scale.costs = SYSTICK_COSTS;
    const uint32_t first = bus_read(bus, SYST_CVR);
    for (unsigned tries = 0; tries < 4 && counter->period > 1; tries++)
        if (bus_read(bus, SYST_CVR) != first)
            return NULL;
    return "it has no clock, since there is no cycle counter to use and SysTick does not run. Define "
           "ITMTOP_MONITOR_TIMER as the address of a 32-bit timer.";
}

bool counter_read(const struct monitor_counter *counter, struct target *target, bool dozes,
                  struct counter_reading *reading)
{
    struct bus *bus = &target->bus;
    const uint32_t base_at = MONITOR_FIELD(target->info->monitor.state, base);
    uint32_t base = 0, later = 0;
    *reading = (struct counter_reading){.asked = host_now_ns()};
    /* SysTick and CYCCNT are in the core, and can be read in sleep. */
    const bool is_read = (!counter->period || monitor_read(bus, base_at, &base, sizeof base, dozes)) &&
                         monitor_read(bus, counter->address, &reading->cycles, sizeof reading->cycles,
                                      dozes && counter->address < ITM_BASE) &&
                         (!counter->period || monitor_read(bus, base_at, &later, sizeof later, dozes));
    reading->answered = host_now_ns();
    if (counter->period)
        reading->cycles = later + (later == base && reading->cycles
                                       ? counter->period - MIN_OF(reading->cycles, counter->period)
                                       : 0);
    return is_read;
}

static double median_pace(const struct monitor_counter *counter)
{
    const unsigned count = MIN_OF(counter->pace_count, PACE_READINGS);
    for (unsigned i = 0; i < count; i++) {
        unsigned below = 0, up_to = 0;
        for (unsigned k = 0; k < count; k++) {
            below += counter->paces[k] < counter->paces[i];
            up_to += counter->paces[k] <= counter->paces[i];
        }
        if (below <= (count - 1) / 2 && up_to > (count - 1) / 2)
            return counter->paces[i];
    }
    return 0;
}

static double slowness_at(const struct monitor_counter *counter, double cycles_per_count)
{
    return median_pace(counter) * cycles_per_count / counter->scale.costs.pace;
}

static bool is_likely(double slowness)
{
    return slowness >= LEAST_SLOWNESS && slowness <= MOST_SLOWNESS;
}

void counter_take_pace(struct monitor_counter *counter, uint32_t pace)
{
    /* A longer one was preempted. */
    if (pace && pace <= MOST_SLOWNESS * counter->scale.costs.pace)
        counter->paces[counter->pace_count++ % PACE_READINGS] = pace;
    const double slowness = slowness_at(counter, counter->scale.cycles_per_count);
    const bool is_told = median_pace(counter) >= LEAST_TELLING_PACE && is_likely(slowness);
    counter->scale.slowness = is_told ? slowness : 1;
    counter->scale.is_nominal =
        is_told && counter->scale.cycles_per_count == 1 && median_pace(counter) == counter->scale.costs.pace;
}

static bool is_near(double value, double other, double tolerance)
{
    return fabs(value - other) <= tolerance * other;
}

const char *counter_take_rate(struct monitor_counter *counter, struct rate_bounds rate, bool has_slept,
                              struct target *target, const struct clock_choice *core_clock, struct feed *feed)
{
    const struct clock_hints hints = {.given = core_clock->told ? core_clock->told : core_clock->given,
                                      .fixed = target->chip->core_clock,
                                      .variable = target->info->clock_variable};
    const double middle = (rate.least + rate.most) / 2, stated = clock_stated(&target->bus, hints);
    if (rate.least <= 0)
        return counter->period ? "SysTick is its clock, and does not interrupt. Define ITMTOP_MONITOR_TIMER "
                                 "as the address of a 32-bit timer."
                               : "the timer that ITMTOP_MONITOR_TIMER names stands still.";
    const double scale = is_likely(slowness_at(counter, 1))              ? 1
                         : stated > 0                                    ? round(stated / middle)
                         : is_likely(slowness_at(counter, TICK_DIVIDER)) ? TICK_DIVIDER
                                                                         : 0;
    /* A counter that stops in sleep would hardly come out at a usual rate. */
    const bool is_usual =
        (scale <= TICK_DIVIDER && !clocks_differ((uint32_t)(middle * scale), (uint32_t)stated)) ||
        (counter->period
             ? is_near(middle, counter->period * pow(10, round(log10(middle / counter->period))), 2 * DRIFT)
             : is_near(middle, 1e6 * round(middle / 1e6), DRIFT));
    if (scale < 1 || (has_slept && !is_usual))
        return "the rate of its clock does not tell that of the core. Give --clock, and keep the timer "
               "running in sleep.";
    counter->scale.cycles_per_count = (uint32_t)scale;
    counter->rate = (struct rate_bounds){rate.least * (1 - DRIFT), rate.most * (1 + DRIFT)};
    counter_take_pace(counter, 0);
    const uint32_t hertz =
        clock_nominal(&target->bus, hints, (struct rate_bounds){rate.least * scale, rate.most * scale});
    if (core_clock->told)
        return is_near(hertz, core_clock->told, DRIFT + (rate.most - rate.least) / middle)
                   ? NULL
                   : "its clock is no whole part of the core's.";
    /* Lost ticks make the rate too low, and would hardly leave a usual one. */
    if (counter->may_lose_ticks && hertz != (uint32_t)stated && hertz % 1000000)
        return "SysTick is its clock, and other interrupts hold it up for so long that ticks are lost. Give "
               "it a higher priority, or define ITMTOP_MONITOR_TIMER as the address of a 32-bit timer.";
    feed_setting(feed, core_clock->given ? SETTING_MEASURED_CLOCK_HZ : SETTING_CLOCK_HZ, hertz);
    if (core_clock->given && clocks_differ(hertz, core_clock->given))
        feed_notice(
            feed, "clock-contradicted", true,
            "--clock says %.4g MHz, but the core runs at %.4g MHz, so that is used. Leave out --clock.",
            core_clock->given / 1e6, hertz / 1e6);
    return NULL;
}

uint32_t counter_counts_of(const struct monitor_counter *counter, unsigned cycles)
{
    /* Until a slow clock's rate is known, a cost in its counts could make lengths negative. */
    if (counter->address != DWT_CYCCNT && counter->rate.most <= 0 && !is_likely(slowness_at(counter, 1)))
        return 0;
    return (uint32_t)round(cycles * counter->scale.slowness / counter->scale.cycles_per_count);
}

uint32_t counter_bias(const struct monitor_counter *counter)
{
    return counter->scale.costs.bias + counter_counts_of(counter, counter->scale.costs.inner);
}

uint32_t counter_cost(const struct monitor_counter *counter)
{
    return counter_counts_of(counter, counter->scale.costs.outer);
}

#include "probe/swo/counter_turns.h"

#include "probe/base/host.h"
#include "probe/debug/registers.h"
#include "probe/swo/sample_rate.h"

#include <math.h>
#include <stdio.h>

#define TURN_NS (430 * NS_PER_MS)  /* not round, so as not to lock to the firmware's periods */
#define MEASURING_NS NS_PER_SECOND /* a link that gives no report by then is all but empty */
/* By then the trace from before a counter was turned on has all left the probe. */
#define SETTLING_NS (80 * NS_PER_MS)
#define STRAINS_TO_YIELD 3 /* of the last eight reports */
#define YIELDED_SHARE 0.9
#define WRAP_BYTES 5.0 /* with its timestamp */

/* Counts in a cycle, in a busy stretch. The chip's FIFO is too small for the mean to be what matters. */
static const double peaks[EVENT_COUNTER_COUNT] = {
    [COUNTER_CPI] = 0.35, [COUNTER_EXCEPTION] = 0.1, [COUNTER_SLEEP] = 1,
    [COUNTER_LSU] = 0.4,  [COUNTER_FOLD] = 0.1,
};

double counters_demand(unsigned set)
{
    double awake = 0, asleep = 0;
    for (unsigned counter = 0; counter < EVENT_COUNTER_COUNT; counter++)
        if (set >> counter & 1)
            *(counter == COUNTER_SLEEP ? &asleep : &awake) += peaks[counter];
    return fmax(awake, asleep) * WRAP_BYTES / COUNTS_IN_A_WRAP;
}

static unsigned fill(unsigned set, unsigned candidates, double room)
{
    for (unsigned bit = 1; bit <= candidates; bit <<= 1)
        if (candidates & bit && counters_demand(set | bit) <= room)
            set |= bit;
    return set;
}

struct counter_plan counter_plan_make(double room)
{
    struct counter_plan plan = {.left_out = ALL_EVENT_COUNTERS};
    for (unsigned set; (set = fill(0, plan.left_out, room));) {
        plan.turns[plan.turn_count++] = (uint8_t)fill(set, ALL_EVENT_COUNTERS, room);
        plan.left_out &= (uint8_t)~set;
    }
    return plan;
}

static void tell(struct counter_turns *turns, uint8_t set)
{
    if (set != turns->told)
        feed_setting(turns->feed, SETTING_COUNTERS, set);
    turns->told = set;
}

/* The decoder is told of less time than a counter is on, never of more. */
static void next_turn(struct counter_turns *turns)
{
    const struct counter_plan *plan = &turns->plan;
    turns->on = plan->turn_count ? plan->turns[turns->turn++ % plan->turn_count] : 0;
    tell(turns, turns->told & turns->on);
    target_set_event_counters(turns->target, turns->on);
    turns->tell_due = host_now_ns() + SETTLING_NS;
    turns->turn_due = plan->turn_count > 1 ? host_now_ns() + TURN_NS : UINT64_MAX;
}

static void explain(const struct counter_turns *turns, double room)
{
    const struct counter_plan *plan = &turns->plan;
    const double lacking = counters_demand(ALL_EVENT_COUNTERS) - room;
    const double megabaud = ceil((turns->baud + sample_rate_baud_for(lacking, turns->clock_hz)) / 1e5) / 10;
    char left_out[128] = "";
    size_t used = 0;
    for (enum event_counter counter = 0; counter < EVENT_COUNTER_COUNT; counter++)
        if (plan->left_out >> counter & 1)
            used += (size_t)snprintf(left_out + used, sizeof left_out - used, "%s%s",
                                     used ? ", " : " Left off: ", event_counter_name(counter));
    if (plan->turn_count == 1 && !plan->left_out)
        feed_withdraw(turns->feed, "counters-limited");
    else
        feed_notice(turns->feed, "counters-limited", !plan->turn_count,
                    "Beside the interrupts, the link has room for %s.%s%s All at once take about %.1f Mbaud "
                    "at this clock: use a faster probe, a higher --baud or a slower clock.",
                    !plan->turn_count      ? "no event counter"
                    : plan->turn_count > 1 ? "only some event counters, so they take turns"
                                           : "only some event counters",
                    plan->turn_count ? left_out : "", plan->turn_count && used ? "." : "", megabaud);
}

static void run_within(struct counter_turns *turns, double room)
{
    turns->phase = TURNS_RUNNING;
    turns->plan = counter_plan_make(room);
    turns->recent_strain = 0;
    explain(turns, room);
    next_turn(turns);
}

static void listen(struct counter_turns *turns)
{
    const uint32_t control = bus_read(&turns->target->bus, DWT_CTRL);
    if (bus_fine(&turns->target->bus))
        tell(turns, control >> DWT_FIRST_EVENT & ALL_EVENT_COUNTERS);
    turns->turn_due = host_now_ns() + TURN_NS;
}

void counter_turns_start(struct counter_turns *turns)
{
    struct target *target = turns->target;
    turns->phase = TURNS_OFF;
    turns->on = 0;
    if (!target->options.counters)
        return;
    tell(turns, 0);
    if (bus_read(&target->bus, DWT_CTRL) & DWT_NOPRFCNT) {
        feed_notice(turns->feed, "no-counters", false,
                    "This chip was made without the DWT's event counters.");
    } else if (target->options.no_setup) {
        turns->phase = TURNS_LISTENING;
        listen(turns);
        if (!turns->told)
            feed_notice(turns->feed, "no-counters", false,
                        "The firmware has turned no event counter on. Leave out --no-setup.");
    } else {
        turns->phase = TURNS_MEASURING;
        turns->turn_due = host_now_ns() + MEASURING_NS;
    }
}

static double greatest_demand(const struct counter_plan *plan)
{
    double greatest = 0;
    for (size_t i = 0; i < plan->turn_count; i++)
        greatest = fmax(greatest, counters_demand(plan->turns[i]));
    return greatest;
}

bool counter_turns_review(struct counter_turns *turns, const struct trace_health *health,
                          bool samples_can_yield)
{
    if (turns->phase == TURNS_MEASURING && health->cycles) {
        run_within(turns, sample_rate_room(turns->clock_hz, turns->baud, health, !samples_can_yield));
        return false;
    }
    if (turns->phase != TURNS_RUNNING || !turns->on)
        return false;
    const bool blamed = !samples_can_yield && health_is_strained(health);
    turns->recent_strain = (uint8_t)(turns->recent_strain << 1 | blamed);
    if (__builtin_popcount(turns->recent_strain) >= STRAINS_TO_YIELD)
        run_within(turns, YIELDED_SHARE * greatest_demand(&turns->plan));
    return blamed;
}

void counter_turns_keep(struct counter_turns *turns)
{
    const uint64_t now = host_now_ns();
    if (turns->phase == TURNS_RUNNING && now >= turns->tell_due)
        tell(turns, turns->on);
    if (now < turns->turn_due)
        return;
    if (turns->phase == TURNS_LISTENING) {
        listen(turns);
        if (turns->told)
            feed_withdraw(turns->feed, "no-counters");
    } else if (turns->phase == TURNS_MEASURING) {
        run_within(turns, sample_rate_room(turns->clock_hz, turns->baud, &(struct trace_health){0}, false));
    } else if (turns->phase == TURNS_RUNNING) {
        next_turn(turns);
    }
}

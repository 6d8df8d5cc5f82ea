#include "probe/swo/clock_choice.h"

#include "probe/debug/registers.h"

#include <math.h>

#define SAME_CLOCK_TOLERANCE 0.01
#define DISTURBED_LIMIT 3
#define CLEAN_REPORTS_TO_PROVE 2

static bool is_same(double hertz, double other)
{
    return fabs(hertz - other) <= SAME_CLOCK_TOLERANCE * hertz;
}

static bool trace_follows_core(const struct target *target)
{
    return !target->chip->trace_clocks[0].hertz && target->bus.adapter->manner.encoding == SWO_NRZ;
}

static bool trace_can_prove(const struct clock_keeper *keeper, const struct target *target)
{
    return trace_follows_core(target) && chip_count_trace_clocks(target->chip) == 1 &&
           !target->wishes.trace_clock && !(target->wishes.no_setup && keeper->given_baud);
}

static void tell_against_option(struct clock_keeper *keeper, uint32_t hertz, struct feed *feed)
{
    const bool contradicted = !hertz || clocks_differ(hertz, keeper->given);
    if (contradicted || keeper->is_contradicted)
        feed_setting(feed, SETTING_MEASURED_CLOCK_HZ,
                     !contradicted ? 0
                     : hertz       ? hertz
                                   : MEASURED_CLOCK_UNKNOWN);
    if (contradicted && hertz)
        feed_notice(
            feed, "clock-contradicted", true,
            "--clock says %.4g MHz, but the core runs at %.4g MHz, so that is used. Leave out --clock.",
            keeper->given / 1e6, hertz / 1e6);
    else if (contradicted)
        feed_notice(
            feed, "clock-contradicted", true,
            "--clock says %.4g MHz, but the chip contradicts that, so times are in cycles. Check --clock.",
            keeper->given / 1e6);
    else if (keeper->is_contradicted)
        feed_withdraw(feed, "clock-contradicted");
    keeper->is_contradicted = contradicted;
}

/* 0 says that it is unknown. */
static void tell(struct clock_keeper *keeper, uint32_t hertz, struct feed *feed)
{
    if (keeper->given)
        tell_against_option(keeper, hertz, feed);
    else if (hertz != keeper->told)
        feed_setting(feed, SETTING_CLOCK_HZ, hertz);
    keeper->told = hertz;
    if (hertz || keeper->given)
        feed_withdraw(feed, "clock-unsure");
    else
        feed_notice(feed, "clock-unsure", true,
                    "The core clock is unknown, so times are in cycles: %s, and neither SysTick nor the "
                    "firmware tells it. Give --clock.",
                    clock_obstacle(&keeper->found));
}

static void note_written(struct clock_keeper *keeper, struct feed *feed)
{
    if (!keeper->is_written)
        feed_setting(feed, SETTING_CYCCNT_IS_WRITTEN, 1);
    keeper->is_written = true;
}

/* A clock from which --baud cannot be made is not worth a try, since that would end the run. */
static void list_guesses(struct clock_keeper *keeper)
{
    const unsigned count = clock_list_guesses(&keeper->found, keeper->guesses);
    const double baud = keeper->given_baud;
    keeper->guess_count = keeper->found.basis != CLOCK_GUESSED;
    for (unsigned i = keeper->guess_count; i < count; i++)
        if (!keeper->given_baud || is_same(keeper->guesses[i], round(keeper->guesses[i] / baud) * baud))
            keeper->guesses[keeper->guess_count++] = keeper->guesses[i];
    keeper->guess_count += !keeper->guess_count;
}

bool clock_keeper_find(struct clock_keeper *keeper, struct target *target, struct feed *feed)
{
    struct clock_measurement found = target_measure_clock(target, keeper->given);
    /* A target that resets over and over must still be watched, so in the end any reading will do. */
    const bool disturbed = target->bus.status_seen & (DHCSR_S_HALT | DHCSR_S_RESET_ST);
    if (!bus_fine(&target->bus) || (disturbed && ++keeper->disturbed_measurements < DISTURBED_LIMIT))
        return false;
    keeper->disturbed_measurements = 0;
    clock_watch_forget(&keeper->watch);
    if (found.is_written && !disturbed)
        note_written(keeper, feed);
    if (!found.hertz || (disturbed && keeper->hertz))
        return true;

    const bool as_before = keeper->told && is_same(found.hertz, keeper->told);
    if (as_before && keeper->is_refuted && found.basis == CLOCK_STATED)
        found.basis = CLOCK_GUESSED;
    else if (as_before)
        found.hertz = keeper->told;
    keeper->watch.false_alarms = as_before ? keeper->watch.false_alarms : 0;
    keeper->is_refuted = false;
    keeper->found = found;
    list_guesses(keeper);
    keeper->hertz = keeper->guesses[0];
    keeper->clean_reports = 0;
    feed_withdraw(feed, "clock-rough");
    if (found.basis != CLOCK_GUESSED && found.hertz == keeper->rough)
        feed_setting(feed, SETTING_ROUGH_CLOCK_HZ, keeper->rough = 0);
    tell(keeper, found.basis == CLOCK_GUESSED ? 0 : found.hertz, feed);
    return true;
}

unsigned clock_keeper_count_guesses(const struct clock_keeper *keeper, const struct target *target)
{
    return keeper->guess_count > 1 && trace_can_prove(keeper, target) ? keeper->guess_count : 1;
}

void clock_keeper_try(struct clock_keeper *keeper, unsigned guess, struct feed *feed)
{
    if (guess >= keeper->guess_count || keeper->hertz == keeper->guesses[guess])
        return;
    keeper->hertz = keeper->guesses[guess];
    keeper->clean_reports = 0;
    /* Noise need not be the clock's doing, so it is no cause to blame --clock. */
    if (keeper->told && !keeper->given)
        tell(keeper, 0, feed);
}

void clock_keeper_hear(struct clock_keeper *keeper, const struct target *target, bool is_clean,
                       struct feed *feed)
{
    keeper->clean_reports = is_clean ? keeper->clean_reports + 1 : 0;
    if (keeper->told == keeper->hertz || keeper->clean_reports < CLEAN_REPORTS_TO_PROVE ||
        !trace_can_prove(keeper, target))
        return;
    feed_setting(feed, SETTING_ROUGH_CLOCK_HZ, keeper->rough = keeper->hertz);
    tell(keeper, keeper->hertz, feed);
    feed_notice(
        feed, "clock-rough", false,
        "The core clock is taken to be %.4g MHz, since trace is clean at the baud rate that follows from "
        "that. This proves it only to about 4%%, so times and rates are estimates. Give --clock.",
        keeper->hertz / 1e6);
}

static bool believes_option(const struct clock_keeper *keeper)
{
    return keeper->given && !keeper->is_contradicted;
}

static enum clock_scrutiny choose_scrutiny(const struct clock_keeper *keeper, const struct target *target)
{
    if (!believes_option(keeper))
        return SCRUTINY_FULL;
    /* Where the baud rate hangs on the core clock, a change shows as noise. */
    return trace_follows_core(target) ? SCRUTINY_NONE : SCRUTINY_SLOW;
}

enum clock_opinion clock_keeper_review(struct clock_keeper *keeper, struct target *target, struct feed *feed)
{
    struct bus *bus = &target->bus;
    struct clock_measurement clock = keeper->found;
    if (keeper->is_written)
        return CLOCK_AS_BEFORE;
    clock.hertz = keeper->told;
    const struct counter_reading reading = clock_read_counter(bus, &host_time_source);
    const enum clock_opinion opinion =
        clock_watch_review(&keeper->watch, reading, bus, &clock, choose_scrutiny(keeper, target));
    if (opinion == CLOCK_AS_BEFORE || opinion == CLOCK_IN_DOUBT)
        return opinion;
    /* A reset or a debugger's work explains it better, and is dealt with at the next poll. */
    bus_read_status(bus);
    if (!bus_fine(bus) || bus->status_seen & (DHCSR_S_HALT | DHCSR_S_RESET_ST))
        return CLOCK_IN_DOUBT;
    if (opinion == CLOCK_IS_WRITTEN) {
        note_written(keeper, feed);
        return CLOCK_AS_BEFORE;
    }
    keeper->watch.false_alarms++; /* until the measurement gives another clock */
    keeper->is_refuted = opinion == CLOCK_CHANGED_SLOWLY;
    if (keeper->is_refuted) {
        keeper->misclocked_ns += keeper->watch.unnoticed_ns;
        feed_setting(feed, SETTING_MISCLOCKED_NS, keeper->misclocked_ns);
    }
    return CLOCK_CHANGED;
}

uint32_t clock_keeper_steady_hertz(const struct clock_keeper *keeper, const struct target *target)
{
    const bool is_steady = keeper->found.basis == CLOCK_MEASURED && keeper->found.sleep != SLEEP_IS_UNCOUNTED;
    return is_steady || target->clock_runs_in_sleep ? keeper->told : 0;
}

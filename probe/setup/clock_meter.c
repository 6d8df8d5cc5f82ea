#include "probe/setup/clock_meter.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"

#include <math.h>
#include <stdlib.h>

#define SPAN_NS (250 * NS_PER_MS)
#define CONFIRMING_SPAN_NS (30 * NS_PER_MS)
#define LONGEST_PAUSE_NS 600000
#define VARIABLE_PATIENCE_NS (200 * NS_PER_MS)
#define READING_LIMIT 1024
#define LEAST_UNWRITTEN_READINGS 10
#define STATED_GUESS_LIMIT 6    /* noise is then more likely the wire's doing */
#define NOMINAL_TOLERANCE 0.003 /* a clock this close to a stated one is that one */
#define OSCILLATOR_TOLERANCE 0.03
#define EXACT_WIDTH 1.03  /* the most by which the bounds of a measured clock differ */
#define POLLING_BIAS 1.15 /* polls are not quite independent of what the core does */
#define SIGMAS 3.5
#define FASTEST_CORE_HZ 1.2e9
#define LONGEST_LOCKING_TICK_SECONDS 0.02
#define LOCKED_COHERENCE 0.6 /* of the phases of SysTick in the readings */
#define TICK_DIVIDER 8       /* SysTick's other usual source is the core's clock over this */

struct counter_reading clock_read_counter(struct bus *bus)
{
    struct counter_reading reading = {.asked = host_now_ns()};
    reading.cycles = bus_read(bus, DWT_CYCCNT);
    reading.answered = host_now_ns();
    return reading;
}

struct rate_bounds clock_rate_between(struct counter_reading first, struct counter_reading last)
{
    const double cycles = (double)(uint32_t)(last.cycles - first.cycles) * 1e9;
    return (struct rate_bounds){cycles / (double)MAX_OF(last.answered - first.asked, 1),
                                last.asked > first.answered ? cycles / (double)(last.asked - first.answered)
                                                            : HUGE_VAL};
}

struct rate_bounds clock_rate_awake(struct rate_bounds mean, uint64_t polls, uint64_t sleeping)
{
    /* Wilson's interval for the share of the time that the core is awake. */
    const double n = (double)polls, awake = n - (double)sleeping, z2 = SIGMAS * SIGMAS;
    const double middle = (awake + z2 / 2) / (n + z2);
    const double half = SIGMAS * sqrt(awake * (n - awake) / fmax(n, 1) + z2 / 4) / (n + z2);
    return (struct rate_bounds){mean.least / fmin((middle + half) * POLLING_BIAS, 1),
                                awake > 0 ? mean.most * POLLING_BIAS / (middle - half) : HUGE_VAL};
}

bool clock_was_written(struct counter_reading first, struct counter_reading last)
{
    return clock_rate_between(first, last).least > 2 * FASTEST_CORE_HZ ||
           last.cycles - first.cycles > UINT32_MAX / 2;
}

bool clocks_differ(uint32_t hertz, uint32_t other)
{
    return fabs((double)hertz - other) > OSCILLATOR_TOLERANCE * hertz;
}

/*
 * How fast SysTick counts, from readings between which it has wrapped an unknown number of times. This is a
 * periodogram: at the true frequency, each reading's phase less the time's is the same.
 */

#define TURN (2 * M_PI)
#define FASTEST_TICK_HZ 25000.0 /* beyond it a probe's delays hide the phase */
#define STEPS_IN_A_LOBE 3       /* frequencies tried within the inverse of the readings' span */
#define LEAST_READINGS 40
#define LEAST_COHERENCE 0.7
#define RIVAL_SHARE 0.8 /* of the best coherence: another frequency with as much is an alias */
#define TICK_SIGMAS 4
#define WIDEST_ERROR 0.005

struct point {
    double seconds, turns;
    double x, y, step_x, step_y; /* the phase at the frequency in hand, and its change to the next */
};

/* Leaves out the readings that were held up, whose time is uncertain. Returns how many are left. */
static size_t choose_points(struct point *points, const struct counter_reading *readings, size_t count,
                            uint32_t period)
{
    double sum = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++)
        sum += log((double)(readings[i].answered - readings[i].asked + 1));
    const double longest = 1.5 * exp(sum / (double)count);
    for (const struct counter_reading *reading = readings; reading < readings + count; reading++) {
        const double trip = (double)(reading->answered - reading->asked);
        if (trip <= longest)
            points[chosen++] =
                (struct point){.seconds = ((double)(reading->asked - readings->asked) + trip / 2) / 1e9,
                               .turns = -(double)(reading->cycles & SYST_COUNT) / period};
    }
    return chosen;
}

/* Returns the frequency that stands out, or -1. */
static double search(struct point *points, size_t count, double lowest, double highest)
{
    const double step = 1 / (points[count - 1].seconds - points[0].seconds) / STEPS_IN_A_LOBE;
    const size_t steps = (size_t)((highest - lowest) / step) + 2;
    double *coherence = must_calloc(steps, sizeof *coherence);
    for (struct point *point = points; point < points + count; point++) {
        point->x = cos(TURN * (point->turns - lowest * point->seconds));
        point->y = sin(TURN * (point->turns - lowest * point->seconds));
        point->step_x = cos(TURN * step * point->seconds);
        point->step_y = -sin(TURN * step * point->seconds);
    }
    size_t best = 0;
    for (size_t at = 0; at < steps; at++) {
        double sum_x = 0, sum_y = 0;
        for (struct point *point = points; point < points + count; point++) {
            const double x = point->x, y = point->y;
            sum_x += x;
            sum_y += y;
            point->x = x * point->step_x - y * point->step_y;
            point->y = x * point->step_y + y * point->step_x;
        }
        coherence[at] = hypot(sum_x, sum_y) / (double)count;
        best = coherence[at] > coherence[best] ? at : best;
    }
    bool stands_out = coherence[best] >= LEAST_COHERENCE;
    for (size_t at = 0; at < steps; at++)
        if (at + STEPS_IN_A_LOBE < best || at > best + STEPS_IN_A_LOBE)
            stands_out &= coherence[at] < RIVAL_SHARE * coherence[best];
    free(coherence);
    return stands_out ? lowest + (double)best * step : -1;
}

/* Fits a line to what the frequency leaves of the phases. */
static struct rate_bounds refine(const struct point *points, size_t count, double frequency)
{
    const double n = (double)count;
    double x = 0, y = 0, mean_time = 0;
    for (const struct point *point = points; point < points + count; point++) {
        x += cos(TURN * (point->turns - frequency * point->seconds));
        y += sin(TURN * (point->turns - frequency * point->seconds));
        mean_time += point->seconds / n;
    }
    const double offset = atan2(y, x) / TURN;
    double time_time = 0, time_rest = 0, rest_rest = 0;
    for (const struct point *point = points; point < points + count; point++) {
        const double time = point->seconds - mean_time;
        const double rest = remainder(point->turns - frequency * point->seconds - offset, 1);
        time_time += time * time;
        time_rest += time * rest;
        rest_rest += rest * rest;
    }
    const double slope = time_rest / time_time;
    const double error = TICK_SIGMAS * sqrt(fmax(rest_rest - slope * time_rest, 0) / (n - 2) / time_time);
    return (struct rate_bounds){frequency + slope - error, frequency + slope + error};
}

/*
 * `readings` are of SYST_CVR, at uneven times, and `period` is its reload value plus 1. Rates are counts a
 * second. False unless just one rate within `range` explains the readings, and to a fraction of a percent.
 */
static bool tick_rate_find(const struct counter_reading *readings, size_t count, uint32_t period,
                           struct rate_bounds range, struct rate_bounds *found)
{
    if (count < LEAST_READINGS || period < 2 || range.least / period >= FASTEST_TICK_HZ)
        return false;
    struct point *points = must_calloc(count, sizeof *points);
    count = choose_points(points, readings, count, period);
    const double frequency = count < LEAST_READINGS ? -1
                                                    : search(points, count, range.least / period,
                                                             fmin(range.most / period, FASTEST_TICK_HZ));
    const struct rate_bounds ticks =
        frequency < 0 ? (struct rate_bounds){0} : refine(points, count, frequency);
    free(points);
    *found = (struct rate_bounds){ticks.least * period, ticks.most * period};
    return found->least > range.least / 2 && found->least > 0 &&
           ticks.most < ticks.least * (1 + 2 * WIDEST_ERROR);
}

struct observation {
    struct counter_reading cycles[READING_LIMIT], ticks[READING_LIMIT];
    size_t count, sleeping;
    bool is_written, stood_still;
    double fastest; /* over any short stretch; the clock is at least this */
};

static bool confirms(const struct observation *seen, struct clock_hints hints)
{
    const struct counter_reading first = seen->cycles[0], last = seen->cycles[seen->count - 1];
    const struct rate_bounds rate = clock_rate_between(first, last);
    return last.asked - first.asked >= CONFIRMING_SPAN_NS && !seen->is_written &&
           (!seen->sleeping || hints.runs_in_sleep) &&
           rate.least > hints.given * (1 - OSCILLATOR_TOLERANCE) &&
           rate.most < hints.given * (1 + OSCILLATOR_TOLERANCE);
}

/* The pauses are random, so that the readings cannot lock to a tick. */
static void observe(struct observation *seen, struct bus *bus, struct clock_hints hints)
{
    const uint64_t start = host_now_ns();
    uint32_t random = (uint32_t)start;
    double fastest = 0;
    do {
        random = random * 1664525 + 1013904223;
        host_sleep_ns((random >> 8) % LONGEST_PAUSE_NS);
        seen->sleeping += (bus_read_status(bus) & DHCSR_S_SLEEP) != 0;
        const struct counter_reading reading = seen->cycles[seen->count] = clock_read_counter(bus);
        struct counter_reading *tick = &seen->ticks[seen->count];
        tick->asked = reading.answered;
        bus_try_words(bus, SYST_CVR, &tick->cycles, 1);
        tick->answered = host_now_ns();
        if (!seen->count++)
            continue;
        const struct counter_reading previous = seen->cycles[seen->count - 2];
        const bool written = clock_was_written(previous, reading);
        const double rate = written ? 0 : clock_rate_between(previous, reading).least;
        seen->is_written |= written;
        seen->stood_still |= reading.cycles == previous.cycles;
        /* The second fastest, since one write can look like a leap. */
        seen->fastest = fmax(seen->fastest, fmin(rate, fastest));
        fastest = fmax(fastest, rate);
    } while (bus_fine(bus) && seen->count < READING_LIMIT && host_now_ns() - start < SPAN_NS &&
             !confirms(seen, hints));
}

static struct counter_reading quickest(const struct counter_reading *readings, size_t count)
{
    struct counter_reading best = readings[0];
    for (size_t i = 1; i < count; i++)
        if (readings[i].answered - readings[i].asked < best.answered - best.asked)
            best = readings[i];
    return best;
}

/* A counter that is cleared may grow past its earlier reading in time, but not beyond that time's cycles. */
static bool may_be_written(const struct observation *seen, size_t index)
{
    const struct counter_reading first = seen->cycles[index - 1], last = seen->cycles[index];
    return seen->is_written &&
           (clock_was_written(first, last) ||
            last.cycles <= 2 * seen->fastest * (double)(last.answered - first.asked) / 1e9);
}

/* Over the longest stretch with no write, between the quickest readings in a tenth of it at either end. */
static struct rate_bounds mean_rate(const struct observation *seen)
{
    size_t best_start = 0, best_count = 0;
    for (size_t start = 0, end = 1; end <= seen->count; end++) {
        if (end - start > best_count) {
            best_start = start;
            best_count = end - start;
        }
        if (end < seen->count && may_be_written(seen, end))
            start = end;
    }
    /* The readings of a counter that is cleared faster than it is read may rise a few times by chance. */
    if (best_count < (seen->is_written ? LEAST_UNWRITTEN_READINGS : 2))
        return (struct rate_bounds){0, HUGE_VAL};
    const struct counter_reading *stretch = seen->cycles + best_start;
    const size_t tenth = MAX_OF(best_count / 10, 1);
    return clock_rate_between(quickest(stretch, tenth), quickest(stretch + best_count - tenth, tenth));
}

/* Clocks are mostly round numbers, so of those that fit the readings, the roundest is the likeliest. */
static uint32_t roundest(struct rate_bounds bounds)
{
    const double middle = (bounds.least + bounds.most) / 2;
    for (uint32_t step = 1000000; step > 1; step /= 10) {
        const double candidate = round(middle / step) * step;
        if (candidate >= bounds.least * 0.9995 && candidate <= bounds.most * 1.0005)
            return (uint32_t)fmin(candidate, UINT32_MAX);
    }
    return (uint32_t)fmin(middle, UINT32_MAX);
}

static bool fits(double hertz, struct rate_bounds bounds, double tolerance)
{
    return hertz > 0 && hertz >= bounds.least * (1 - tolerance) && hertz <= bounds.most * (1 + tolerance);
}

/* What the user, the chip and the firmware say; 0 where they say nothing. */
struct claims {
    uint32_t stated[3];   /* the most trusted first */
    uint32_t tick_cycles; /* SysTick's period */
};

/* A sleeping chip may read as zeros, or fall asleep in mid-read, so two readings must agree. */
static uint32_t read_variable(struct bus *bus, uint32_t address)
{
    const uint64_t deadline = host_now_ns() + VARIABLE_PATIENCE_NS;
    uint32_t value, earlier = 0;
    while (address && bus_try_words(bus, address & ~3U, &value, 1) && host_now_ns() < deadline) {
        if (value && value == earlier)
            return value <= 2 * FASTEST_CORE_HZ ? value : 0;
        earlier = value ? value : earlier;
    }
    return 0;
}

static uint32_t first_that_fits(const struct claims *claims, struct rate_bounds bounds, double tolerance)
{
    for (size_t i = 0; i < COUNT_OF(claims->stated); i++)
        if (fits(claims->stated[i], bounds, tolerance))
            return claims->stated[i];
    return 0;
}

/* A whole number of MHz that makes SysTick run at a usual rate, or 0. */
static uint32_t usual_for_tick(const struct claims *claims, struct rate_bounds bounds, double tolerance)
{
    static const double tick_rates[] = {1000, 100, 10000};
    for (size_t i = 0; i < COUNT_OF(tick_rates); i++) {
        const double clock = claims->tick_cycles * tick_rates[i];
        if (fits(clock, bounds, tolerance) && clock <= FASTEST_CORE_HZ && fmod(clock, 1e6) == 0)
            return (uint32_t)clock;
    }
    return 0;
}

/* The clock to name for narrow bounds. */
static uint32_t nominal(const struct claims *claims, struct rate_bounds bounds)
{
    uint32_t hertz = first_that_fits(claims, bounds, NOMINAL_TOLERANCE);
    if (!hertz)
        hertz = usual_for_tick(claims, bounds, NOMINAL_TOLERANCE);
    return hertz ? hertz : roundest(bounds);
}

/* SysTick mostly counts the core's clock, also in sleep and whatever is written to CYCCNT. */
static bool measure_by_tick(struct clock_measurement *found, const struct observation *seen,
                            const struct claims *claims, struct rate_bounds mean)
{
    const struct rate_bounds range = {found->bounds.least / TICK_DIVIDER * (1 - OSCILLATOR_TOLERANCE),
                                      found->bounds.most * (1 + OSCILLATOR_TOLERANCE)};
    struct rate_bounds direct;
    if (!tick_rate_find(seen->ticks, seen->count, claims->tick_cycles, range, &direct))
        return false;
    const struct rate_bounds divided = {direct.least * TICK_DIVIDER, direct.most * TICK_DIVIDER};
    /* On some chips it stops with the cycle counter. */
    if (seen->sleeping && !seen->is_written &&
        (fits(direct.least, mean, NOMINAL_TOLERANCE) || fits(divided.least, mean, NOMINAL_TOLERANCE)))
        return false;
    const bool direct_fits = fits(direct.least, found->bounds, OSCILLATOR_TOLERANCE);
    const bool divided_fits = fits(divided.least, found->bounds, OSCILLATOR_TOLERANCE);
    if (!direct_fits && !divided_fits)
        return false;
    const bool is_divided =
        divided_fits && (!direct_fits || (first_that_fits(claims, divided, OSCILLATOR_TOLERANCE) &&
                                          !first_that_fits(claims, direct, OSCILLATOR_TOLERANCE)));
    found->hertz = nominal(claims, is_divided ? divided : direct);
    found->basis = direct_fits && divided_fits ? CLOCK_STATED : CLOCK_MEASURED;
    return true;
}

/* For a clock of which the counter gives only `found.bounds`. */
static struct clock_measurement choose_within_bounds(struct clock_measurement found,
                                                     const struct claims *claims, double estimate)
{
    const uint32_t usual = usual_for_tick(claims, found.bounds, OSCILLATOR_TOLERANCE);
    found.hertz = first_that_fits(claims, found.bounds, OSCILLATOR_TOLERANCE);
    const struct claims divided = {.tick_cycles = claims->tick_cycles * TICK_DIVIDER};
    /* Unless a tick of half or twice the usual rate would fit as well, or one that counts an eighth. */
    if (!found.hertz && !usual_for_tick(&divided, found.bounds, OSCILLATOR_TOLERANCE) &&
        usual / 2.0 < found.bounds.least && usual * 2.0 > found.bounds.most)
        found.hertz = usual;
    found.basis = found.hertz ? CLOCK_STATED : estimate > 0 ? CLOCK_GUESSED : CLOCK_UNKNOWN;
    if (found.basis == CLOCK_GUESSED)
        found.hertz = (uint32_t)fmin(fmax(estimate, found.bounds.least), FASTEST_CORE_HZ);
    return found;
}

/*
 * A probe that answers once in each USB frame always looks at the same point of a 1 ms tick. If the core is
 * awake there, no reading finds it asleep, however long it sleeps.
 */
static bool is_locked_to_tick(const struct observation *seen, const struct claims *claims,
                              struct rate_bounds mean)
{
    double x = 0, y = 0;
    bool counts = false;
    if (claims->tick_cycles < 2 || claims->tick_cycles > mean.least * LONGEST_LOCKING_TICK_SECONDS)
        return false;
    for (const struct counter_reading *tick = seen->ticks; tick < seen->ticks + seen->count; tick++) {
        x += cos(TURN * (tick->cycles & SYST_COUNT) / claims->tick_cycles);
        y += sin(TURN * (tick->cycles & SYST_COUNT) / claims->tick_cycles);
        counts |= (tick->cycles & SYST_COUNT) != 0;
    }
    return counts && hypot(x, y) > LOCKED_COHERENCE * (double)seen->count;
}

static bool has_kept_pace(const struct observation *seen, struct rate_bounds mean)
{
    return !seen->stood_still &&
           fits(seen->fastest, (struct rate_bounds){0, mean.most}, OSCILLATOR_TOLERANCE);
}

static bool may_hide_sleep(const struct observation *seen, const struct claims *claims,
                           struct clock_hints hints, struct rate_bounds mean)
{
    return !seen->sleeping && hints.stops_in_sleep && !hints.runs_in_sleep &&
           !first_that_fits(claims, mean, OSCILLATOR_TOLERANCE) &&
           !usual_for_tick(claims, mean, OSCILLATOR_TOLERANCE) && is_locked_to_tick(seen, claims, mean);
}

static struct clock_measurement conclude(const struct observation *seen, const struct claims *claims,
                                         struct clock_hints hints, bool halted)
{
    const struct rate_bounds mean = mean_rate(seen);
    struct clock_measurement found = {.bounds = {seen->fastest, FASTEST_CORE_HZ},
                                      .is_written = seen->is_written};
    if (halted || (mean.least <= 0 && seen->fastest <= 0 && !seen->sleeping))
        return choose_within_bounds(found, claims, seen->fastest);

    const bool is_exact = mean.most < mean.least * EXACT_WIDTH;
    const struct rate_bounds awake = clock_rate_awake(mean, seen->count, seen->sleeping);
    const bool may_stop = seen->sleeping && !hints.runs_in_sleep && awake.least < FASTEST_CORE_HZ;
    const bool may_run = !may_stop || has_kept_pace(seen, mean);
    const struct clock_measurement steady = {.hertz = is_exact ? nominal(claims, mean) : 0,
                                             .basis = CLOCK_MEASURED,
                                             .sleep = seen->sleeping || hints.runs_in_sleep ? SLEEP_IS_COUNTED
                                                                                            : SLEEP_UNSEEN,
                                             .is_written = seen->is_written};
    if (may_hide_sleep(seen, claims, hints, mean)) {
        found.bounds.least = mean.least;
        return choose_within_bounds(found, claims, fmax(mean.least, claims->tick_cycles * 1000.0));
    }
    if (is_exact && !may_stop)
        return steady;

    const struct rate_bounds bounds = may_stop ? awake : mean;
    found.bounds.least = fmax(bounds.least, seen->fastest);
    found.bounds.most = fmax(fmin(bounds.most, FASTEST_CORE_HZ), found.bounds.least);
    found.sleep = may_stop ? SLEEP_IS_UNCOUNTED : steady.sleep;
    if (measure_by_tick(&found, seen, claims, mean))
        return found;
    if (is_exact && may_run &&
        (first_that_fits(claims, mean, OSCILLATOR_TOLERANCE) ||
         (!hints.stops_in_sleep && usual_for_tick(claims, mean, OSCILLATOR_TOLERANCE))))
        return steady;

    const double share = may_stop ? (double)MAX_OF(seen->count - seen->sleeping, 1) / (double)seen->count : 1;
    found = choose_within_bounds(
        found, claims, mean.most < 2 * mean.least ? (mean.least + mean.most) / 2 / share : seen->fastest);
    /* A mean over sleep and waking would be a whole number of MHz only by chance. */
    if (found.basis == CLOCK_GUESSED && is_exact && may_run && !hints.stops_in_sleep &&
        steady.hertz % 1000000 == 0)
        return steady;
    /* Uneven answers can look like a clock that stops, so trace gets to try that first. */
    if (found.basis == CLOCK_GUESSED && is_exact && !hints.stops_in_sleep && steady.hertz % 1000000 == 0)
        found.bounds.least = found.hertz = steady.hertz;
    else if (may_run)
        found.bounds.least = fmax(mean.least, seen->fastest);
    return found;
}

static struct claims read_claims(struct bus *bus, struct clock_hints hints)
{
    struct claims claims = {{hints.given, read_variable(bus, hints.variable), hints.fixed}, 0};
    if (bus_try_words(bus, SYST_RVR, &claims.tick_cycles, 1))
        claims.tick_cycles = (claims.tick_cycles & SYST_COUNT) + 1;
    return claims;
}

struct clock_measurement clock_measure(struct bus *bus, struct clock_hints hints)
{
    struct observation *seen = must_calloc(1, sizeof *seen);
    observe(seen, bus, hints);
    const struct claims claims = read_claims(bus, hints);
    const struct clock_measurement found = conclude(seen, &claims, hints, bus->status_seen & DHCSR_S_HALT);
    free(seen);
    return found;
}

uint32_t clock_stated(struct bus *bus, struct clock_hints hints)
{
    const uint32_t variable = hints.given ? hints.given : read_variable(bus, hints.variable);
    return variable ? variable : hints.fixed;
}

uint32_t clock_nominal(struct bus *bus, struct clock_hints hints, struct rate_bounds bounds)
{
    const struct claims claims = read_claims(bus, hints);
    return nominal(&claims, bounds);
}

const char *clock_obstacle(const struct clock_measurement *found)
{
    return found->is_written                    ? "the firmware clears the cycle counter"
           : found->sleep == SLEEP_IS_UNCOUNTED ? "it stops in sleep"
                                                : "the probe's answers come too unevenly";
}

unsigned clock_list_guesses(const struct clock_measurement *found, uint32_t guesses[CLOCK_GUESS_LIMIT])
{
    static const uint16_t usual_mhz[] = {1,   2,   4,   8,   12,  16,  20,  24,  25,  32,  36,
                                         40,  42,  48,  50,  56,  60,  64,  72,  80,  84,  90,
                                         96,  100, 108, 120, 128, 144, 150, 160, 168, 180, 200,
                                         216, 240, 250, 280, 300, 400, 480, 550, 600};
    const unsigned limit = found->basis == CLOCK_GUESSED ? CLOCK_GUESS_LIMIT : STATED_GUESS_LIMIT;
    unsigned count = 0;
    if (found->basis != CLOCK_GUESSED)
        guesses[count++] = found->hertz;
    for (double taken = -1; found->hertz && found->basis != CLOCK_MEASURED && count < limit; count++) {
        double nearest = HUGE_VAL;
        for (size_t i = 0; i < COUNT_OF(usual_mhz); i++) {
            const uint32_t hertz = usual_mhz[i] * UINT32_C(1000000);
            const double distance = fabs(log((double)hertz / found->hertz));
            if (distance > taken && distance < nearest && fits(hertz, found->bounds, OSCILLATOR_TOLERANCE) &&
                (found->basis == CLOCK_GUESSED || clocks_differ(hertz, found->hertz))) {
                nearest = distance;
                guesses[count] = hertz;
            }
        }
        if (nearest == HUGE_VAL)
            break;
        taken = nearest;
    }
    if (!count)
        guesses[count++] = found->hertz;
    return count;
}

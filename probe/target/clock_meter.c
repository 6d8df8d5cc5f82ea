#include "probe/target/clock_meter.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/target/registers.h"

#include <math.h>

#define SPAN_NS (250 * NS_PER_MS)
#define PAUSE_NS NS_PER_MS
#define END_SPAN_NS (25 * NS_PER_MS) /* the quickest reading in this much time at either end is used */
#define NOMINAL_TOLERANCE 0.003      /* a clock this close to a stated one is that one */
#define OSCILLATOR_TOLERANCE 0.03

static uint64_t host_now(void *context)
{
    (void)context;
    return host_now_ns();
}

static void host_sleep(void *context, uint64_t duration)
{
    (void)context;
    host_sleep_ns(duration);
}

const struct time_source host_time_source = {host_now, host_sleep, NULL};

struct counter_reading clock_read_counter(struct bus *bus, const struct time_source *time)
{
    struct counter_reading reading = {.asked = time->now_ns(time->context)};
    reading.cycles = bus_read(bus, DWT_CYCCNT);
    reading.answered = time->now_ns(time->context);
    return reading;
}

struct rate_bounds clock_rate_between(struct counter_reading first, struct counter_reading last)
{
    const double cycles = (double)(uint32_t)(last.cycles - first.cycles) * 1e9;
    return (struct rate_bounds){cycles / (double)MAX_OF(last.answered - first.asked, 1),
                                last.asked > first.answered ? cycles / (double)(last.asked - first.answered)
                                                            : HUGE_VAL};
}

struct observation {
    struct rate_bounds overall;
    double fastest; /* over any short stretch; the clock is at least this */
};

static bool is_quicker(struct counter_reading reading, struct counter_reading than)
{
    return reading.answered - reading.asked < than.answered - than.asked;
}

static struct observation observe(struct bus *bus, const struct time_source *time)
{
    struct observation seen = {0};
    struct counter_reading first = clock_read_counter(bus, time), last = first, previous = first;
    uint64_t start = first.asked;
    for (int restarts = 0; bus_fine(bus) && previous.asked - start < SPAN_NS;) {
        time->sleep_ns(time->context, PAUSE_NS);
        bus_read_status(bus);
        const struct counter_reading reading = clock_read_counter(bus, time);
        const bool fell =
            reading.cycles - previous.cycles > UINT32_MAX / 2; /* firmware may clear the counter */
        if (!fell)
            seen.fastest = fmax(seen.fastest, clock_rate_between(previous, reading).least);
        if (fell && restarts++ < 3)
            start = reading.asked;
        else if (fell)
            return (struct observation){.overall = {seen.fastest, HUGE_VAL}, .fastest = seen.fastest};
        if (reading.asked == start || (reading.asked - start < END_SPAN_NS && is_quicker(reading, first)))
            first = reading;
        if (last.asked < start + SPAN_NS - END_SPAN_NS || is_quicker(reading, last))
            last = reading;
        previous = reading;
    }
    seen.overall = clock_rate_between(first, last);
    return seen;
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

/* What the chip and the firmware say, the most trusted first; 0 where they say nothing. */
static void gather_claims(struct bus *bus, struct clock_hints hints, double at_least, double claims[3])
{
    static const double tick_rates[] = {100, 1000, 10000};
    uint32_t variable = 0, reload;
    if (hints.variable && !bus_try_words(bus, hints.variable & ~3U, &variable, 1))
        variable = 0;
    claims[0] = hints.fixed;
    claims[1] = variable <= 2000000000 ? variable : 0;
    claims[2] = 0;
    /* A reload value that makes a whole number of MHz at a usual tick rate. */
    for (size_t i = 0; claims[2] == 0 && i < COUNT_OF(tick_rates) && bus_try_words(bus, SYST_RVR, &reload, 1);
         i++) {
        const double clock = ((reload & 0xffffff) + 1.0) * tick_rates[i];
        if (clock >= at_least && clock <= 1e9 && fmod(clock, 1e6) == 0)
            claims[2] = clock;
    }
}

struct clock_measurement clock_measure(struct bus *bus, struct clock_hints hints,
                                       const struct time_source *time)
{
    const struct observation seen = observe(bus, time);
    const bool slept = bus->status_seen & DHCSR_S_SLEEP && !hints.runs_in_sleep;
    const bool steady =
        seen.overall.least > 0 && seen.overall.most < HUGE_VAL && !(bus->status_seen & DHCSR_S_HALT);
    const double at_least = seen.fastest * (1 - OSCILLATOR_TOLERANCE);
    double claims[3];
    gather_claims(bus, hints, at_least, claims);

    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        const double claim = claims[i], tolerance = slept ? OSCILLATOR_TOLERANCE : NOMINAL_TOLERANCE;
        if (steady && claim >= seen.overall.least * (1 - tolerance) &&
            claim <= seen.overall.most * (1 + tolerance))
            return (struct clock_measurement){(uint32_t)claim, CLOCK_MEASURED};
        if (claim > 0 && claim >= at_least && (slept || !steady))
            return (struct clock_measurement){(uint32_t)claim, CLOCK_STATED};
    }
    if (steady && (!slept || at_least <= seen.overall.most))
        return (struct clock_measurement){roundest(seen.overall), CLOCK_MEASURED};
    return (struct clock_measurement){(uint32_t)fmin(seen.fastest, UINT32_MAX),
                                      seen.fastest > 0 ? CLOCK_AT_LEAST : CLOCK_UNKNOWN};
}

/* The clock meter, against a pretended core and a pretended host clock. */
#include "probe/base/memory.h"
#include "probe/target/clock_meter.h"
#include "probe/target/registers.h"
#include "tests/support/unit.h"

#include <math.h>

enum {
    CLOCK_VARIABLE = 0x20000010
};

struct world {
    struct adapter adapter;
    uint64_t seed, now;
    double hertz;
    uint64_t awake_ns; /* in each millisecond; 0 for all of it */
    bool counts_in_sleep, halted;
    uint64_t cleared_at; /* the firmware zeroes the counter then */
    uint32_t slowest_trip_ns, variable, reload;
};

static uint32_t counter(const struct world *world)
{
    const uint64_t time =
        world->cleared_at && world->now > world->cleared_at ? world->now - world->cleared_at : world->now;
    const bool stops = world->awake_ns && !world->counts_in_sleep;
    const uint64_t running =
        stops ? time / 1000000 * world->awake_ns + MIN_OF(time % 1000000, world->awake_ns) : time;
    /* It starts near its end, so that every measurement sees it wrap. */
    const uint32_t start = time == world->now ? (world->cleared_at ? 0 : 0xffff0000) : 0;
    return world->halted ? 1234 : start + (uint32_t)(uint64_t)((double)running * world->hertz / 1e9);
}

static enum outcome read_words(struct adapter *adapter, struct memory_port port, uint32_t address,
                               uint32_t *words, size_t count, struct error *error)
{
    struct world *world = (struct world *)adapter;
    (void)port, (void)count, (void)error;
    world->now += random_between(&world->seed, 20000, world->slowest_trip_ns / 2);
    const bool asleep = world->awake_ns && world->now % 1000000 >= world->awake_ns;
    if (address == DHCSR)
        *words = (asleep ? DHCSR_S_SLEEP : 0) | (world->halted ? DHCSR_S_HALT : 0);
    else
        *words = address == DWT_CYCCNT ? counter(world)
                 : address == SYST_RVR ? world->reload
                                       : world->variable;
    world->now += random_between(&world->seed, 20000, world->slowest_trip_ns / 2);
    return OUTCOME_OK;
}

static uint64_t now(void *context)
{
    return ((struct world *)context)->now;
}

static void pass(void *context, uint64_t duration)
{
    ((struct world *)context)->now += duration;
}

static struct clock_measurement measure(struct world world, struct clock_hints hints)
{
    static const struct adapter_ops ops = {.read = read_words};

    world.adapter.ops = &ops;
    world.slowest_trip_ns = world.slowest_trip_ns ? world.slowest_trip_ns : 400000;
    hints.variable = world.variable ? CLOCK_VARIABLE : 0;
    struct bus bus = {.adapter = &world.adapter};
    const struct clock_measurement found =
        clock_measure(&bus, hints, &(struct time_source){now, pass, &world});
    assert_in_range(world.now, 250000000, 500000000);
    return found;
}

static void expect(struct clock_measurement found, double hertz, double tolerance, enum clock_basis basis)
{
    if (fabs(found.hertz - hertz) > tolerance * hertz || found.basis != basis)
        fail_msg("got %u Hz on basis %d, want %.0f on basis %d", found.hertz, found.basis, hertz, basis);
}

static void a_running_clock_is_measured_whatever_the_jitter(void **state)
{
    (void)state;
    static const double clocks[] = {4e6, 16e6, 72e6, 168e6};
    for (uint64_t seed = 0; seed < 40; seed++) {
        expect(measure((struct world){.seed = seed, .hertz = clocks[seed % 4]}, (struct clock_hints){0}),
               clocks[seed % 4], 0, CLOCK_MEASURED);
        expect(measure((struct world){.seed = seed, .hertz = 480e6, .slowest_trip_ns = 3000000},
                       (struct clock_hints){0}),
               480e6, 0.006, CLOCK_MEASURED);
    }
}

static void the_counter_outranks_what_the_firmware_says(void **state)
{
    (void)state;
    expect(measure((struct world){.hertz = 168e6, .variable = 16000000}, (struct clock_hints){0}), 168e6, 0,
           CLOCK_MEASURED);
    expect(measure((struct world){.hertz = 16e6, .variable = 168000000}, (struct clock_hints){0}), 16e6, 0,
           CLOCK_MEASURED);
    expect(measure((struct world){.hertz = 16.2e6, .variable = 16000000}, (struct clock_hints){0}), 16.2e6, 0,
           CLOCK_MEASURED);
    expect(measure((struct world){.hertz = 73728000, .variable = 73728000}, (struct clock_hints){0}),
           73728000, 0, CLOCK_MEASURED);
}

static void a_core_that_mostly_sleeps_is_not_taken_for_a_slow_one(void **state)
{
    (void)state;
    const struct world sleepy = {.hertz = 64e6, .awake_ns = 170000};
    struct world world = sleepy;
    expect(measure(world, (struct clock_hints){.fixed = 64000000}), 64e6, 0, CLOCK_STATED);
    world.variable = 64000000;
    expect(measure(world, (struct clock_hints){0}), 64e6, 0, CLOCK_STATED);
    world.variable = 4000000; /* never updated since reset */
    world.reload = 63999;
    expect(measure(world, (struct clock_hints){0}), 64e6, 0, CLOCK_STATED);

    const struct clock_measurement unaided = measure(sleepy, (struct clock_hints){0});
    assert_int_equal(unaided.basis, CLOCK_AT_LEAST);
    assert_in_range(unaided.hertz, 10000000, 64000000);

    world = sleepy;
    world.counts_in_sleep = true;
    expect(measure(world, (struct clock_hints){0}), 64e6, 0, CLOCK_MEASURED);
    world.variable = 170000000;
    expect(measure(world, (struct clock_hints){.runs_in_sleep = true}), 64e6, 0, CLOCK_MEASURED);
}

static void a_counter_that_is_cleared_or_stands_still_gives_no_false_clock(void **state)
{
    (void)state;
    expect(measure((struct world){.hertz = 72e6, .cleared_at = 100000000}, (struct clock_hints){0}), 72e6, 0,
           CLOCK_MEASURED);
    expect(measure((struct world){.halted = true}, (struct clock_hints){0}), 0, 0, CLOCK_UNKNOWN);
    expect(measure((struct world){.halted = true, .variable = 8000000}, (struct clock_hints){0}), 8e6, 0,
           CLOCK_STATED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_clock_is_measured_whatever_the_jitter),
        cmocka_unit_test(the_counter_outranks_what_the_firmware_says),
        cmocka_unit_test(a_core_that_mostly_sleeps_is_not_taken_for_a_slow_one),
        cmocka_unit_test(a_counter_that_is_cleared_or_stands_still_gives_no_false_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

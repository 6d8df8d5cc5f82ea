/* The clock meter, against a pretended core and a pretended host clock. */
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/swo/clock_choice.h"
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
    uint64_t cleared_every_ns;
    uint32_t slowest_trip_ns, variable, reload;
    uint32_t tick_divider; /* of the core's clock; 0 while SysTick is off */
    bool tick_stops_in_sleep;
    bool answers_by_frame; /* at about the same point of each millisecond */
};

static uint32_t counter(const struct world *world)
{
    const uint64_t time = world->cleared_every_ns ? world->now % world->cleared_every_ns
                          : world->cleared_at && world->now > world->cleared_at
                              ? world->now - world->cleared_at
                              : world->now;
    const bool stops = world->awake_ns && !world->counts_in_sleep;
    const uint64_t running =
        stops ? time / 1000000 * world->awake_ns + MIN_OF(time % 1000000, world->awake_ns) : time;
    /* It starts near its end, so that every measurement sees it wrap. */
    const uint32_t start =
        time == world->now ? (world->cleared_at || world->cleared_every_ns ? 0 : 0xffff0000) : 0;
    return world->halted ? 1234 : start + (uint32_t)(uint64_t)((double)running * world->hertz / 1e9);
}

static uint32_t tick_counter(const struct world *world)
{
    const uint64_t cycles = world->tick_stops_in_sleep ? counter(world) + 0x10000U
                                                       : (uint64_t)((double)world->now * world->hertz / 1e9);
    return world->tick_divider
               ? world->reload - (uint32_t)(cycles / world->tick_divider % (world->reload + 1))
               : 0;
}

static enum adapter_status read_words(struct adapter *adapter, struct memory_port port, uint32_t address,
                                      uint32_t *words, size_t count, struct error *error)
{
    struct world *world = (struct world *)adapter;
    (void)port, (void)count, (void)error;
    world->now += random_between(&world->seed, 20000, world->slowest_trip_ns / 2);
    if (world->answers_by_frame)
        world->now += 1000000 - world->now % 1000000 + random_between(&world->seed, 100000, 140000);
    const bool asleep = world->awake_ns && world->now % 1000000 >= world->awake_ns;
    if (address == DHCSR)
        *words = (asleep ? DHCSR_S_SLEEP : 0) | (world->halted ? DHCSR_S_HALT : 0);
    else
        *words = address == DWT_CYCCNT               ? counter(world)
                 : address == SYST_RVR               ? world->reload
                 : address == SYST_CVR               ? tick_counter(world)
                 : asleep && !world->counts_in_sleep ? 0
                                                     : world->variable;
    world->now += random_between(&world->seed, 20000, world->slowest_trip_ns / 2);
    return ADAPTER_OK;
}

static struct world *measured;

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names for them */
uint64_t __wrap_host_now_ns(void);
uint64_t __wrap_host_now_ns(void)
{
    return measured->now;
}

void __wrap_host_sleep_ns(uint64_t duration);
void __wrap_host_sleep_ns(uint64_t duration)
{
    measured->now += duration;
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

static struct clock_measurement measure(struct world world, struct clock_hints hints)
{
    static const struct memory_ops ops = {.read = read_words};

    world.adapter.memory = &ops;
    world.slowest_trip_ns = world.slowest_trip_ns ? world.slowest_trip_ns : 400000;
    hints.variable = world.variable ? CLOCK_VARIABLE : 0;
    struct bus bus = {.adapter = &world.adapter};
    measured = &world;
    const struct clock_measurement found = clock_measure(&bus, hints);
    measured = NULL;
    assert_in_range(world.now, hints.given ? 30000000 : 250000000, 500000000);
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
    world.slowest_trip_ns = 60000; /* for enough polls to rule out a tick of 2 kHz */
    expect(measure(world, (struct clock_hints){0}), 64e6, 0, CLOCK_STATED);

    const struct clock_measurement unaided = measure(sleepy, (struct clock_hints){0});
    assert_int_equal(unaided.basis, CLOCK_GUESSED);
    assert_true(unaided.bounds.least <= 64e6 && unaided.bounds.most >= 64e6);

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

/* Its rate is no usual one, and SystemCoreClock is as after reset. */
static void readings_that_are_locked_to_the_tick_do_not_prove_that_the_core_never_sleeps(void **state)
{
    (void)state;
    const struct clock_hints hints = {.stops_in_sleep = true};
    struct world world = {
        .hertz = 16e6, .awake_ns = 500000, .tick_divider = 1, .reload = 15999, .answers_by_frame = true};
    const struct clock_measurement unaided = measure(world, hints);
    assert_int_equal(unaided.basis, CLOCK_GUESSED);
    assert_int_equal(unaided.hertz, 16000000);
    world.variable = 16000000;
    expect(measure(world, hints), 16e6, 0, CLOCK_STATED);
    world.awake_ns = world.variable = 0;
    expect(measure(world, hints), 16e6, 0, CLOCK_MEASURED);
}

static void systick_gives_the_clock_that_sleep_or_clearing_hides(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        const struct world ticking = {.seed = seed,
                                      .hertz = 24e6,
                                      .variable = 4000000,
                                      .tick_divider = 1,
                                      .reload = seed % 2 ? 15999 : 47999,
                                      .slowest_trip_ns = 150000};
        struct world world = ticking;
        world.awake_ns = 300000;
        expect(measure(world, (struct clock_hints){.stops_in_sleep = true}), 24e6, 0, CLOCK_MEASURED);
        expect(measure(world, (struct clock_hints){.fixed = 32000000, .given = 28000000}), 24e6, 0,
               CLOCK_MEASURED);
        world.tick_divider = 8;
        expect(measure(world, (struct clock_hints){0}), 24e6, 0, CLOCK_MEASURED);
        world = ticking;
        world.cleared_every_ns = seed < 4 ? 433000 : 100100000;
        const struct clock_measurement found = measure(world, (struct clock_hints){0});
        assert_int_equal(found.hertz, 24000000);
        assert_true(found.is_written && found.basis != CLOCK_GUESSED);
    }
}

/* A reload value of 1999 is 1 kHz on an eighth of 16 MHz, and 10 kHz on 20 MHz. */
static void a_reload_value_that_fits_two_clocks_names_neither(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        const struct world world = {.seed = seed,
                                    .hertz = 16e6,
                                    .awake_ns = 300000,
                                    .reload = 1999,
                                    .tick_divider = 8,
                                    .tick_stops_in_sleep = true};
        assert_int_equal(measure(world, (struct clock_hints){.stops_in_sleep = true}).basis, CLOCK_GUESSED);
    }
}

static void a_clock_that_nothing_tells_is_only_guessed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 9; seed++) {
        const struct world worlds[] = {
            {.seed = seed, .hertz = 72e6, .cleared_every_ns = 433000, .slowest_trip_ns = 100000},
            {.seed = seed, .hertz = 72e6, .awake_ns = 400000},
            {.seed = seed,
             .hertz = 72e6,
             .awake_ns = 125000,
             .reload = 999999,
             .tick_divider = 1,
             .tick_stops_in_sleep = true}};
        const struct clock_measurement found =
            measure(worlds[seed % 3], (struct clock_hints){.stops_in_sleep = true});
        uint32_t guesses[CLOCK_GUESS_LIMIT];
        bool is_listed = false;
        for (unsigned count = clock_list_guesses(&found, guesses); count--;)
            is_listed |= guesses[count] == 72000000;
        assert_int_equal(found.basis, CLOCK_GUESSED);
        assert_true(is_listed);
    }
}

/* Readings each 20 ms and polls each 0.5 ms, for 40 s, of a core that is awake for a fifth of the time.
 * Its clock is 64 MHz for 10 s. */
static enum clock_opinion watch_sleepy_core(double hertz, uint64_t seed)
{
    const struct clock_measurement clock = {
        .hertz = 64000000, .basis = CLOCK_STATED, .sleep = SLEEP_IS_UNCOUNTED};
    struct clock_watch watch = {0};
    struct bus bus = {0};
    enum clock_opinion opinion = CLOCK_AS_BEFORE;
    const uint64_t change = 10000000000;
    uint64_t cycles = 0, time = 1;
    for (; time < 4 * change && opinion == CLOCK_AS_BEFORE; time += 20000000) {
        for (int i = 0; i < 40; i++, bus.polls++)
            bus.sleeping_polls += random_next(&seed) % 5 != 0;
        cycles += (uint64_t)((time < change ? 64e6 : hertz) / 250);
        const struct counter_reading reading = {(uint32_t)cycles, time, time + 100000};
        opinion = clock_watch_review(&watch, reading, &bus, &clock, SCRUTINY_FULL);
    }
    if (opinion != CLOCK_AS_BEFORE)
        assert_in_range(time, change, change + watch.unnoticed_ns + 40000000);
    return opinion;
}

static void a_change_of_a_clock_that_stops_in_sleep_is_noticed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        assert_int_equal(watch_sleepy_core(64e6, seed), CLOCK_AS_BEFORE);
        assert_int_equal(watch_sleepy_core(50e6, seed), CLOCK_CHANGED_SLOWLY);
        assert_int_equal(watch_sleepy_core(32e6, seed), CLOCK_CHANGED_SLOWLY);
        assert_int_equal(watch_sleepy_core(128e6, seed), CLOCK_CHANGED_SLOWLY);
    }
}

static void a_cleared_counter_is_no_change_of_clock(void **state)
{
    (void)state;
    const struct clock_measurement clock = {.hertz = 24000000, .basis = CLOCK_MEASURED};
    static const uint32_t counts[] = {5000000, 5480000, 1000, 2000, 3000, 4000};
    struct clock_watch watch = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const struct counter_reading reading = {counts[i], 1 + i * 20000000, 100000 + i * 20000000};
        assert_int_equal(clock_watch_review(&watch, reading, &(struct bus){0}, &clock, SCRUTINY_FULL),
                         i == 2 ? CLOCK_IS_WRITTEN : CLOCK_AS_BEFORE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_clock_is_measured_whatever_the_jitter),
        cmocka_unit_test(the_counter_outranks_what_the_firmware_says),
        cmocka_unit_test(a_core_that_mostly_sleeps_is_not_taken_for_a_slow_one),
        cmocka_unit_test(a_counter_that_is_cleared_or_stands_still_gives_no_false_clock),
        cmocka_unit_test(readings_that_are_locked_to_the_tick_do_not_prove_that_the_core_never_sleeps),
        cmocka_unit_test(systick_gives_the_clock_that_sleep_or_clearing_hides),
        cmocka_unit_test(a_reload_value_that_fits_two_clocks_names_neither),
        cmocka_unit_test(a_clock_that_nothing_tells_is_only_guessed),
        cmocka_unit_test(a_change_of_a_clock_that_stops_in_sleep_is_noticed),
        cmocka_unit_test(a_cleared_counter_is_no_change_of_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "probe/base/host.h"
#include "probe/record/ring.h"
#include "tests/support/unit.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    STRESS_RECORDS = 30000,
    SEED = 7,
};

struct rig {
    struct ring *ring;
    atomic_uint times_full;
    struct wakeup taken;
    uint8_t pattern[2 * RECORD_MAX_SIZE]; /* payloads are slices of it */
};

struct slice {
    uint32_t start;
    uint32_t size;
};

static int set_up(void **state)
{
    struct error error;
    struct rig *rig = test_calloc(1, sizeof *rig);
    uint64_t seed = SEED;
    for (size_t i = 0; i < sizeof rig->pattern; i++)
        rig->pattern[i] = (uint8_t)random_next(&seed);
    rig->ring = ring_create(RING_MIN_CAPACITY, &error);
    *state = rig;
    return rig->ring && wakeup_open(&rig->taken, &error) ? 0 : -1;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ring_destroy(rig->ring);
    wakeup_close(&rig->taken);
    test_free(rig);
    return 0;
}

static struct slice next_slice(uint64_t *seed)
{
    static const uint32_t largest[] = {0, 9, 9, 100, 100, 1000, 5000, RECORD_MAX_SIZE};
    const uint32_t most = largest[random_between(seed, 0, 7)];
    const uint32_t start = random_between(seed, 0, RECORD_MAX_SIZE);
    return (struct slice){start, random_between(seed, 0, 9) ? random_between(seed, 0, most) : most};
}

static void put(struct rig *rig, uint32_t type, struct slice slice)
{
    uint8_t *place;
    while (!(place = ring_reserve(rig->ring, slice.size))) {
        atomic_fetch_add(&rig->times_full, 1);
        ring_wait_for_room(rig->ring);
    }
    memcpy(place, rig->pattern + slice.start, slice.size);
    ring_commit(rig->ring, type, slice.size);
}

static void expect(struct rig *rig, uint32_t type, struct slice slice)
{
    const struct record record = ring_next(rig->ring);
    assert_int_equal(record.type, type);
    assert_int_equal(record.size, slice.size);
    assert_int_equal(memcmp(record.payload, rig->pattern + slice.start, slice.size), 0);
}

static void *produce(void *argument)
{
    struct rig *rig = argument;
    uint64_t seed = SEED;
    for (uint32_t i = 0; i < STRESS_RECORDS; i++) {
        put(rig, i, next_slice(&seed));
        if (i % 7 == 0)
            ring_flush(rig->ring);
    }
    ring_flush(rig->ring);
    return NULL;
}

static void two_threads_agree_across_wrap_around_and_when_full(void **state)
{
    struct rig *rig = *state;
    struct error error;
    pthread_t producer;
    assert_true(host_start_thread(&producer, produce, rig, &error));
    uint64_t seed = SEED, total = 0;
    for (uint32_t i = 0; i < STRESS_RECORDS; i++) {
        /* The producer gets a head start, so that it is sure to run into a full ring. */
        while (atomic_load(&rig->times_full) == 0)
            host_sleep_ns(NS_PER_MS);
        const struct slice slice = next_slice(&seed);
        expect(rig, i, slice);
        total += slice.size;
    }
    pthread_join(producer, NULL);
    assert_true(total > 100 * RING_MIN_CAPACITY);
}

static void *produce_in_lockstep(void *argument)
{
    struct rig *rig = argument;
    for (uint32_t i = 0; i < STRESS_RECORDS / 10; i++) {
        put(rig, i, (struct slice){i, 8});
        ring_flush(rig->ring);
        wakeup_wait(&rig->taken, -1);
    }
    return NULL;
}

/* No later record comes to the rescue here, so one lost wake-up would hang. */
static void a_flush_always_wakes_the_consumer(void **state)
{
    struct rig *rig = *state;
    struct error error;
    pthread_t producer;
    assert_true(host_start_thread(&producer, produce_in_lockstep, rig, &error));
    for (uint32_t i = 0; i < STRESS_RECORDS / 10; i++) {
        expect(rig, i, (struct slice){i, 8});
        wakeup_signal(&rig->taken);
    }
    pthread_join(producer, NULL);
}

static void a_record_keeps_its_room_until_the_next_is_asked_for(void **state)
{
    struct rig *rig = *state;
    const struct slice quarter = {1, RING_MIN_CAPACITY / 4 - 8};
    for (uint32_t i = 0; i < 4; i++)
        put(rig, i, quarter);
    assert_int_equal(ring_room(rig->ring), 0);
    expect(rig, 0, quarter);
    assert_null(ring_reserve(rig->ring, 0));
    expect(rig, 1, quarter);
    assert_non_null(ring_reserve(rig->ring, quarter.size));
    assert_null(ring_reserve(rig->ring, quarter.size + 1));
}

static void an_interrupt_ends_the_wait_for_room(void **state)
{
    struct rig *rig = *state;
    for (uint32_t i = 0; i < 3; i++)
        put(rig, i, (struct slice){0, RECORD_MAX_SIZE});
    ring_interrupt(rig->ring);
    ring_wait_for_room(rig->ring);
    assert_null(ring_reserve(rig->ring, RECORD_MAX_SIZE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_record_keeps_its_room_until_the_next_is_asked_for, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_interrupt_ends_the_wait_for_room, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_flush_always_wakes_the_consumer, set_up, tear_down),
        cmocka_unit_test_setup_teardown(two_threads_agree_across_wrap_around_and_when_full, set_up,
                                        tear_down),
    };
    alarm(120); /* only ends a hang */
    return cmocka_run_group_tests(tests, NULL, NULL);
}

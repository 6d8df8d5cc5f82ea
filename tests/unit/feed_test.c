#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/record/feed.h"
#include "tests/support/note.h"
#include "tests/support/unit.h"

#include <unistd.h>

enum {
    CHUNK_SIZE = 10000,
    CHUNKS_TO_OVERFILL = 2 * RING_MIN_CAPACITY / CHUNK_SIZE,
};

/* Each chunk of trace starts with its offset in the stream, so the consumer can check what a gap claims. */
struct rig {
    struct ring *ring;
    struct feed *feed;
    pthread_t producer;
    uint64_t offered;
    uint64_t labels_offered;
    /* The consumer's. */
    uint64_t accounted;
    uint64_t labels;
    unsigned gaps;
};

static struct rig rig_open(enum source_timing timing)
{
    struct error error;
    struct rig rig = {.ring = ring_create(RING_MIN_CAPACITY, &error)};
    assert_non_null(rig.ring);
    rig.feed = feed_create(rig.ring, timing, 0, &error);
    assert_non_null(rig.feed);
    return rig;
}

static void rig_close(const struct rig *rig)
{
    feed_destroy(rig->feed);
    ring_destroy(rig->ring);
}

static bool offer(struct rig *rig, size_t size)
{
    uint8_t *place = feed_reserve(rig->feed);
    if (!place)
        return false;
    store_le64(place, rig->offered);
    feed_commit(rig->feed, FIRST_SWO, size);
    rig->offered += size;
    return true;
}

static void offer_label(struct rig *rig)
{
    uint8_t payload[NOTE_MAX_SIZE];
    const struct record label =
        note_record(payload, RECORD_LABEL, (uint32_t)rig->labels_offered++, rig->offered, "a task");
    feed_record(rig->feed, &label);
}

static void overfill(struct rig *rig)
{
    for (int i = 0; i < CHUNKS_TO_OVERFILL; i++)
        assert_true(offer(rig, CHUNK_SIZE));
}

static enum record_type consume(struct rig *rig)
{
    const struct record record = ring_next(rig->ring);
    struct note note;
    if (record.type == RECORD_TRACE) {
        assert_int_equal(load_le64(record.payload), rig->accounted);
        rig->accounted += record.size;
        return RECORD_TRACE;
    }
    assert_true(note_decode(&record, &note));
    if (record.type == RECORD_GAP) {
        assert_int_equal(note.what, GAP_RING);
        rig->accounted += note.value;
        rig->gaps++;
    } else if (record.type == RECORD_LABEL) {
        assert_int_equal(note.what, rig->labels++);
        assert_int_equal(note.value, rig->accounted);
    }
    return (enum record_type)record.type;
}

/* Runs the producer on a thread, and expects every byte and label to be accounted for. */
static void consume_all_from(struct rig *rig, void *(*produce)(void *))
{
    struct error error;
    assert_true(host_start_thread(&rig->producer, produce, rig, &error));
    while (consume(rig) != RECORD_END)
        continue;
    pthread_join(rig->producer, NULL);
    assert_int_equal(rig->accounted, rig->offered);
    assert_int_equal(rig->labels, rig->labels_offered);
}

static void *finish(void *argument)
{
    const struct rig *rig = argument;
    feed_finish(rig->feed, NULL);
    return NULL;
}

static void *flood(void *argument)
{
    struct rig *rig = argument;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        offer(rig, random_between(&seed, 8, RECORD_MAX_SIZE));
        if (random_between(&seed, 0, 20) == 0)
            offer_label(rig);
        feed_tick(rig->feed);
    }
    return finish(rig);
}

static void one_gap_counts_the_dropped_bytes_before_the_next_that_pass(void **state)
{
    (void)state;
    struct rig rig = rig_open(TIMING_LIVE);
    overfill(&rig);
    while (!feed_make_room(rig.feed)) {
        assert_true(offer(&rig, CHUNK_SIZE));
        assert_int_not_equal(consume(&rig), RECORD_GAP);
    }
    assert_true(offer(&rig, CHUNK_SIZE));
    while (consume(&rig) != RECORD_GAP)
        continue;
    assert_int_equal(rig.accounted, rig.offered - CHUNK_SIZE);
    assert_int_equal(consume(&rig), RECORD_HOST_TIME);
    assert_int_equal(consume(&rig), RECORD_TRACE);
    consume_all_from(&rig, finish);
    assert_int_equal(rig.gaps, 1);
    rig_close(&rig);
}

static void a_drop_at_the_very_end_is_reported(void **state)
{
    (void)state;
    struct rig rig = rig_open(TIMING_LIVE);
    overfill(&rig);
    consume_all_from(&rig, finish);
    assert_int_equal(rig.gaps, 1);
    rig_close(&rig);
}

static void notes_outlast_a_full_ring_without_waiting(void **state)
{
    (void)state;
    struct rig rig = rig_open(TIMING_LIVE);
    overfill(&rig);
    for (size_t i = 0; i < RING_MIN_CAPACITY / 16; i++)
        offer_label(&rig);
    overfill(&rig);
    consume_all_from(&rig, finish);
    assert_int_equal(rig.gaps, 2);
    rig_close(&rig);
}

static void a_live_flood_is_accounted_for_to_the_byte(void **state)
{
    (void)state;
    struct rig rig = rig_open(TIMING_LIVE);
    overfill(&rig);
    consume_all_from(&rig, flood);
    assert_true(rig.gaps > 0);
    rig_close(&rig);
}

static void a_source_that_can_wait_drops_nothing(void **state)
{
    (void)state;
    for (enum source_timing timing = TIMING_NONE; timing <= TIMING_LOOSE; timing++) {
        struct rig rig = rig_open(timing);
        consume_all_from(&rig, flood);
        assert_int_equal(rig.gaps, 0);
        rig_close(&rig);
    }
}

static void an_abandoned_feed_waits_for_nobody(void **state)
{
    (void)state;
    struct rig rig = rig_open(TIMING_NONE);
    feed_abandon(rig.feed);
    while (offer(&rig, CHUNK_SIZE))
        continue;
    for (size_t i = 0; i < RING_MIN_CAPACITY / 16; i++)
        offer_label(&rig);
    assert_false(feed_tick(rig.feed));
    feed_finish(rig.feed, NULL);
    rig_close(&rig);
}

static void the_link_state_is_told_only_when_it_changes(void **state)
{
    (void)state;
    static const char *const told[] = {"closed", "refused", "", "refused"};
    struct rig rig = rig_open(TIMING_NONE);
    feed_link_up(rig.feed);
    for (size_t i = 0; i < 8; i++) {
        if (told[i / 2][0])
            feed_link_down(rig.feed, told[i / 2]);
        else
            feed_link_up(rig.feed);
    }
    feed_finish(rig.feed, NULL);
    for (size_t i = 0; i < 4; i++) {
        const struct record record = ring_next(rig.ring);
        struct note note;
        assert_true(record.type == RECORD_LINK && note_decode(&record, &note));
        assert_int_equal(note.what, told[i][0] ? LINK_DOWN : LINK_UP);
        assert_string_equal(note.text, told[i]);
    }
    assert_int_equal(consume(&rig), RECORD_END);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_gap_counts_the_dropped_bytes_before_the_next_that_pass),
        cmocka_unit_test(a_drop_at_the_very_end_is_reported),
        cmocka_unit_test(notes_outlast_a_full_ring_without_waiting),
        cmocka_unit_test(a_live_flood_is_accounted_for_to_the_byte),
        cmocka_unit_test(a_source_that_can_wait_drops_nothing),
        cmocka_unit_test(an_abandoned_feed_waits_for_nobody),
        cmocka_unit_test(the_link_state_is_told_only_when_it_changes),
    };
    alarm(120); /* only ends a hang */
    return cmocka_run_group_tests(tests, NULL, NULL);
}

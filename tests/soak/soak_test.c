/* What takes weeks to show, and cannot be reached through a file of trace in a moment. */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/record/feed.h"
#include "src/format/format.h"
#include "src/instruments/instrument.h"
#include "src/saved/snapshot_codec.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "ui/frozen_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CLOCK_HZ UINT64_C(480000000)
#define MONTH_SECONDS UINT64_C(2592000)

static void a_drop_of_over_4_gib_is_counted_to_the_byte(void **state)
{
    (void)state;
    struct replay replay;
    replay_start(&replay, (struct pipeline_options){0}, TIMING_LIVE);
    feed_script(&replay, "=0 +9 >44 +9 <44 +9");
    replay_note(&replay, RECORD_GAP, GAP_RING, UINT64_C(50000000001), NULL);
    replay_end(&replay);
    assert_int_equal(replay.total->losses.ring_drops, 1);
    assert_int_equal(replay.total->losses.ring_bytes, UINT64_C(50000000001));
    replay_free(&replay);
}

static const struct diagnostic *reset_over_and_over(struct replay *replay, uint64_t resets)
{
    replay_start(replay, (struct pipeline_options){0}, TIMING_LIVE);
    for (uint64_t reset = 1; reset <= resets; reset++) {
        replay_note(replay, RECORD_HOST_TIME, 0, reset * 100000000000, NULL);
        replay_note(replay, RECORD_MARK, MARK_RESET, 0, NULL);
    }
    replay_end(replay);
    assert_true(replay->latest->marks[replay->latest->mark_count - 1].seconds == (double)resets * 100);
    return figures_diagnostic(replay->total, "many-marks");
}

static void the_oldest_marks_go_with_a_note(void **state)
{
    (void)state;
    struct replay replay;
    assert_null(reset_over_and_over(&replay, 10000));
    assert_int_equal(replay.latest->mark_count, 10000);
    replay_free(&replay);
    assert_non_null(strstr(reset_over_and_over(&replay, 15001)->message, "the oldest 10000."));
    assert_int_equal(replay.latest->mark_count, 5001);
    replay_free(&replay);
}

static void the_oldest_frozen_snapshot_goes(void **state)
{
    (void)state;
    struct replay replay;
    struct frozen_list frozen_list = {0};
    replay_start(&replay, (struct pipeline_options){.interval = 1}, TIMING_LIVE);
    for (uint64_t second = 1; second <= 20; second++) {
        replay_note(&replay, RECORD_HOST_TIME, 0, second * NS_PER_SECOND, NULL);
        assert_int_equal(frozen_list_keep(&frozen_list, replay.latest, false), MIN_OF(second, 9));
    }
    replay_free(&replay);
    assert_int_equal(frozen_list.pages[0].snapshot->windows, 12);
    frozen_list_clear(&frozen_list);
}

static void a_long_name_is_cut(void **state)
{
    (void)state;
    char name[500] = "";
    memset(name, 'n', sizeof name - 1);
    struct replay replay;
    replay_start(&replay, (struct pipeline_options){0}, TIMING_NONE);
    feed_script(&replay, "=0 +9 t7 +9");
    replay_note(&replay, RECORD_LABEL, LABEL_TASK, 7, name);
    replay_end(&replay);
    assert_int_equal(strlen(replay.total->tasks[0].name), 63);
    replay_free(&replay);
}

static void too_large_a_snapshot_is_not_gathered(void **state)
{
    (void)state;
    for (uint32_t excess = 0; excess < 2; excess++) {
        struct snapshot_pieces pieces = {0};
        snapshot_pieces_add(
            &pieces, &(struct snapshot_piece){(UINT32_C(256) << 20) + excess, 0, (const uint8_t *)"", 1});
        assert_int_equal(pieces.whole.size, !excess);
        assert_null(snapshot_pieces_join(&pieces));
        free(pieces.whole.bytes);
    }
}

static void short_calls_add_to_a_month_without_drift(void **state)
{
    (void)state;
    const struct epoch epoch = {.clock_hz = CLOCK_HZ};
    struct time_sum sum = time_sum_of((double)(MONTH_SECONDS * CLOCK_HZ), epoch);
    for (int call = 0; call < 480000; call++)
        time_sum_add(&sum, time_sum_of(50, epoch));
    assert_true(sum.cycles == (double)(MONTH_SECONDS * CLOCK_HZ + 24000000));
    assert_true(fabs(sum.seconds - (double)MONTH_SECONDS - 0.05) < 2e-9);
}

static void a_figure_keeps_its_kind_and_53_bits(void **state)
{
    (void)state;
    const uint64_t most = (UINT64_C(1) << 53) - 1;
    const uint64_t values[] = {0, UINT64_C(1) << 48, MONTH_SECONDS * CLOCK_HZ + 1, most, UINT64_MAX};
    for (enum step_figure figure = 0; figure < STEP_FIGURE_COUNT; figure++) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            const struct step step = step_of_figure(0, figure, values[i]);
            assert_int_equal(step.detail % STEP_FIGURE_COUNT, figure);
            assert_int_equal(step_wide_value(&step), MIN_OF(values[i], most));
        }
    }
}

static void a_rare_event_has_a_rate(void **state)
{
    (void)state;
    static const struct {
        double seconds_apart;
        const char *text;
    } cases[] = {{10, "0.1/s"},     {12, "300/h"},       {3600, "1.0/h"},
                 {86400, "1.00/d"}, {2592000, "0.03/d"}, {INFINITY, "0/s"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct figure rate = {1 / cases[i].seconds_apart, FIGURE_EXACT, 0};
        assert_string_equal(format_rate(rate, (struct format_style){0}).text, cases[i].text);
    }
}

static void an_error_has_the_unit_of_its_rate(void **state)
{
    (void)state;
    const struct format_style style = {0};
    assert_string_equal(format_rate_error((struct figure){2, FIGURE_ESTIMATE, 0.05}, style).text, "0.05/s");
    assert_string_equal(format_rate_error((struct figure){0.05, FIGURE_ESTIMATE, 0.1}, style).text, "360/h");
}

/* 25 timestamps of 200 million cycles are more than 32 bits hold. */
#define TIMES_5(words) words words words words words
#define FIVE_BILLION TIMES_5(TIMES_5("+200000000 "))

static struct firing fire(const char *rule)
{
    struct replay replay;
    struct error error;
    struct pipeline_options options = {.keeps_history = true};
    assert_true(trigger_options_add(&options.triggers, rule, &error));
    run_script(&replay, "=0 +9 >15 +9 " FIVE_BILLION ">44 +7 " FIVE_BILLION "<44 +3 <15 +1", options);
    const struct firing firing = replay.latest->firing;
    replay_free(&replay);
    return firing;
}

static void a_trigger_times_a_run_of_over_32_bits(void **state)
{
    (void)state;
    assert_int_equal(fire("SysTick>5000000008cycles").count, 0);
    const struct firing firing = fire("SysTick>5000000007cycles");
    assert_true(firing.count == 1 && firing.length.cycles == 5000000008);
    assert_int_equal(firing.length.certainty, FIGURE_EXACT);
}

static void skip_trace(struct ring *ring, uint64_t bytes)
{
    while (bytes) {
        const struct record record = ring_next(ring);
        bytes -= record.type == RECORD_TRACE ? record.size : 0;
    }
}

/* As a probe's reader goes on while a listing waits for its pager. */
static void a_long_jam_is_one_gap_and_holds_nothing_back(void **state)
{
    (void)state;
    enum {
        TURNS = 100000,
        SIZE = 50000
    };
    struct error error;
    struct ring *ring = ring_create(RING_MIN_CAPACITY, &error);
    struct feed *feed = feed_create(ring, TIMING_LIVE, 0, &error);
    static const struct polled no_samples;
    uint64_t passed = 0;
    for (; feed_make_room(feed); passed += SIZE) {
        feed_reserve(feed);
        feed_commit(feed, FIRST_SWO, SIZE);
    }
    feed_setting(feed, SETTING_BAUD, 2000000);
    for (uint64_t turn = 1; turn <= TURNS; turn++) {
        feed_reserve(feed);
        feed_commit(feed, FIRST_SWO, SIZE);
        feed_send(feed, &(struct message){MESSAGE_CURRENT_TASK, .current_task = 0x20000400});
        feed_send(feed, &(struct message){MESSAGE_POLLED, .polled = &no_samples});
        feed_setting(feed, SETTING_SAMPLE_PERIOD, turn);
    }
    skip_trace(ring, passed);
    feed_finish(feed, NULL);

    struct note note;
    struct record record = ring_next(ring);
    assert_true(record.type == RECORD_GAP && note_decode(&record, &note));
    assert_int_equal(note.value, (uint64_t)TURNS * SIZE);
    record = ring_next(ring);
    const struct settings settings = settings_decode(&record);
    assert_int_equal(settings_get(&settings, SETTING_SAMPLE_PERIOD, 0), TURNS);
    assert_int_equal(settings_get(&settings, SETTING_BAUD, 0), 2000000);
    assert_int_equal(ring_next(ring).type, RECORD_HOST_TIME);
    assert_int_equal(ring_next(ring).type, RECORD_END);
    feed_destroy(feed);
    ring_destroy(ring);
}

enum {
    MANY_MARKS = 200000
};

static void *send_marks(void *feed)
{
    for (uint64_t mark = 0; mark < MANY_MARKS; mark++)
        feed_send(feed, &(struct message){MESSAGE_GAP, .gap = {GAP_RESET, mark}});
    feed_finish(feed, NULL);
    return NULL;
}

static void past_what_is_held_back_the_reader_waits_and_loses_no_note(void **state)
{
    (void)state;
    struct error error;
    struct ring *ring = ring_create(RING_MIN_CAPACITY, &error);
    struct feed *feed = feed_create(ring, TIMING_LIVE, 0, &error);
    pthread_t reader;
    assert_true(host_start_thread(&reader, send_marks, feed, &error));
    host_sleep_ns(50 * NS_PER_MS); /* a head start, so that it gets there */
    uint64_t marks = 0;
    for (struct record record; (record = ring_next(ring)).type != RECORD_END;) {
        struct note note;
        if (record.type == RECORD_GAP)
            assert_true(note_decode(&record, &note) && note.value == marks++);
    }
    pthread_join(reader, NULL);
    assert_int_equal(marks, MANY_MARKS);
    feed_destroy(feed);
    ring_destroy(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drop_of_over_4_gib_is_counted_to_the_byte),
        cmocka_unit_test(the_oldest_marks_go_with_a_note),
        cmocka_unit_test(the_oldest_frozen_snapshot_goes),
        cmocka_unit_test(a_long_name_is_cut),
        cmocka_unit_test(too_large_a_snapshot_is_not_gathered),
        cmocka_unit_test(short_calls_add_to_a_month_without_drift),
        cmocka_unit_test(a_figure_keeps_its_kind_and_53_bits),
        cmocka_unit_test(a_rare_event_has_a_rate),
        cmocka_unit_test(an_error_has_the_unit_of_its_rate),
        cmocka_unit_test(a_trigger_times_a_run_of_over_32_bits),
        cmocka_unit_test(a_long_jam_is_one_gap_and_holds_nothing_back),
        cmocka_unit_test(past_what_is_held_back_the_reader_waits_and_loses_no_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The timeline must tell the same story as the figures, in bounded memory. */
#include "probe/base/memory.h"
#include "src/timeline/query.h"
#include "src/timeline/strip.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

#include <stdlib.h>

static const struct pipeline_options keeps_history = {.keeps_history = true};

static uint64_t cycles_drawn(const struct timeline *timeline, uint16_t context, uint64_t scale)
{
    const struct grid grid = {0, scale, (size_t)(timeline_range(timeline).to / scale + 1)};
    struct strip strip = strip_make(timeline, grid, &context, 1);
    uint64_t sum = 0;
    for (size_t column = 0; column < grid.columns; column++) {
        assert_true(strip.cells[column].running <= scale);
        sum += strip.cells[column].running;
    }
    strip_free(&strip);
    return sum;
}

static struct lane_interval stay_at(const struct replay *replay, uint16_t context, uint64_t time)
{
    struct lane_interval interval;
    assert_true(timeline_interval(replay->latest->timeline, context, (struct cycle_range){time, time + 1},
                                  &interval));
    return interval;
}

static void every_lane_adds_up_to_the_truth_at_every_scale(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        struct truth truth;
        struct replay replay;
        run_scenario(&replay, (struct scenario){.seed = seed, .cycles = 9000000}, keeps_history, &truth);
        const struct timeline *timeline = replay.latest->timeline;
        assert_true(timeline->count > 4);
        for (uint64_t scale = 100; scale < 100000000; scale *= 31) {
            for (unsigned actor = 0; actor < ACTOR_CONTROL; actor++)
                assert_int_equal(cycles_drawn(timeline, (uint16_t)scenario_ids[actor], scale),
                                 truth.actors[actor].self);
            for (size_t i = 0; i < replay.total->task_count; i++)
                assert_int_equal(cycles_drawn(timeline, replay.total->tasks[i].context, scale),
                                 replay.total->tasks[i].cycles);
        }
        size_t rows;
        uint64_t samples = 0;
        struct sample_count *found = timeline_samples(timeline, (struct cycle_range){0, UINT64_MAX}, &rows);
        for (size_t i = 0; i < rows; i++)
            samples += found[i].count;
        assert_int_equal(samples, replay.total->sample_total);
        assert_int_equal(rows, replay.total->sample_rows);
        free(found);
        replay_free(&replay);
    }
}

static void under_loss_it_has_just_the_runs_that_the_figures_measured(void **state)
{
    (void)state;
    struct truth truth;
    struct replay replay;
    run_scenario(&replay, (struct scenario){.seed = 4, .cycles = 9000000, .lost = 10, .delayed = 20},
                 keeps_history, &truth);
    const struct timeline *timeline = replay.latest->timeline;
    for (const struct interrupt_figures *row = replay.total->interrupts;
         row < replay.total->interrupts + replay.total->interrupt_count; row++) {
        uint64_t measured = 0, self = 0;
        struct lane_interval interval;
        for (uint64_t from = 0;
             timeline_interval(timeline, row->number, (struct cycle_range){from, UINT64_MAX}, &interval);
             from = MAX_OF(interval.range.to, from + 1)) {
            measured += interval.measured;
            self += interval.self;
        }
        assert_true(row->measured < row->entries);
        assert_int_equal(measured, row->measured);
        assert_int_equal(self, row->self.total_cycles);
    }
    for (size_t i = 0; i < replay.total->task_count; i++)
        assert_int_equal(cycles_drawn(timeline, replay.total->tasks[i].context, 1000),
                         replay.total->tasks[i].cycles);
    replay_free(&replay);
}

static const char nested[] =
    "=0 t7 +10 >20 +10 >21 +10 <21 +10 =20 +1 <20 +19 =0 +1 t8 +39 >20 ~10 <20 +10 =0 +1 p +79";

static void nesting_and_late_timestamps_show(void **state)
{
    (void)state;
    struct replay replay;
    run_script(&replay, nested, keeps_history);
    const uint16_t lanes[] = {21, 20, CONTEXT_FIRST_TASK, CONTEXT_FIRST_TASK + 1};
    static const char *const pictures[] = {"   #         ", "  #-##     ? ", " #----####   ",
                                           "          #-#"};
    struct strip strip =
        strip_make(replay.latest->timeline, (struct grid){0, 10, 13}, lanes, COUNT_OF(lanes));
    for (size_t lane = 0; lane < COUNT_OF(lanes); lane++) {
        char picture[14] = "";
        for (size_t x = 0; x < 13; x++) {
            const struct strip_cell cell = strip.cells[lane * 13 + x];
            picture[x] = " -#?"[cell.running ? 2 + (lane < 2 && !cell.measured) : cell.preempted];
        }
        assert_string_equal(picture, pictures[lane]);
    }
    strip_free(&strip);

    const struct lane_interval outer = stay_at(&replay, 20, 35), late = stay_at(&replay, 20, 115);
    assert_true(outer.range.from == 20 && outer.range.to == 60 && outer.measured && outer.self == 30);
    assert_int_equal(outer.beneath, CONTEXT_FIRST_TASK);
    assert_int_equal(stay_at(&replay, 21, 35).beneath, 20);
    assert_true(late.began && late.ended && !late.measured);
    const struct lane_interval first_task = stay_at(&replay, CONTEXT_FIRST_TASK, 35);
    assert_true(!first_task.began && first_task.ended && first_task.range.to == 100);
    replay_free(&replay);
}

static void edges_are_found_both_ways(void **state)
{
    (void)state;
    struct replay replay;
    run_script(&replay, nested, keeps_history);
    static const uint64_t edges[] = {20, 60, 110, 120};
    uint64_t time = 0;
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        assert_true(timeline_next_edge(replay.latest->timeline, 20, &time) && time == edges[i]);
    assert_false(timeline_next_edge(replay.latest->timeline, 20, &time));
    for (size_t i = COUNT_OF(edges) - 1; i-- > 0;)
        assert_true(timeline_previous_edge(replay.latest->timeline, 20, &time) && time == edges[i]);
    assert_false(timeline_previous_edge(replay.latest->timeline, 20, &time));
    assert_true(timeline_next_edge(replay.latest->timeline, LANE_SAMPLES, &time) && time == 200);
    replay_free(&replay);
}

static void the_worst_run_outlives_millions_of_steps(void **state)
{
    (void)state;
    struct replay replay;
    struct bytes ordinary = {0};
    for (int i = 0; i < 5000; i++) {
        encode_exception(&ordinary, 1, 20);
        encode_timestamp(&ordinary, 99, false);
        encode_exception(&ordinary, 2, 20);
        encode_timestamp(&ordinary, 9, false);
    }
    replay_start(&replay, keeps_history, TIMING_NONE);
    feed_script(&replay, "=0 +1");
    for (int round = 0; round < 250; round++) {
        if (round == 10)
            feed_script(&replay, ">20 +100 p64 +400 <20 +500");
        replay_bytes(&replay, ordinary.data, ordinary.size);
        replay.event_count = 0;
    }
    replay_end(&replay);

    const struct timeline *timeline = replay.latest->timeline;
    const struct worst_run *worst = &figures_interrupt(replay.total, 20)->worst_runs[0];
    assert_true(timeline->count <= RECENT_CHUNK_LIMIT + 3 * WORST_RUN_LIMIT);
    assert_int_equal(worst->entered, 1 + 10 * 5000 * 110 + 100);
    assert_int_equal(stay_at(&replay, 20, worst->entered).self, 900);
    assert_int_equal(
        timeline_match(timeline, LANE_SAMPLES, (struct cycle_range){worst->entered, worst->exited})
            .step.value,
        64);
    assert_int_equal(stay_at(&replay, 20, worst->entered - 105 - 400 * 110).self, 10);
    assert_int_equal(stay_at(&replay, 20, worst->exited + 105 + 400 * 110).self, 10);

    struct lane_interval interval;
    const uint64_t forgotten = 2 * worst->entered;
    assert_false(
        timeline_interval(timeline, 20, (struct cycle_range){forgotten, forgotten + 1000}, &interval));
    struct strip strip = strip_make(timeline, (struct grid){forgotten, 100, 10}, NULL, 0);
    assert_false(strip.columns[0].kept);
    strip_free(&strip);
    bytes_free(&ordinary);
    replay_free(&replay);
}

static void time_across_a_gap_is_a_lower_bound_but_not_across_an_overflow(void **state)
{
    (void)state;
    struct replay replay;
    replay_start(&replay, keeps_history, TIMING_NONE);
    replay_setting(&replay, SETTING_FRAMING, FRAMING_ITM);
    replay_setting(&replay, SETTING_CLOCK_HZ, 1000);
    feed_script(&replay, "=0 +10 >20 +10 p +10 ! =0 +10 >20 +10 <20 +10 =0 +40");
    replay_note(&replay, RECORD_GAP, GAP_HALT, 0, NULL);
    replay_note(&replay, RECORD_MARK, MARK_HALT, 0, NULL);
    feed_script(&replay, "=0 +1 >20 +50 <20 +50 =0 +1 >20 +50 <20 +50");
    replay_end(&replay);
    const struct timeline *timeline = replay.latest->timeline;
    const struct duration before = timeline_measure(timeline, replay.total, (struct cycle_range){10, 60});
    assert_true(before.certainty == FIGURE_EXACT && before.seconds == 0.05);
    assert_int_equal(timeline_measure(timeline, replay.total, (struct cycle_range){60, 150}).certainty,
                     FIGURE_AT_LEAST);
    assert_false(stay_at(&replay, 20, 20).ended);
    assert_int_equal(timeline_match(timeline, LANE_EVENTS, (struct cycle_range){0, 60}).step.value,
                     LOSS_OVERFLOW);
    const struct step_match weightiest = timeline_match(timeline, LANE_EVENTS, (struct cycle_range){0, 1000});
    assert_true(weightiest.count == 3 && weightiest.step.kind == STEP_MARK &&
                weightiest.step.value == MARK_HALT);
    replay_free(&replay);
}

static void seconds_stay_true_across_a_change_of_clock(void **state)
{
    (void)state;
    struct replay replay;
    struct truth truth;
    struct bytes bytes = scenario_run(&(struct scenario){.seed = 1, .cycles = 4000000}, &truth);
    replay_start(&replay, keeps_history, TIMING_NONE);
    replay_setting(&replay, SETTING_FRAMING, FRAMING_ITM);
    replay_setting(&replay, SETTING_CLOCK_HZ, truth.cycles);
    replay_bytes(&replay, bytes.data, bytes.size);
    replay_note(&replay, RECORD_GAP, GAP_SEAM, 0, NULL);
    replay_setting(&replay, SETTING_CLOCK_HZ, 4 * truth.cycles);
    replay_bytes(&replay, bytes.data, bytes.size);
    replay_end(&replay);
    const struct timeline *timeline = replay.latest->timeline;
    assert_float_equal(timeline_measure(timeline, replay.total, timeline_range(timeline)).seconds, 1.25,
                       1e-6);
    bytes_free(&bytes);
    replay_free(&replay);
}

static void a_range_of_time_starts_with_what_was_running(void **state)
{
    (void)state;
    struct replay replay;
    run_script(&replay, nested, (struct pipeline_options){.keeps_history = true, .from = {35, true}});
    assert_int_equal(timeline_range(replay.latest->timeline).from, 35);
    assert_false(stay_at(&replay, 20, 45).measured);
    assert_int_equal(cycles_drawn(replay.latest->timeline, CONTEXT_FIRST_TASK, 1), 40);
    replay_free(&replay);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_lane_adds_up_to_the_truth_at_every_scale),
        cmocka_unit_test(under_loss_it_has_just_the_runs_that_the_figures_measured),
        cmocka_unit_test(nesting_and_late_timestamps_show),
        cmocka_unit_test(edges_are_found_both_ways),
        cmocka_unit_test(the_worst_run_outlives_millions_of_steps),
        cmocka_unit_test(time_across_a_gap_is_a_lower_bound_but_not_across_an_overflow),
        cmocka_unit_test(seconds_stay_true_across_a_change_of_clock),
        cmocka_unit_test(a_range_of_time_starts_with_what_was_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The accounting rules. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

#include <stdlib.h>
#include <string.h>

static const struct pipeline_options defaults;

static const struct task_figures *task_of(const struct figures *figures, uint32_t id)
{
    for (size_t i = 0; i < figures->task_count; i++)
        if (figures->tasks[i].id == id)
            return &figures->tasks[i];
    fail();
    return NULL;
}

static void a_clean_trace_gives_the_truth_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct truth truth;
        struct replay replay;
        run_scenario(&replay, (struct scenario){.seed = seed, .cycles = 10000000},
                     (struct pipeline_options){.interval = seed % 2 ? 0 : 0.003}, &truth);
        const struct figures *total = replay.total;
        assert_int_equal(total->cycles, truth.cycles);
        assert_int_equal(total->thread_cycles, truth.thread_cycles);
        assert_int_equal(total->unknown_cycles, 110); /* before the first exception packet */
        assert_int_equal((uint64_t)total->switches.value, truth.switches);
        assert_null(figures_diagnostic(total, "timebase"));
        for (unsigned actor = 0; actor < ACTOR_CONTROL; actor++) {
            const struct interrupt_figures *row = figures_interrupt(total, (uint16_t)scenario_ids[actor]);
            const struct actor_truth *real = &truth.actors[actor];
            const uint64_t got[] = {row->entries,
                                    row->measured,
                                    row->samples,
                                    row->depth,
                                    row->self.total_cycles,
                                    (uint64_t)row->self.min.cycles,
                                    (uint64_t)row->self.max.cycles,
                                    row->wall.total_cycles,
                                    (uint64_t)row->wall.min.cycles,
                                    (uint64_t)row->wall.max.cycles,
                                    (uint64_t)row->jitter.cycles};
            const uint64_t want[] = {real->runs,
                                     real->runs,
                                     real->samples,
                                     real->depth,
                                     real->self,
                                     real->self_min,
                                     real->self_max,
                                     real->wall,
                                     real->wall_min,
                                     real->wall_max,
                                     real->period_max - real->period_min};
            assert_memory_equal(got, want, sizeof want);
            assert_int_equal(row->self.max.certainty, FIGURE_EXACT);
            assert_int_equal(row->load.certainty, FIGURE_EXACT);
        }
        for (unsigned actor = ACTOR_CONTROL; actor < ACTOR_COUNT; actor++) {
            assert_int_equal(task_of(total, scenario_ids[actor])->cycles, truth.actors[actor].self);
            assert_int_equal(task_of(total, scenario_ids[actor])->samples, truth.actors[actor].samples);
        }
        replay_free(&replay);
    }
}

static void assert_adds_up(const struct figures *figures)
{
    uint64_t cycles = figures->thread_cycles + figures->unknown_cycles, in_tasks = 0;
    assert_true(figures->unknown_cycles <= figures->cycles && figures->thread_cycles <= figures->cycles);
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        assert_true(figures->interrupts[i].cycles <= figures->cycles);
        cycles += figures->interrupts[i].cycles;
    }
    for (size_t i = 0; i < figures->task_count; i++)
        in_tasks += figures->tasks[i].cycles;
    assert_int_equal(cycles, figures->cycles);
    assert_true(in_tasks <= figures->thread_cycles);
    if (figures->cycles && figures->has_thread)
        assert_near(figures->interrupt_load.value + figures->thread_load.value + figures->sleep_load.value +
                        figures->unknown_load.value,
                    1, 1e-9);
}

static void assert_every_span_adds_up(const struct replay *replay)
{
    uint64_t cycles = 0, thread = 0;
    for (size_t i = 0; i < replay->window_count; i++) {
        assert_adds_up(&replay->windows[i]->window);
        assert_adds_up(&replay->windows[i]->total);
        cycles += replay->windows[i]->window.cycles;
        thread += replay->windows[i]->window.thread_cycles;
    }
    assert_int_equal(cycles, replay->total->cycles);
    assert_int_equal(thread, replay->total->thread_cycles);
}

static void under_loss_time_adds_up_and_no_duration_is_made_up(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 24; seed++) {
        const struct scenario scenario = {
            .seed = seed, .cycles = 6000000, .lost = 1U << seed % 8, .delayed = (unsigned)(seed % 3 * 40)};
        struct truth truth;
        struct replay windowed, whole;
        run_scenario(&windowed, scenario, (struct pipeline_options){.interval = 0.002}, &truth);
        run_scenario(&whole, scenario, defaults, &truth);
        assert_true(windowed.window_count > 25);
        assert_every_span_adds_up(&windowed);
        assert_int_equal(windowed.total->thread_cycles, whole.total->thread_cycles);
        assert_int_equal(windowed.total->unknown_cycles, whole.total->unknown_cycles);
        assert_int_equal(whole.total->losses.overflows, truth.overflows);
        assert_int_equal(whole.total->losses.damage, 0);
        for (unsigned actor = 0; actor < ACTOR_CONTROL; actor++) {
            const struct interrupt_figures *row =
                figures_interrupt(whole.total, (uint16_t)scenario_ids[actor]);
            const struct actor_truth *real = &truth.actors[actor];
            assert_in_range(row->self.total_cycles, 1, real->self);
            if (row->self.min.certainty || row->measured > real->runs * 9 / 10) /* else it is withheld */
                assert_in_range((uint64_t)row->self.min.cycles, real->self_min, real->self_max);
            assert_in_range((uint64_t)row->self.max.cycles, real->self_min, real->self_max);
            assert_in_range((uint64_t)row->wall.max.cycles, real->wall_min, real->wall_max);
            if (row->period.count ||
                scenario.lost < 64) /* heavy loss leaves a rare interrupt no whole period */
                assert_in_range((uint64_t)row->period.max.cycles, real->period_min, real->period_max);
            assert_int_equal(row->self.max.certainty, FIGURE_AT_LEAST);
            assert_int_equal(row->count.certainty, FIGURE_AT_LEAST);
            assert_int_not_equal(row->load.certainty, FIGURE_EXACT);
        }
        replay_free(&windowed);
        replay_free(&whole);
    }
}

static void time_adds_up_whatever_the_packets_say(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        struct bytes bytes = {0};
        struct replay replay;
        for (int i = 0; i < 3000; i++) {
            const uint32_t choice = random_between(&seed, 0, 40);
            if (choice < 20)
                encode_exception(&bytes, 1 + choice % 3, random_between(&seed, 0, 2) * 14);
            else if (choice < 36)
                encode_timestamp(&bytes, random_between(&seed, 0, 999), choice == 20);
            else if (choice < 40)
                encode_hardware(&bytes, choice & 1 ? 17 : 2, choice & 2,
                                choice & 1 ? 4 : 1 + 3 * (choice >> 1 & 1));
            else
                bytes_add(&bytes, 0x70);
        }
        struct pipeline_options options = {.interval = 1e-4};
        settings_set(&options.overrides, SETTING_NULL_TASK, round % 3);
        replay_file(&replay, &bytes, options, 0);
        assert_true(replay.succeeded);
        assert_every_span_adds_up(&replay);
        replay_free(&replay);
        bytes_free(&bytes);
    }
}

static void each_rule_holds_on_its_own(void **state)
{
    (void)state;
    static const struct {
        const char *script;
        uint64_t count, measured, delayed, self, thread, unknown; /* the first four of exception 20 */
    } cases[] = {
        {"=0 +5 >20 +10 <20 +100 =0 +8", 1, 1, 0, 100, 18, 5},
        {"=0 +5 >20 +10 >21 +30 <21 +50 =20 +8 <20 +12 =0 +8", 1, 1, 0, 50, 18, 5}, /* preempted */
        {"=0 +5 >21 +10 <21 +50 >20 +4 <20 +70 =0 +8", 1, 1, 0, 70, 22, 5},         /* tail chain */
        {"=0 +5 >20 +10 <20 ~100 =0 +8", 1, 0, 1, 0, 18, 105},
        {"=0 +5 >20 ~10 <20 +100 =0 +8", 1, 0, 1, 0, 18, 105},
        {"=0 +5 >20 <20 +100 =0 +8", 1, 0, 1, 0, 108, 5}, /* one timestamp for both ends */
        {"=0 +5 >20 +10 >21 +30 <21 +50 =20 ~8 <20 +12", 1, 0, 1, 0, 10, 55}, /* late in the middle */
        {"=0 +5 >20 +10 p ~30 <20 +70", 1, 1, 0, 100, 10, 5},                 /* a late sample does no harm */
        {"=0 +5 >20 +10 ! <20 +100 =0 +8 p +9", 1, 0, 0, 0, 19, 113},
        {"=0 +5 >20 +10 <20 ! +100 =0 +8", 1, 0, 0, 0, 10, 113}, /* its timestamp is past the loss */
        {"=0 +5 >20 +4 <20 +6 =0 +8 >20 +10 >20 +500 <20 +100 =0 +8", 1, 1, 0, 6, 12,
         5}, /* an exit lost with no mark */
        {"=0 +5 >20 +4 <20 +6 =0 +8 p +10 <20 +100 =0 +8", 1, 1, 0, 6, 22,
         13},                                               /* an entry likewise: its time is out */
        {"=20 +5 <20 +100 =0 +8 p +9", 0, 0, 0, 0, 9, 113}, /* joined in mid-run */
        {"=0 +5 >20 +10 >0 +30 <20 +70", 1, 1, 0, 100, 10, 5},
        {"=0 +5 >20 +10 p +100", 1, 0, 0, 0, 10, 105}, /* still open at the end */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct replay replay;
        run_script(&replay, cases[i].script, defaults);
        const struct interrupt_figures *row = figures_interrupt(replay.total, 20);
        if (!row) {
            fail_msg("%s: no row", cases[i].script);
            return;
        }
        const uint64_t got[] = {row->entries,
                                row->measured,
                                row->delayed,
                                row->self.total_cycles,
                                replay.total->thread_cycles,
                                replay.total->unknown_cycles};
        const uint64_t want[] = {cases[i].count, cases[i].measured, cases[i].delayed,
                                 cases[i].self,  cases[i].thread,   cases[i].unknown};
        for (size_t field = 0; field < COUNT_OF(got); field++)
            if (got[field] != want[field])
                fail_msg("%s: field %zu is %u", cases[i].script, field, (unsigned)got[field]);
        replay_free(&replay);
    }
}

static void a_switch_is_a_change_between_known_tasks(void **state)
{
    (void)state;
    struct replay replay;
    run_script(&replay, "=0 +1 t1 +10 t1 +20 t2 +30 >20 +5 <20 +100 t1 +35 ! =0 +7 t2 +9 t1 +50", defaults);
    assert_int_equal((int)replay.total->switches.value, 3);
    assert_int_equal(task_of(replay.total, 1)->cycles, 50);
    assert_int_equal(task_of(replay.total, 2)->cycles, 90);
    assert_int_equal(task_of(replay.total, 2)->slice.count, 1);
    assert_int_equal((int)task_of(replay.total, 2)->slice.max.cycles, 40);
    assert_int_equal(replay.total->thread_cycles, 159);
    replay_free(&replay);
}

static void time_away_runs_from_switch_to_switch_but_not_across_a_loss(void **state)
{
    (void)state;
    struct replay replay;
    run_script(&replay, "=0 +1 t1 +1 t2 +10 >20 +20 <20 +30 t1 +40 t2 +5 ! =0 +900 t2 +1 t1 +1", defaults);
    assert_int_equal((int)task_of(replay.total, 1)->away.cycles, 90);
    assert_int_equal(task_of(replay.total, 1)->away.certainty, FIGURE_AT_LEAST);
    assert_int_equal((int)task_of(replay.total, 2)->away.cycles, 5);
    replay_free(&replay);
}

static void idling_in_pendsv_is_not_the_handlers_time(void **state)
{
    (void)state;
    for (int windowed = 0; windowed <= 1; windowed++) {
        struct replay replay;
        struct pipeline_options options = {.interval = windowed * 3e-6};
        settings_set(&options.overrides, SETTING_NULL_TASK, NULL_TASK_IDLES_IN_PENDSV);
        run_script(&replay,
                   "=0 +1 t1 +1 >14 +100 t0 +20 p +400 >15 +100 <15 +50 =14 +8 t0 +2 t2 +490 <14 +30 =0 +8",
                   options);
        assert_every_span_adds_up(&replay);
        assert_int_equal(replay.total->losses.events, 0);
        assert_int_equal(figures_interrupt(replay.total, 14)->self.total_cycles, 50);
        assert_int_equal(task_of(replay.total, 0)->cycles, 1000);
        assert_int_equal(task_of(replay.total, 0)->samples, 1);
        assert_string_equal(task_of(replay.total, 0)->name, "(idle)");
        assert_int_equal((int)replay.total->switches.value, 2);
        assert_int_equal((int)task_of(replay.total, 0)->slice.max.cycles, 1000);
        replay_free(&replay);
    }
}

static void start_decoding_live(struct replay *replay)
{
    replay_start(replay, defaults, TIMING_LOOSE);
    for (int i = 0; i < 40; i++)
        feed_script(replay, "=0 +1");
    replay_note(replay, RECORD_HOST_TIME, 0, NS_PER_SECOND, NULL);
}

static void a_reused_control_block_is_another_task(void **state)
{
    (void)state;
    static const char *const names[] = {"first", "second", "first"};
    struct replay replay;
    start_decoding_live(&replay);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        replay_note(&replay, RECORD_LABEL, LABEL_TASK, 7, names[i]);
        replay_note(&replay, RECORD_LABEL, LABEL_TASK_PRIORITY, 7, i == 1 ? "-2" : "3");
        feed_script(&replay, "t7 +1 t8 +100");
    }
    replay_end(&replay);
    const struct task_figures *tasks = replay.total->tasks;
    assert_int_equal(replay.total->task_count, 3);
    assert_string_equal(tasks[2].name, "second");
    assert_true(tasks[0].cycles == 200 && tasks[0].priority == 3 && tasks[2].cycles == 100 &&
                tasks[2].priority == -2);
    replay_free(&replay);
}

static void a_task_that_was_read_counts_only_if_nothing_was_lost_since(void **state)
{
    (void)state;
    struct replay replay;
    start_decoding_live(&replay);
    feed_script(&replay, "! =0 +1");
    replay_note(&replay, RECORD_CURRENT_TASK, 0, 5, NULL);
    feed_script(&replay, "p +100");
    replay_note(&replay, RECORD_CURRENT_TASK, 0, 6, NULL);
    feed_script(&replay, "p +200");
    replay_note(&replay, RECORD_CURRENT_TASK, 0, 5, NULL);
    feed_script(&replay, "p +300");
    replay_end(&replay);
    assert_int_equal(replay.total->task_count, 1);
    assert_int_equal(task_of(replay.total, 6)->cycles, 500);
    replay_free(&replay);
}

static void worst_runs_bins_and_preemptions_hold_across_windows(void **state)
{
    (void)state;
    struct replay replay;
    run_script(
        &replay,
        "=0 +1 >20 +9 <20 +100 >20 +10 <20 +900 >20 +10 >21 +5 <21 +40 =20 +5 <20 +190 >20 +10 <20 +100 "
        ">20 +10 <20 +300 >20 +10 <20 +50",
        (struct pipeline_options){.interval = 5e-6});
    const struct interrupt_figures *row = figures_interrupt(replay.total, 20);
    static const double worst[WORST_RUN_LIMIT][3] = {
        {900, 900, 120}, {300, 300, 1390}, {200, 240, 1030}, {100, 100, 10}, {100, 100, 1280}};
    assert_int_equal(row->worst_run_count, WORST_RUN_LIMIT);
    for (size_t i = 0; i < WORST_RUN_LIMIT; i++) {
        const struct worst_run *run = &row->worst_runs[i];
        assert_true(run->self.cycles == worst[i][0] && run->wall.cycles == worst[i][1] &&
                    (double)run->entered == worst[i][2] && (double)run->exited == worst[i][2] + worst[i][1]);
    }
    static const double selves[] = {100, 900, 200, 100, 300, 50};
    for (size_t bin = 0; bin < row->self_bins.count; bin++) {
        const bool last = bin + 1 == row->self_bins.count;
        uint64_t inside = 0;
        for (size_t i = 0; i < COUNT_OF(selves); i++)
            inside += selves[i] >= row->self_bins.edges[bin].cycles &&
                      selves[i] < row->self_bins.edges[bin + 1].cycles + last;
        assert_int_equal(row->self_bins.runs[bin], inside);
    }
    const struct preemption *pairs = replay.total->preemptions;
    assert_int_equal(replay.total->preemption_count, 2);
    assert_true(pairs[0].interrupt == 20 && pairs[0].victim == CONTEXT_THREAD && pairs[0].count.value == 6);
    assert_true(pairs[1].interrupt == 21 && pairs[1].victim == 20 && pairs[1].count.value == 1);
    replay_free(&replay);
}

static void a_worst_case_outlives_its_window(void **state)
{
    (void)state;
    struct replay replay;
    run_script(&replay, "=0 +1 >20 +10 <20 +900 =0 +8 >20 +5000 <20 +100 =0 +8",
               (struct pipeline_options){.interval = 4e-5});
    const struct interrupt_figures *row = figures_interrupt(&replay.latest->window, 20);
    assert_int_equal(replay.window_count, 2);
    assert_int_equal((int)row->self.max.cycles, 100);
    assert_int_equal((int)row->worst.cycles, 900);
    replay_free(&replay);
}

static void a_files_byte_rate_goes_by_when_the_bytes_were_sent(void **state)
{
    (void)state;
    struct replay replay;
    struct pipeline_options options = {.interval = 1};
    settings_set(&options.overrides, SETTING_CLOCK_HZ, 1000);
    run_script(&replay, "p +500 p +499 p +500 p +500 p +500", options);
    assert_near(replay.windows[1]->window.byte_rate.value, 16, 1e-9);
    replay_free(&replay);
}

static void a_range_keeps_only_what_lies_in_it(void **state)
{
    (void)state;
    struct replay replay;
    run_script(&replay, "=0 +1 >20 +99 <20 +200 =0 +10 >20 +90 <20 +50 =0 +10 >20 +1000 <20 +60",
               (struct pipeline_options){.from = {200, true}, .to = {1000, true}});
    const struct interrupt_figures *row = figures_interrupt(replay.total, 20);
    assert_int_equal(replay.total->cycles, 800);
    assert_int_equal(replay.total->unknown_cycles, 100);
    assert_int_equal(row->entries, 1);
    assert_int_equal(row->self.total_cycles, 50);
    replay_free(&replay);
}

static void what_is_missing_is_unknown_or_estimated(void **state)
{
    (void)state;
    struct truth truth;
    struct replay replay;
    run_scenario(&replay, (struct scenario){.cycles = 20000000, .no_timestamps = true}, defaults, &truth);
    const struct interrupt_figures *row = figures_interrupt(replay.total, 44);
    assert_int_equal(row->entries, truth.actors[ACTOR_TIM2].runs);
    assert_int_equal(row->delayed, 0);
    assert_int_equal(row->self.max.certainty, FIGURE_UNKNOWN);
    assert_int_equal(row->load.certainty, FIGURE_ESTIMATE);
    assert_near(row->load.value, (double)truth.actors[ACTOR_TIM2].self / 20e6, 0.01);
    replay_free(&replay);

    run_scenario(&replay, (struct scenario){.cycles = 20000000, .delayed = 500}, defaults, &truth);
    row = figures_interrupt(replay.total, 44);
    assert_int_equal(row->load.certainty, FIGURE_ESTIMATE);
    assert_near(row->load.value, (double)truth.actors[ACTOR_TIM2].self / 20e6, 0.01);
    replay_free(&replay);

    run_scenario(&replay, (struct scenario){.cycles = 2000000, .no_exceptions = true}, defaults, &truth);
    assert_int_equal(replay.total->interrupt_load.certainty, FIGURE_UNKNOWN);
    assert_int_equal(replay.total->tasks[0].load.certainty, FIGURE_ESTIMATE);
    assert_non_null(figures_diagnostic(replay.total, "no-exceptions"));
    replay_free(&replay);
}

static void a_wrong_bias_is_corrected_by_the_samples(void **state)
{
    (void)state;
    struct truth truth;
    struct replay replay;
    struct pipeline_options options = {0};
    settings_set(&options.overrides, SETTING_TIMESTAMP_BIAS, 0);
    run_scenario(&replay, (struct scenario){.cycles = 1000000}, options, &truth);
    assert_non_null(
        strstr(figures_diagnostic(replay.total, "timestamp-bias")->message, "--timestamp-bias 1"));
    assert_in_range(replay.total->cycles, truth.cycles - SCENARIO_SAMPLE_PERIOD, truth.cycles);
    replay_free(&replay);
}

static void random_addresses_and_task_ids_stay_bounded(void **state)
{
    (void)state;
    enum {
        SAMPLES = SAMPLE_ROW_LIMIT + 20000,
        TASKS = TASK_LIMIT + 500
    };
    struct bytes bytes = assemble("=0 +1");
    struct replay replay;
    for (uint32_t i = 0; i < SAMPLES; i++)
        encode_hardware(&bytes, 2, 2 * i, 4);
    for (uint32_t i = 0; i < TASKS; i++)
        encode_hardware(&bytes, 17, i, 4);
    replay_file(&replay, &bytes, defaults, 0);
    assert_int_equal(replay.total->sample_total, SAMPLES);
    assert_in_range(replay.total->sample_rows, SAMPLE_ROW_LIMIT, SAMPLE_ROW_LIMIT + 1);
    assert_int_equal(replay.total->task_count, TASK_LIMIT + 1);
    assert_int_equal((int)replay.total->switches.value, TASKS - 1);
    assert_non_null(figures_diagnostic(replay.total, "too-many-addresses"));
    assert_int_equal(figures_sample_load(replay.total, 1).certainty, FIGURE_ESTIMATE);
    assert_non_null(figures_diagnostic(replay.total, "too-many-tasks"));
    replay_free(&replay);
    bytes_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_trace_gives_the_truth_exactly),
        cmocka_unit_test(under_loss_time_adds_up_and_no_duration_is_made_up),
        cmocka_unit_test(time_adds_up_whatever_the_packets_say),
        cmocka_unit_test(each_rule_holds_on_its_own),
        cmocka_unit_test(a_switch_is_a_change_between_known_tasks),
        cmocka_unit_test(time_away_runs_from_switch_to_switch_but_not_across_a_loss),
        cmocka_unit_test(idling_in_pendsv_is_not_the_handlers_time),
        cmocka_unit_test(a_reused_control_block_is_another_task),
        cmocka_unit_test(a_task_that_was_read_counts_only_if_nothing_was_lost_since),
        cmocka_unit_test(worst_runs_bins_and_preemptions_hold_across_windows),
        cmocka_unit_test(a_worst_case_outlives_its_window),
        cmocka_unit_test(a_files_byte_rate_goes_by_when_the_bytes_were_sent),
        cmocka_unit_test(a_range_keeps_only_what_lies_in_it),
        cmocka_unit_test(what_is_missing_is_unknown_or_estimated),
        cmocka_unit_test(a_wrong_bias_is_corrected_by_the_samples),
        cmocka_unit_test(random_addresses_and_task_ids_stay_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

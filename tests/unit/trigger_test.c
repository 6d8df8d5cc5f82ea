#include "probe/base/memory.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

#include <string.h>

static struct firing fire(const char *rule, const char *script, uint64_t clock_hz, bool idle)
{
    struct replay replay;
    struct error error;
    struct pipeline_options options = {.keeps_history = true};
    settings_set(&options.overrides, SETTING_CLOCK_HZ, clock_hz);
    assert_true(!rule || trigger_options_add(&options.triggers, rule, &error));
    run_script(&replay, script, options);
    const struct firing firing = replay.latest->firing;
    assert_int_equal(figures_diagnostic(replay.total, "trigger-idle") != NULL, idle);
    replay_free(&replay);
    return firing;
}

static void it_fires_one_cycle_past_the_limit(void **state)
{
    (void)state;
    static const char *const rules[] = {"IRQ 28>50us", "IRQ28 > 50 µs", "IRQ 28>3600cycles", "IRQ 28>0.05ms"};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const struct firing firing =
            fire(rules[i], "=0 +1 >44 +9 <44 +3600 >45 +10 <45 +9000 >44 +10 <44 +3601", 72000000, false);
        assert_true(firing.count == 1 && firing.cause == FIRING_SELF && firing.interrupt == 44);
        assert_true(firing.entered == 12630 && firing.length.cycles == 3601);
    }
}

static void nested_time_counts_only_for_wall(void **state)
{
    (void)state;
    static const char script[] = "=0 +1 >15 +9 >44 +10 <44 +500 =15 +1 <15 +9";
    assert_int_equal(fire("SysTick>100cycles", script, 0, false).count, 0);
    const struct firing firing = fire("SysTick.wall>100cycles", script, 0, false);
    assert_true(firing.cause == FIRING_WALL && firing.length.cycles == 520);
}

static void a_run_that_was_not_measured_never_fires(void **state)
{
    (void)state;
    assert_int_equal(fire("IRQ 28>100cycles", "=0 +1 >44 +9 <44 ~900 >44 +9 ! +900 <44 +9", 0, false).count,
                     0);
}

static void a_rule_that_cannot_fire_says_so(void **state)
{
    (void)state;
    assert_int_equal(fire("TIM2_IRQHandler>1cycles", "=0 +1 >44 +9 <44 +900", 0, true).count, 0);
    assert_int_equal(fire("IRQ 28>1ns", "=0 +1 >44 +9 <44 +900", 0, true).count, 0);
}

static void a_name_that_fits_nothing_is_told_with_the_nearest(void **state)
{
    (void)state;
    struct replay replay;
    struct error error;
    struct pipeline_options options = {.keeps_history = true};
    assert_true(trigger_options_add(&options.triggers, "systik>1cycles", &error));
    assert_true(trigger_options_add(&options.triggers, "IRQ 9>1cycles", &error));
    run_script(&replay, "=0 +1 >44 +9 <44 +900", options);
    assert_non_null(
        strstr(figures_diagnostic(replay.total, "trigger-idle")->message, "nearest names are SysTick"));
    replay_free(&replay);
}

static void a_fault_fires_unless_that_is_off(void **state)
{
    (void)state;
    static const char script[] = "=0 +1 >2 +9 <2 +9 >6 +9 <6 +9 >6 +9";
    const struct firing firing = fire(NULL, script, 0, false);
    assert_true(firing.count == 1 && firing.cause == FIRING_FAULT && firing.interrupt == 6 &&
                firing.entered == 28);
    assert_int_equal(fire("off", script, 0, false).count, 0);
}

static void a_fault_fires_again_only_if_asked(void **state)
{
    (void)state;
    for (int asked = 0; asked <= 1; asked++) {
        struct replay replay;
        struct pipeline_options options = {.keeps_history = true, .interval = 1e-6};
        options.triggers.faults = asked ? FAULTS_ALL : FAULTS_FIRST;
        run_script(&replay, "=0 +1 >6 +9 <6 +9 >6 +500 <6 +9", options);
        assert_int_equal(replay.latest->firing.count, 1 + asked);
        replay_free(&replay);
    }
}

static void bad_rules_are_refused(void **state)
{
    (void)state;
    static const char *const rules[] = {
        "",          "TIM2",      ">50us",        "TIM2>",        "TIM2>fast",        "TIM2>50",
        "TIM2<50us", "TIM2>-1us", "TIM2.p99>1us", "TIM2.wal>1us", "TIM2.wall.max>1us"};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct trigger_options options = {0};
        struct error error;
        assert_false(trigger_options_add(&options, rules[i], &error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fires_one_cycle_past_the_limit),
        cmocka_unit_test(nested_time_counts_only_for_wall),
        cmocka_unit_test(a_run_that_was_not_measured_never_fires),
        cmocka_unit_test(a_rule_that_cannot_fire_says_so),
        cmocka_unit_test(a_name_that_fits_nothing_is_told_with_the_nearest),
        cmocka_unit_test(a_fault_fires_unless_that_is_off),
        cmocka_unit_test(a_fault_fires_again_only_if_asked),
        cmocka_unit_test(bad_rules_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

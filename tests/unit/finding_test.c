/* Verdicts on figures that are written out by hand, at 72 MHz. */
#include "probe/base/memory.h"
#include "src/check/finding.h"
#include "tests/support/unit.h"

#include <stdlib.h>
#include <string.h>

#define CLOCK_HZ 72000000
#define SYSTICK 15

struct fixture {
    struct snapshot snapshot;
    struct interrupt_figures interrupt;
    struct task_figures tasks[2];
    struct sample_count sample;
    struct check_input checked;
    struct pipeline_options pipeline;
    struct partial_runs *partial_runs;
    struct formatted shown;
};

static struct duration cycles(double count)
{
    return (struct duration){count, count / CLOCK_HZ, FIGURE_EXACT, 0};
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = must_calloc(1, sizeof *fixture);
    const struct spread spread = {1000,         2000000,      cycles(100), cycles(2000),
                                  cycles(2000), cycles(3000), cycles(3600)};
    fixture->interrupt = (struct interrupt_figures){.number = SYSTICK,
                                                    .entries = 1000,
                                                    .measured = 1000,
                                                    .count = exactly(1000),
                                                    .rate = exactly(1000),
                                                    .load = exactly(0.1),
                                                    .self = spread,
                                                    .worst_runs = {{.self = spread.max}},
                                                    .worst_run_count = 1,
                                                    .wall = spread,
                                                    .period = spread};
    for (uint16_t i = 0; i < 2; i++)
        fixture->tasks[i] = (struct task_figures){.context = (uint16_t)(CONTEXT_FIRST_TASK + i),
                                                  .name = "twin",
                                                  .load = exactly(0.2),
                                                  .switches = exactly(100),
                                                  .slice = spread,
                                                  .away = cycles(1000 + 1000 * i)};
    fixture->sample = (struct sample_count){.address = ADDRESS_SLEEP, .count = 1000, .weight = 1000};
    fixture->snapshot.total = (struct figures){.timed = true,
                                               .has_thread = true,
                                               .cycles = CLOCK_HZ,
                                               .unknown_cycles = 100000,
                                               .length = cycles(CLOCK_HZ),
                                               .interrupt_load = exactly(0.1),
                                               .sleep_load = {0.5, FIGURE_EXACT, 0.05},
                                               .cpu_load = {0.3, FIGURE_EXACT, 0.05},
                                               .timed_runs = exactly(1),
                                               .interrupts = &fixture->interrupt,
                                               .interrupt_count = 1,
                                               .tasks = fixture->tasks,
                                               .task_count = 2,
                                               .samples = &fixture->sample,
                                               .sample_rows = 1,
                                               .sample_total = 1000,
                                               .sample_weight = 1000,
                                               .sampling = sample_quality_by_chance(1000, false)};
    settings_set(&fixture->snapshot.settings, SETTING_CLOCK_HZ, CLOCK_HZ);
    struct error error;
    fixture->partial_runs = partial_runs_follow(&fixture->pipeline);
    fixture->checked = (struct check_input){.snapshot = &fixture->snapshot,
                                            .store = image_store_open(&error),
                                            .partial_runs = fixture->partial_runs};
    return !selection_resolve(&(struct selection){0}, &fixture->snapshot, fixture->checked.store,
                              &fixture->checked.selected, &error);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    image_store_close(fixture->checked.store);
    partial_runs_free(fixture->partial_runs);
    free(fixture);
    return 0;
}

/* "passed", "broken", or why it is unproved. */
static const char *verdict(struct fixture *fixture, const char *text)
{
    struct rule_list list = {0};
    struct error error;
    assert_true(rules_parse(&list, (const uint8_t *)text, strlen(text), NULL, &error));
    const struct finding finding = finding_make(list.rules, &fixture->checked, true);
    fixture->shown = finding_format(list.rules, finding.evidence.measured, true);
    rules_free(&list);
    return finding.result == CHECK_UNPROVED ? finding.reason
           : finding.result == CHECK_PASSED ? "passed"
                                            : "broken";
}

#define EXPECT(text, want) assert_string_equal(verdict(fixture, text), want)

static void follow(const struct fixture *fixture, const struct step *steps, size_t count)
{
    fixture->pipeline.step_sink.take(fixture->pipeline.step_sink.context, steps, count);
}

static void a_value_at_the_limit_keeps_only_or_equal(void **state)
{
    struct fixture *fixture = *state;
    EXPECT("SysTick.max<50us", "broken");
    EXPECT("SysTick.max<=50us", "passed");
    EXPECT("SysTick.max>=0.05ms", "passed");
    EXPECT("SysTick.max>3600cycles", "broken");
    EXPECT("irq.load<=10%", "passed");
    EXPECT("irq.load<10%", "broken");
}

static void a_value_is_never_rounded_onto_the_limit(void **state)
{
    struct fixture *fixture = *state;
    fixture->interrupt.self.max = cycles(3599);
    EXPECT("SysTick.max<50us", "passed");
    assert_string_equal(fixture->shown.text, "49.99 us");
    fixture->interrupt.self.max = cycles(3601);
    EXPECT("SysTick.max<=50us", "broken");
    assert_string_equal(fixture->shown.text, "50.01 us");
}

static void a_percentile_has_the_width_of_its_bucket(void **state)
{
    struct fixture *fixture = *state;
    fixture->interrupt.self.p99.error = 24;
    EXPECT("SysTick.p99<3025cycles", "passed");
    EXPECT("SysTick.p99<3020cycles", "resolution");
    EXPECT("SysTick.p99<2980cycles", "resolution");
    EXPECT("SysTick.p99<2975cycles", "broken");
    fixture->interrupt.self.p50 = cycles(120);
    EXPECT("SysTick.p50<=120cycles", "passed");
}

/* The 1000 runs of the fixture's figures. */
static void measure_runs(const struct fixture *fixture)
{
    for (uint32_t i = 0; i < 1000; i++) {
        const uint32_t length = i < 11 ? 100 : i < 980 ? 2000 : i < 999 ? 3000 : 3600;
        const uint64_t now = UINT64_C(72000) * i;
        const struct step steps[] = {{now, 0, SYSTICK, STEP_ENTER, 0},
                                     {now + length, length, SYSTICK, STEP_EXIT, STEP_MEASURED}};
        follow(fixture, steps, COUNT_OF(steps));
    }
}

/* As the profile marks them after that many losses. */
static void lose(struct fixture *fixture, uint64_t count)
{
    struct spread *self = &fixture->interrupt.self;
    fixture->snapshot.total.losses = (struct losses){.overflows = count, .events = count};
    fixture->snapshot.total.interrupt_load.certainty = fixture->interrupt.count.certainty = FIGURE_AT_LEAST;
    self->max.certainty = self->p99.certainty = FIGURE_AT_LEAST;
    self->min.certainty = FIGURE_UNKNOWN;
    self->mean = (struct duration){2000, 2000.0 / CLOCK_HZ, FIGURE_ESTIMATE, 50};
    fixture->tasks[0].slice.max.certainty = fixture->tasks[1].slice.max.certainty = FIGURE_AT_LEAST;
}

static void a_loss_may_have_swallowed_a_run(void **state)
{
    struct fixture *fixture = *state;
    lose(fixture, 2);
    measure_runs(fixture);
    EXPECT("SysTick.max<1s", "unmeasured");
    EXPECT("SysTick.max<40us", "broken");
    EXPECT("SysTick.max>40us", "passed");
    EXPECT("SysTick.min>1cycles", "unmeasured");
    EXPECT("SysTick.min>200cycles", "broken");
    EXPECT("SysTick.count<2000", "unmeasured");
    EXPECT("SysTick.count>=1000", "passed");
    EXPECT("HardFault.count<1", "unmeasured");
    EXPECT("irq.load<90%", "unmeasured");
    EXPECT("twin.slice<1s", "unmeasured");
    EXPECT("SysTick.p99<3500cycles", "unmeasured");
    EXPECT("SysTick.p99<2900cycles", "broken");
    EXPECT("SysTick.mean<2060cycles", "passed");
    EXPECT("SysTick.mean<2040cycles", "unmeasured");
    fixture->checked.allowance = 0.0019;
    EXPECT("SysTick.max<1s", "unmeasured");
    fixture->checked.allowance = 0.002;
    EXPECT("SysTick.mean<2010cycles", "passed");
    EXPECT("SysTick.p99<3030cycles", "passed");
    EXPECT("SysTick.p99<3000cycles", "resolution");
    EXPECT("SysTick.min>99cycles", "passed");
    EXPECT("SysTick.max<1s", "passed");
}

static void late_runs_hide_times_but_not_counts(void **state)
{
    struct fixture *fixture = *state;
    measure_runs(fixture);
    fixture->interrupt.delayed = 20;
    fixture->interrupt.entries += 20;
    fixture->interrupt.self.p99.certainty = FIGURE_AT_LEAST;
    fixture->interrupt.self.mean.certainty = FIGURE_UNKNOWN;
    EXPECT("SysTick.p99<1s", "unmeasured");
    EXPECT("SysTick.mean<1s", "unmeasured");
    EXPECT("SysTick.p50<3100cycles", "passed");
    EXPECT("SysTick.count<2000", "passed");
}

static void samples_and_estimates_prove_nothing_near_the_limit(void **state)
{
    struct fixture *fixture = *state;
    EXPECT("sleep.load>44%", "passed");
    EXPECT("sleep.load>46%", "sampling-noise");
    EXPECT("cpu.load<36%", "passed");
    EXPECT("cpu.load<34%", "sampling-noise");
    EXPECT("cpu.load<24%", "broken");
    fixture->interrupt.load = (struct figure){0.1, FIGURE_ESTIMATE, 0.002};
    EXPECT("SysTick.load<10.1%", "estimate");
    EXPECT("SysTick.load<10.3%", "passed");
    EXPECT("SysTick.load<9.7%", "broken");
}

static void an_estimate_with_no_error_proves_nothing(void **state)
{
    struct fixture *fixture = *state;
    fixture->interrupt.load.certainty = fixture->interrupt.self.mean.certainty = FIGURE_ESTIMATE;
    EXPECT("SysTick.load<99%", "estimate");
    EXPECT("SysTick.load<1%", "estimate");
    EXPECT("SysTick.mean<1s", "estimate");
}

static void a_lower_bound_breaks_a_limit_whatever_else_is_unknown(void **state)
{
    struct fixture *fixture = *state;
    lose(fixture, 500);
    fixture->tasks[0].away.certainty = FIGURE_UNKNOWN;
    fixture->tasks[1].away.certainty = FIGURE_AT_LEAST;
    EXPECT("twin.away<1900cycles", "broken");
    EXPECT("twin.away<1s", "not-measured");
    EXPECT("SysTick.count<900", "broken");
    EXPECT("irq.load<9%", "broken");
}

static void a_lower_bound_proves_no_upper_limit(void **state)
{
    struct fixture *fixture = *state;
    fixture->interrupt.rate.certainty = FIGURE_AT_LEAST;
    fixture->checked.allowance = 1;
    EXPECT("SysTick.rate<2kHz", "lower-bound");
    EXPECT("SysTick.rate>900Hz", "passed");
}

static void names_from_another_firmware_prove_nothing(void **state)
{
    struct fixture *fixture = *state;
    static const struct diagnostic diagnostics[] = {{.code = "elf-mismatch"}, {.code = "outside-elf"}};
    fixture->snapshot.total.diagnostic_count = 1;
    for (size_t i = 0; i < COUNT_OF(diagnostics); i++) {
        fixture->snapshot.total.diagnostics = &diagnostics[i];
        EXPECT("twin.load<99%", diagnostics[i].code);
        EXPECT("twin.load<1%", diagnostics[i].code);
        EXPECT("\"(sleep)\".share>1%", diagnostics[i].code);
        EXPECT("SysTick.load<11%", "passed");
    }
}

static void what_is_lacking_is_named(void **state)
{
    struct fixture *fixture = *state;
    EXPECT("nobody.max<1s", "unknown-name");
    EXPECT("HardFault.max<1s", "not-measured");
    EXPECT("HardFault.count<1", "passed");
    fixture->snapshot.settings = (struct settings){0};
    EXPECT("SysTick.max<1s", "no-clock");
    EXPECT("SysTick.max<4000cycles", "passed");
    fixture->snapshot.total.has_thread = false;
    EXPECT("HardFault.count<1", "no-exceptions");
}

static void namesakes_add_up_but_each_must_keep_a_time(void **state)
{
    struct fixture *fixture = *state;
    EXPECT("twin.load<30%", "broken");
    EXPECT("twin.switches>=200", "passed");
    EXPECT("twin.away<1500cycles", "broken");
    EXPECT("twin.away>1500cycles", "broken");
    EXPECT("twin.away<2500cycles", "passed");
    fixture->snapshot.total.taskless_load = exactly(0.2);
    EXPECT("twin.load<50%", "unknown-time");
}

static void an_open_run_counts_by_the_part_that_was_seen(void **state)
{
    struct fixture *fixture = *state;
    const struct step steps[] = {
        {.time = 90000, .kind = STEP_THREAD},
        {.time = 91000, .kind = STEP_ENTER, .context = SYSTICK},
        {.time = 92000, .kind = STEP_ENTER, .context = 20},
        {.time = 94000, .kind = STEP_EXIT, .context = 20, .detail = STEP_MEASURED},
        {.time = 98000, .kind = STEP_LOSS, .value = LOSS_END},
    };
    follow(fixture, steps, COUNT_OF(steps));
    fixture->interrupt.entries++;
    fixture->interrupt.self.max = (struct duration){5000, 5000.0 / CLOCK_HZ, FIGURE_AT_LEAST, 0};
    EXPECT("SysTick.max<=5000cycles", "cut-off");
    EXPECT("SysTick.max<5000cycles", "broken");
    EXPECT("SysTick.wall.max<=7000cycles", "cut-off");
    EXPECT("SysTick.wall.max<7000cycles", "broken");
    EXPECT("SysTick.period.max<7000cycles", "broken");
    fixture->checked.allowance = 1;
    EXPECT("SysTick.max<1s", "cut-off");
    fixture->checked.partial_runs = NULL;
    EXPECT("SysTick.max<1s", "cut-off");
    fixture->interrupt.self.max.cycles = 3600;
    EXPECT("SysTick.max<100000cycles", "cut-off");
    EXPECT("SysTick.max<=100000cycles", "passed");
}

static void the_run_that_a_capture_begins_in_counts_too(void **state)
{
    struct fixture *fixture = *state;
    const struct step steps[] = {
        {.time = 9000, .kind = STEP_SAMPLE, .context = CONTEXT_UNKNOWN},
        {.time = 15000, .kind = STEP_THREAD},
    };
    follow(fixture, steps, COUNT_OF(steps));
    EXPECT("SysTick.max<6000cycles", "passed");
    fixture->interrupt.self.max.certainty = FIGURE_AT_LEAST;
    fixture->snapshot.total.timed_runs.value = 1000.0 / 1001;
    EXPECT("SysTick.max<6000cycles", "cut-off");
    EXPECT("SysTick.max<=6000cycles", "passed");
}

static void a_task_that_starves_or_hogs_at_the_end_fails(void **state)
{
    struct fixture *fixture = *state;
    const struct step steps[] = {
        {.time = 0, .kind = STEP_TASK, .context = CONTEXT_FIRST_TASK},
        {.time = 100, .kind = STEP_TASK, .context = CONTEXT_FIRST_TASK + 1, .detail = STEP_MEASURED},
        {.time = 1000, .kind = STEP_ENTER, .context = SYSTICK},
        {.time = 2000, .kind = STEP_EXIT, .context = SYSTICK, .detail = STEP_MEASURED},
        {.time = 9100, .kind = STEP_LOSS, .value = LOSS_END},
    };
    follow(fixture, steps, COUNT_OF(steps));
    EXPECT("twin.away<9000cycles", "cut-off");
    EXPECT("twin.away<=9000cycles", "passed");
    EXPECT("twin.slice<8000cycles", "cut-off");
    EXPECT("twin.slice<=8000cycles", "passed");
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_value_at_the_limit_keeps_only_or_equal),
        ON_BENCH(a_value_is_never_rounded_onto_the_limit),
        ON_BENCH(a_percentile_has_the_width_of_its_bucket),
        ON_BENCH(a_loss_may_have_swallowed_a_run),
        ON_BENCH(late_runs_hide_times_but_not_counts),
        ON_BENCH(samples_and_estimates_prove_nothing_near_the_limit),
        ON_BENCH(an_estimate_with_no_error_proves_nothing),
        ON_BENCH(a_lower_bound_breaks_a_limit_whatever_else_is_unknown),
        ON_BENCH(a_lower_bound_proves_no_upper_limit),
        ON_BENCH(names_from_another_firmware_prove_nothing),
        ON_BENCH(what_is_lacking_is_named),
        ON_BENCH(namesakes_add_up_but_each_must_keep_a_time),
        ON_BENCH(an_open_run_counts_by_the_part_that_was_seen),
        ON_BENCH(the_run_that_a_capture_begins_in_counts_too),
        ON_BENCH(a_task_that_starves_or_hogs_at_the_end_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "src/diff/apportion.h"
#include "src/diff/ranks.h"
#include "tests/support/unit.h"

#include <math.h>

enum {
    STRETCHES = 300,
    ROUNDS = 1000,
};

struct workload {
    uint32_t period;    /* in stretches, of work that is strictly periodic; or 0 */
    uint32_t per_mille; /* the chance that a burst of random work begins in a stretch */
    uint32_t burst;     /* its length in stretches */
    double amount;      /* in each stretch that has work */
};

static struct reading draw(uint64_t *seed, struct workload work, size_t stretches, double excess)
{
    struct series part = {0}, whole = {0};
    const size_t phase = random_between(seed, 0, 999);
    for (size_t i = 0, until = 0; i < stretches; i++) {
        if (random_between(seed, 0, 999) < work.per_mille)
            until = i + work.burst;
        whole.sums[i] = 1;
        part.sums[i] = i < until || (work.period && (i + phase) % work.period == 0) ? work.amount : 0;
    }
    return (struct reading){.figure = {series_total(&part) / (double)stretches, FIGURE_EXACT, 0},
                            .margin = series_margin(&part, &whole, excess)};
}

static unsigned flagged(struct workload before, struct workload after, size_t stretches_after)
{
    uint64_t seed = 1;
    unsigned count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const struct reading a = draw(&seed, before, STRETCHES, (double)STRETCHES / (double)stretches_after),
                             b = draw(&seed, after, stretches_after, 1);
        count += fabs(a.figure.value - b.figure.value) > noise_between(a, b) + 1e-12;
    }
    return count;
}

static void chance_is_not_taken_for_a_change(void **state)
{
    (void)state;
    static const struct workload workloads[] = {
        {7, 0, 0, 1}, {140, 0, 0, 1}, {0, 300, 1, 1}, {0, 3, 1, 1}, {0, 10, 12, 1}, {7, 3, 4, 1},
    };
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        assert_in_range(flagged(workloads[i], workloads[i], STRETCHES), 0, 1);
        assert_in_range(flagged(workloads[i], workloads[i], STRETCHES / 10), 0, 1);
    }
}

static void a_change_is_not_taken_for_chance(void **state)
{
    (void)state;
    assert_int_equal(flagged((struct workload){5, 0, 0, 3.65}, (struct workload){5, 0, 0, 4.02}, STRETCHES),
                     ROUNDS);
    assert_in_range(flagged((struct workload){0, 300, 1, 1}, (struct workload){0, 700, 1, 1}, STRETCHES),
                    ROUNDS - 10, ROUNDS);
}

static struct reading read_interrupt(const struct noise *noise, const char *metric,
                                     const struct interrupt_figures *row)
{
    return noise_read_metric(noise, &interrupt_metrics, metric_named(&interrupt_metrics, metric),
                             &(struct metric_row){.data = row, .context = row->number});
}

static void a_figure_brings_its_own_error(void **state)
{
    (void)state;
    const struct figures figures = {0};
    const struct noise noise = noise_of(&figures, NULL, NULL, &figures);
    struct reading rate =
        read_interrupt(&noise, "rate", &(struct interrupt_figures){.rate = {1000, FIGURE_ESTIMATE, 30}});
    assert_float_equal(noise_between(rate, rate), hypot(30, 30), 1e-3);
    rate = read_interrupt(&noise, "rate", &(struct interrupt_figures){.rate = {1000, FIGURE_ESTIMATE, 0}});
    assert_true(isnan(noise_between(rate, rate)));
}

/* The margin of a load of 20%, which in each window is `spread` above or below that, in long phases.
 */
static double margin_of_polled(double spread, uint64_t entries)
{
    struct interrupt_figures row = {.number = 15, .entries = entries};
    struct snapshot snapshot = {.window = {.interrupt_load.certainty = FIGURE_ESTIMATE,
                                           .interrupts = &row,
                                           .interrupt_count = 1,
                                           .samples = &(struct sample_count){0},
                                           .polled_contexts = 100}};
    struct stretches *windows = stretches_of_windows();
    for (snapshot.windows = 1; snapshot.windows <= 60; snapshot.windows++) {
        row.load.value = 0.2 + (snapshot.windows / 10 % 2 ? spread : -spread);
        stretches_take_window(windows, &snapshot, NULL);
    }
    row.load = (struct figure){0.2, FIGURE_ESTIMATE, 0.02};
    const struct noise noise = noise_of(&snapshot.window, NULL, windows, &snapshot.window);
    const struct reading load = read_interrupt(&noise, "load", &row);
    stretches_free(windows);
    return load.margin;
}

static void polled_work_varies_as_its_windows_do(void **state)
{
    (void)state;
    assert_float_equal(margin_of_polled(0, 0), 0.02, 0.001);
    assert_true(margin_of_polled(0.15, 0) > 0.1);
    /* Windows that look alike do not hide that a hundred random runs vary by a tenth. */
    assert_true(margin_of_polled(0, 100) > 0.08);
}

/* The jitter of a timer whose entries come up to `delay` cycles late, and in `bursts` bursts 5000 late. */
static struct interval draw_jitter(uint64_t *seed, uint32_t delay, unsigned bursts)
{
    static struct length_series series;
    double least = INFINITY, most = 0;
    const size_t first_burst = random_between(seed, 0, 99);
    for (size_t i = 0; i < STRETCHES; i++) {
        const bool in_burst =
            i >= first_burst && (i - first_burst) / 40 < bursts && (i - first_burst) % 40 < 6;
        const double late = in_burst ? 5000 : (double)random_between(seed, 0, delay);
        series.count.sums[i] = 2;
        least = fmin(least, series.least.sums[i] = 16000 - late);
        most = fmax(most, series.most.sums[i] = 16000 + late);
    }
    return rank_interval(&(struct noise){.share_of_time = 0.5},
                         &(struct distribution){.quantity = QUANTITY_PERIOD, .series = &series},
                         STATISTIC_RANGE, most - least, STRICT_SIGMAS);
}

static void jitter_has_changed_only_if_it_often_has(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        const struct interval calm = draw_jitter(&seed, 400, 0);
        assert_true(draw_jitter(&seed, 400, 0).low <= calm.high);
        assert_true(draw_jitter(&seed, 400, 5).low <= calm.high);
        assert_true(draw_jitter(&seed, 600, 0).low > calm.high);
    }
}

/* By 4000 polls, of a function that has `share` of the time, in an interrupt that has `rest` besides. */
static struct reading apportion_polls(uint64_t *seed, double share, double rest)
{
    enum {
        POLLS = 4000,
        NUMBER = 16
    };
    struct sample_count samples[] = {{.address = 0x100, .context = NUMBER},
                                     {.address = 0x200, .context = NUMBER},
                                     {.address = ADDRESS_SLEEP, .context = CONTEXT_THREAD}};
    for (int i = 0; i < POLLS; i++) {
        const double place = (double)random_between(seed, 0, 999999) / 1e6;
        samples[(place >= share) + (place >= share + rest)].weight++;
    }
    struct interrupt_figures interrupt = {.number = NUMBER, .load = {share + rest, FIGURE_EXACT, 0}};
    const struct figures figures = {.interrupts = &interrupt,
                                    .interrupt_count = 1,
                                    .samples = samples,
                                    .sample_rows = 3,
                                    .sample_weight = POLLS,
                                    .sampling.polled = POLLS};
    struct hot_function row = {
        .function = &(struct function){.address = 0x100, .size = 0x100}, .address = 0x100, .context = NUMBER};
    const struct hot_functions hot = {.rows = &row, .count = 1};
    const struct context_weights weights = apportion_weigh(&figures, &hot);
    return apportion_share(&(struct noise){.figures = &figures}, &weights, &hot, &row);
}

static unsigned apportioned_rises(double share, double rest, double new_share, double new_rest)
{
    uint64_t seed = 1;
    unsigned count = 0;
    for (int round = 0; round < 100; round++) {
        const struct reading a = apportion_polls(&seed, share, rest),
                             b = apportion_polls(&seed, new_share, new_rest);
        count +=
            b.figure.value - a.figure.value > noise_between(apportion_towards(a, b), apportion_towards(b, a));
    }
    return count;
}

static void a_timed_load_shows_which_function_is_slower(void **state)
{
    (void)state;
    assert_in_range(apportioned_rises(0.29, 0.06, 0.29 * 1.15, 0.06), 99, 100);
    assert_in_range(apportioned_rises(0.049, 0.001, 0.049 * 1.15, 0.001), 99, 100);
    assert_in_range(apportioned_rises(0.29, 0.06, 0.29, 0.1), 0, 2);
    assert_in_range(apportioned_rises(0.049, 0.001, 0.049, 0.008), 0, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chance_is_not_taken_for_a_change),
        cmocka_unit_test(a_change_is_not_taken_for_chance),
        cmocka_unit_test(jitter_has_changed_only_if_it_often_has),
        cmocka_unit_test(polled_work_varies_as_its_windows_do),
        cmocka_unit_test(a_timed_load_shows_which_function_is_slower),
        cmocka_unit_test(a_figure_brings_its_own_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

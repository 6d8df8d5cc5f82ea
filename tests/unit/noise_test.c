#include "src/diff/noise.h"
#include "tests/support/unit.h"

#include <math.h>

static struct reading draw(uint64_t *seed, uint32_t per_mille, unsigned samples)
{
    unsigned hits = 0;
    for (unsigned i = 0; i < samples; i++)
        hits += random_between(seed, 0, 999) < per_mille;
    const struct noise noise = {.figures = &(struct figures){0}, .samples = samples};
    return noise_read_share(&noise, (struct figure){(double)hits / samples, FIGURE_EXACT, 0}, CONTEXT_THREAD);
}

static unsigned flagged_of_2000(uint32_t before, uint32_t after)
{
    uint64_t seed = 1;
    unsigned flagged = 0;
    for (int round = 0; round < 2000; round++) {
        const struct reading a = draw(&seed, before, 500), b = draw(&seed, after, 2000);
        flagged += fabs(a.figure.value - b.figure.value) > noise_between(a, b);
    }
    return flagged;
}

static void chance_is_rarely_taken_for_a_change(void **state)
{
    (void)state;
    assert_in_range(flagged_of_2000(300, 300), 0, 8);
    assert_in_range(flagged_of_2000(2, 2), 0, 8);
    assert_int_equal(flagged_of_2000(0, 0), 0);
}

static void a_change_is_rarely_taken_for_chance(void **state)
{
    (void)state;
    assert_in_range(flagged_of_2000(300, 430), 1950, 2000);
}

static void samples_of_unequal_weight_count_for_less(void **state)
{
    (void)state;
    const struct sample_count samples[] = {{.count = 100, .weight = 100}, {.count = 100, .weight = 300}};
    const struct figures figures = {.samples = samples, .sample_rows = 2, .sample_weight = 400};
    assert_int_equal(lround(uncertainty_sample_count(&figures)), 160);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chance_is_rarely_taken_for_a_change),
        cmocka_unit_test(a_change_is_rarely_taken_for_chance),
        cmocka_unit_test(samples_of_unequal_weight_count_for_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

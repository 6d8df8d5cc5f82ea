#include "probe/base/memory.h"
#include "src/snapshot/histogram.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void percentiles_are_within_the_stated_error(void **state)
{
    (void)state;
    enum {
        COUNT = 1000
    };
    struct histogram *histogram = must_calloc(1, sizeof *histogram);
    for (uint64_t bits = 3, seed = 1; bits <= 64; bits++) {
        uint64_t values[COUNT];
        histogram_clear(histogram);
        for (size_t i = 0; i < COUNT; i++) {
            values[i] = random_next(&seed) >> (64 - bits);
            histogram_add(histogram, values[i]);
        }
        qsort(values, COUNT, sizeof values[0], ascending);
        for (unsigned percent = 1; percent <= 100; percent++) {
            const size_t rank = percent * COUNT / 100;
            const double want = (double)values[rank - 1];
            const double got = (double)histogram_percentile(histogram, percent);
            if (!(fabs(got - want) <= (want < 128 ? 0 : want * 0.008)))
                fail_msg("got %g, want %g", got, want);
        }
    }
    free(histogram);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_the_stated_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

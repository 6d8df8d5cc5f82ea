/* cmocka, and seeded random numbers for property tests. */
#ifndef ITMTOP_TESTS_SUPPORT_UNIT_H
#define ITMTOP_TESTS_SUPPORT_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tests/support/random.h"

static inline void assert_near(double got, double want, double tolerance)
{
    if (!(fabs(got - want) <= tolerance))
        fail_msg("got %g, want %g", got, want);
}

/* For a long loop over cases: each of them with SLOW_TESTS set, as in .ci/release, and else every seventh. */
static inline size_t case_step(void)
{
    return getenv("SLOW_TESTS") ? 1 : 7; // NOLINT(concurrency-mt-unsafe): no thread sets a variable
}

#endif

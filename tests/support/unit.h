/* cmocka, and seeded random numbers for property tests. */
#ifndef ITMTOP_TESTS_SUPPORT_UNIT_H
#define ITMTOP_TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/support/random.h"

#endif

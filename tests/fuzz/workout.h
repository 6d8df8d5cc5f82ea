/* Puts an adapter through its operations, on a clock that only moves when it is told to. */
#ifndef ITMTOP_TESTS_FUZZ_WORKOUT_H
#define ITMTOP_TESTS_FUZZ_WORKOUT_H

#include "probe/debug/adapter.h"
#include "tests/fuzz/fuzz.h"

/* For a wait or an exchange. It fails if one operation has taken a minute, since each must end by itself. */
void workout_pass_time(uint64_t duration_ns);
void workout_begin_operation(void);
/* Whether the operation is capture's read(). */
bool workout_is_reading(void);

/*
 * Two bytes of the plan are a step: a letter for the operation, and its argument. Closes the adapter.
 *
 *   v voltage   c connect   a read_ap   r read   l a long read   m a repeated read   w write
 *   e swo_use_encoding   n swo_nearest_baud   s swo_start   t swo_read   x swo_stop
 */
void workout(struct adapter *adapter, struct input plan);

#endif

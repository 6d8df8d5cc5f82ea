/* Things that other firmware does, and this one only when a test writes to a variable after start-up. */
#ifndef DEMO_TEST_HOOKS_H
#define DEMO_TEST_HOOKS_H

#include <stdint.h>

/* Non-zero: move the vector table to RAM, with patched_hall_handler for EXTI0. */
extern volatile uint32_t ram_vectors_request;

/* Non-zero: run itm_self_setup with this divisor. */
extern volatile uint32_t itm_baud_divisor;

/* Serves each request once, and sets it back to zero. */
void test_hooks_poll(void);

/* Sets up trace at the core clock over `divisor` baud. */
void itm_self_setup(uint32_t divisor);

#endif

/* A made-up system whose truth is known: nested interrupts, tail chains, three tasks and PC samples. */
#ifndef ITMTOP_TESTS_SUPPORT_SCENARIO_H
#define ITMTOP_TESTS_SUPPORT_SCENARIO_H

#include "tests/support/encoder.h"

enum scenario_actor {
    ACTOR_PENDSV,
    ACTOR_SYSTICK,
    ACTOR_TIM2,
    ACTOR_ADC,
    ACTOR_CONTROL, /* the tasks begin here */
    ACTOR_LOGGER,
    ACTOR_IDLE, /* it sleeps */
    ACTOR_COUNT
};

#define SCENARIO_SAMPLE_PERIOD 4096
#define SCENARIO_TASK_PORT 1

/* Exception numbers, then task ids. They are those of tests/fixtures/simple.c. */
extern const uint32_t scenario_ids[ACTOR_COUNT];

struct scenario {
    uint64_t seed, cycles;
    bool no_timestamps, no_samples, no_exceptions;
    bool tasks_on_port;     /* rather than from comparator 0 */
    unsigned lost, delayed; /* packets in a thousand */
    struct {
        uint32_t address, size;
    } code[ACTOR_COUNT]; /* made up where it is left zero */
    /* If given, moves a sample to the start of an instruction. */
    uint32_t (*place_sample)(const void *firmware, uint32_t address);
    void *firmware;
};

struct truth {
    uint64_t cycles, thread_cycles, switches, overflows;
    struct actor_truth {
        uint64_t runs, samples;
        uint64_t self, self_min, self_max; /* for a task, only `self` */
        uint64_t wall, wall_min, wall_max;
        uint64_t period_min, period_max;
        unsigned depth;
    } actors[ACTOR_COUNT];
};

/* The trace begins with a return to thread mode and the first task's id, and ends in thread mode. */
struct bytes scenario_run(const struct scenario *scenario, struct truth *truth);

static inline uint64_t true_runs(const struct truth *truth)
{
    uint64_t runs = 0;
    for (unsigned actor = 0; actor < ACTOR_CONTROL; actor++)
        runs += truth->actors[actor].runs;
    return runs;
}

#endif

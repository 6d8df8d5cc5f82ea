/* Packets with their true times, which a test may move before they get their timestamps and are sent. */
#ifndef ITMTOP_TESTS_UNIT_MOMENTS_H
#define ITMTOP_TESTS_UNIT_MOMENTS_H

#include "tests/support/replay.h"
#include "tests/support/scenario.h"

struct moment {
    uint64_t cycle;   /* as the timestamps count */
    uint64_t stopped; /* cycles' worth of time so far that they did not count */
    enum packet_kind kind;
    uint32_t value;
};

/* In order of time. All zeros is an empty list. */
struct moments {
    struct moment *items;
    size_t count, capacity;
};

void moments_add(struct moments *moments, struct moment moment);
void moments_free(struct moments *moments);
struct moments moments_of_scenario(struct scenario scenario, struct truth *truth);

/* Firmware whose SysTick handler wakes a piece of work. Lengths are in cycles. */
struct tick_loop {
    uint32_t ticks, period, handler, work;
    uint32_t sample_period; /* 0 for no samples */
    enum {
        REST_SPINS,
        REST_SLEEPS,
        REST_STOPS_THE_CLOCK,
    } rest; /* what it does until the next tick */
};

enum {
    SYSTICK = 15,
    HANDLER_ADDRESS = 0x08001000,
    WORK_ADDRESS = 0x08002000,
    REST_ADDRESS = 0x08003000,
    FUNCTION_SIZE = 0x1000,
};

struct moments moments_of_loop(struct tick_loop loop);
/* Where it is, so many cycles after a tick. */
uint32_t loop_address(struct tick_loop loop, uint32_t phase);

static inline bool is_in_function(uint32_t address, uint32_t function)
{
    return address - function < FUNCTION_SIZE;
}

struct sender {
    const struct moments *moments;
    uint32_t prescaler; /* 0 for none */
    size_t next;
    uint64_t stamped; /* in ticks */
};

/* Sends what has happened by then, in cycles' worth of time. Returns whether more is to come. */
bool send_until(struct sender *sender, struct replay *replay, uint64_t until);

/* These two run a replay from its start to its end. A `stated_hz` of 0 gives no --clock. */
void replay_as_file(struct replay *replay, struct sender sender, uint64_t stated_hz);
void replay_in_real_time(struct replay *replay, struct sender sender, enum source_timing timing,
                         uint64_t true_hz, uint64_t stated_hz);

#endif

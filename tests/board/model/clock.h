/* Time, and the order of events. The oscillator always ticks; a tick is a cycle unless sleep gates it. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_CLOCK_H
#define ITMTOP_TESTS_BOARD_MODEL_CLOCK_H

#include "tests/board/board.h"

#define NEVER UINT64_MAX

enum sleep_gating {
    GATING_AS_CHIP,
    GATING_ALWAYS,
    GATING_NEVER,
};

struct clock {
    uint64_t ticks, cycles;
    uint64_t next_event; /* in ticks; 0 asks for it to be worked out again */
    uint64_t deadline;   /* the tick at which the present run ends */
    uint32_t hz;
    uint64_t epoch_ticks; /* when `hz` last changed */
    double epoch_seconds;
    bool stopped;
    enum sleep_gating gating;
};

double clock_seconds(const struct clock *clock);
void clock_set_hz(struct board *board, uint32_t hz);

/* The tick on which that cycle falls, or NEVER while the clock stands still. */
uint64_t clock_tick_of(const struct clock *clock, uint64_t cycle);

/* To be called after anything that may bring an event forward. */
static inline void clock_reschedule(struct clock *clock)
{
    clock->next_event = 0;
}

/* Lets ticks pass, and fires each event on its own tick. */
void clock_advance(struct board *board, uint64_t ticks);

/* For a core that does nothing: on to the next event, or to the deadline. */
void clock_skip(struct board *board);

#endif

/*
 * Answers a debugger's polls from a random moment of the recent past. A busy core takes the host longer to
 * emulate, so the moments at which polls arrive in real time depend on what the firmware does, by several
 * points of a load. A real core has no such hold on its debugger.
 */
#ifndef ITMTOP_TESTS_BOARD_MODEL_RECALL_H
#define ITMTOP_TESTS_BOARD_MODEL_RECALL_H

#include "tests/board/board.h"

#define MOMENT_LIMIT 2048

struct moment {
    uint32_t pc, task;
    uint16_t exception;
    bool asleep;
};

struct recall {
    bool on;
    struct moment moments[MOMENT_LIMIT]; /* a ring, of random moments */
    uint64_t count;                      /* since the core last halted or was reset */
    uint64_t next_moment, last_poll;     /* in ticks. Moments are kept only while the first is not 0 */
    uint32_t random;

    unsigned age;              /* of the moment that the present poll sees */
    bool read_icsr, read_pcsr; /* in the present poll */
    unsigned pointer_reads;    /* how many more reads may be the present poll's of the task pointer */
};

uint64_t recall_next_event(const struct board *board);
void recall_fire(struct board *board);
void recall_forget(struct recall *recall);

/* What the debugger gets from the word at that address, which now holds `value`. */
uint32_t recall_read(struct board *board, uint32_t address, uint32_t value);

#endif

/* A halt of a set length, as at a breakpoint from which a debugger goes on by itself. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_PAUSE_H
#define ITMTOP_TESTS_BOARD_MODEL_PAUSE_H

#include "tests/board/board.h"

struct pause {
    enum {
        PAUSE_NONE,
        PAUSE_WANTED,
        PAUSE_HALTED,
    } stage;
    bool in_handler;
    uint64_t ticks; /* that it has left to last */
};

/* Runs the board for that many ticks, and halts and resumes the core when the pause says so. */
void pause_run(struct board *board, uint64_t ticks);

#endif

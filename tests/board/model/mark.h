/* Marks, which start a page of the ledger and show in the trace at the same cycle. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_MARK_H
#define ITMTOP_TESTS_BOARD_MODEL_MARK_H

#include "tests/board/board.h"

struct mark_search {
    bool is_on;
    double began; /* in the board's seconds */
};

/* Runs the board until the next mark has left the pin. False if there was no moment for it. */
bool mark_now(struct board *board);

/* Leaves the next mark to mark_run(). */
void mark_soon(struct board *board);
/* Runs the board until a mark that is wanted has been made, but for at most about that many ticks. */
void mark_run(struct board *board, uint64_t ticks);

#endif

/*
 * Each function's cycles, by the function that called it or jumped to it. It follows the jumps that the core
 * makes, and never looks at a stack or at debug information.
 */
#ifndef ITMTOP_TESTS_BOARD_MODEL_CALLER_LEDGER_H
#define ITMTOP_TESTS_BOARD_MODEL_CALLER_LEDGER_H

#include "tests/board/board.h"

/* Starts the sums afresh, but keeps the calls under way. The board frees it. */
void caller_ledger_open(struct board *board);
/* An instruction begins. */
void caller_ledger_step(struct board *board, uint32_t address);
void caller_ledger_spend(struct board *board, unsigned cycles);
/* False if it is not open. */
bool caller_ledger_print(const struct board *board, FILE *out);

#endif

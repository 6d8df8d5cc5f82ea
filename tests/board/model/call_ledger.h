/* The calls and spans that instrumented firmware really made, taken from the instructions that run. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_CALL_LEDGER_H
#define ITMTOP_TESTS_BOARD_MODEL_CALL_LEDGER_H

#include "tests/board/board.h"

/* Starts afresh. The board frees it. */
void call_ledger_open(struct board *board);
/* The core is at a function's first instruction. */
void call_ledger_arrive(struct board *board, uint32_t address);
/* The core loads from a register of its own. */
void call_ledger_load(struct board *board, uint32_t address);
/* False if it is not open, or ran out of room. */
bool call_ledger_print(const struct board *board, FILE *out);

#endif

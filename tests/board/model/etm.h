/*
 * Writes the trace that an ETM would give, and the instructions that ran, to two files. It has no registers,
 * and is not connected to the TPIU.
 */
#ifndef ITMTOP_TESTS_BOARD_MODEL_ETM_H
#define ITMTOP_TESTS_BOARD_MODEL_ETM_H

#include "tests/board/board.h"

/*
 * The second file has `.txt` after the first's name. `has_quirks` adds what libopencsd 1.3.3 decodes wrongly:
 * in version 3 exceptions that cancel an instruction, and in version 4 the address of a tail chain.
 */
bool etm_open(struct board *board, const char *path, unsigned version, bool has_quirks);
void etm_close(struct board *board);

/* An instruction begins, or is passed over since its condition fails. */
void etm_step(struct board *board, uint32_t address, bool passes);
/* `resume` is where the exception will return to. */
void etm_enter(struct board *board, unsigned number, uint32_t resume);
void etm_return(struct board *board);

#endif

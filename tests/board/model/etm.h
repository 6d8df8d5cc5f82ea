/* Encodes what the core runs as an ETM's packets. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_ETM_H
#define ITMTOP_TESTS_BOARD_MODEL_ETM_H

#include "tests/board/board.h"

struct etm_output {
    void (*put)(void *context, uint8_t byte);
    void *context;
};

/* To be freed. */
struct etm *etm_new(unsigned version, bool has_quirks, bool counts_cycles, struct etm_output output);

/*
 * Gives the board one that writes its trace, and the instructions that ran, to two files.
 * The second file has `.txt` after the first's name. `has_quirks` adds what libopencsd 1.3.3 decodes wrongly:
 * in version 3 exceptions that cancel an instruction, and in version 4 the address of a tail chain.
 */
bool etm_open(struct board *board, const char *path, unsigned version, bool has_quirks);
void etm_close(struct board *board);

/* An instruction begins, or is passed over since its condition fails. */
void etm_step(struct etm *etm, const struct board *board, uint32_t address, bool passes);
/* `resume` is where the exception will return to. */
void etm_enter(struct etm *etm, const struct board *board, unsigned number, uint32_t resume);
void etm_return(struct etm *etm, const struct board *board);
/* Trace is off until the next step. `next` is the instruction that follows the last one. */
void etm_pause(struct etm *etm, const struct board *board, uint32_t next);
/* The same after a loss, which the trace then tells. */
void etm_overflow(struct etm *etm);

#endif

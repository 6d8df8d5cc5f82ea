/* A Micro Trace Buffer on the first 32 KiB of RAM. It is there only after the command `mtb`. */
#ifndef ITMTOP_TESTS_BOARD_MODEL_MTB_H
#define ITMTOP_TESTS_BOARD_MODEL_MTB_H

#include "tests/board/board.h"

#define MTB_BASE UINT32_C(0xe0043000)

struct mtb {
    bool is_fitted;
    uint32_t position, master, flow;
    bool is_first;       /* the next record, since it was enabled */
    uint32_t last, next; /* the last instruction, and the one that follows it in memory; 0 after an entry */
    bool has_returned;
};

uint32_t mtb_read(const struct mtb *mtb, uint32_t offset);
void mtb_write(struct mtb *mtb, uint32_t offset, uint32_t value);

void mtb_step(struct board *board, uint32_t address);
void mtb_enter(struct board *board, uint32_t resume);
void mtb_return(struct board *board);

#endif

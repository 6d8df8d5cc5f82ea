#include "tests/board/model/model.h"

/* Less than the shortest handler takes. */
#define SEARCH_STEP_TICKS 16

void pause_run(struct board *board, uint64_t ticks)
{
    struct pause *pause = &board->pause;
    const uint64_t end = board->clock.ticks + ticks;

    while (pause->stage == PAUSE_WANTED && board->clock.ticks < end) {
        board_run_ticks(board, SEARCH_STEP_TICKS);
        if (board->core.state == CORE_RUNNING && (board->nvic.depth > 0) == pause->in_handler) {
            debug_halt(board);
            pause->stage = PAUSE_HALTED;
        }
    }
    if (pause->stage == PAUSE_HALTED && board->clock.ticks < end) {
        const uint64_t step = MIN_OF(pause->ticks, end - board->clock.ticks);

        board_run_ticks(board, step);
        pause->ticks -= step;
        if (!pause->ticks) {
            debug_resume(board);
            pause->stage = PAUSE_NONE;
        }
    }
    board_run_ticks(board, end > board->clock.ticks ? end - board->clock.ticks : 0);
}

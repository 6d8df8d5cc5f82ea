#include "tests/board/model/model.h"

#define MARK_PORT 31
#define MARK_STEP_TICKS 16
#define MARK_PATIENCE 0.05 /* seconds, before the FIFO is emptied by force */
#define MARK_TIMEOUT 2.0

static bool trace_flows(const struct board *board)
{
    return itm_enabled(board) && tpiu_baud(board) > 0;
}

/* Runs the board for one step, and makes the mark if that ends at a quiet moment. */
static void try_to_mark(struct board *board)
{
    board->itm.refusing = clock_seconds(&board->clock) > board->mark.began + MARK_PATIENCE;
    board_run_ticks(board, MARK_STEP_TICKS);
    board->itm.refusing = false;
    if (board->nvic.depth || board->clock.stopped || (trace_flows(board) && !itm_idle(board)))
        return;
    board->mark.is_on = false;
    ledger_mark(board);
    if (!trace_flows(board))
        return;
    /* An overflow that is still owed goes first, and leaves the mark's timestamp on time. */
    itm_fire(board);
    itm_send_software(board, MARK_PORT, 4, board->ledger.marks);
}

/* Until the mark and its timestamp have left the pin. */
static void await_delivery(struct board *board)
{
    const double end = clock_seconds(&board->clock) + MARK_TIMEOUT;
    const uint64_t cycle = board->clock.cycles;

    while (board->clock.cycles == cycle && clock_seconds(&board->clock) < end)
        board_run_ticks(board, 1);

    const uint64_t last_byte = board->itm.put;

    while (trace_flows(board) && board->tpiu.out_size && board->tpiu.delivered < last_byte &&
           clock_seconds(&board->clock) < end)
        board_run_ticks(board, MARK_STEP_TICKS);
}

void mark_soon(struct board *board)
{
    board->mark = (struct mark_search){.is_on = true, .began = clock_seconds(&board->clock)};
}

void mark_run(struct board *board, uint64_t ticks)
{
    for (const uint64_t end = board->clock.ticks + ticks; board->mark.is_on && board->clock.ticks < end;)
        try_to_mark(board);
}

bool mark_now(struct board *board)
{
    mark_soon(board);
    mark_run(board, (uint64_t)(MARK_TIMEOUT * board->clock.hz));

    const bool is_made = !board->mark.is_on;

    board->mark.is_on = false;
    if (is_made && trace_flows(board))
        await_delivery(board);
    return is_made;
}

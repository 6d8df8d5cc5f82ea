#include "tests/board/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void *model_allocate(size_t count, size_t size)
{
    void *memory = calloc(MAX_OF(count, 1), size);

    if (!memory) {
        fputs("board: out of memory\n", stderr);
        abort();
    }
    return memory;
}

static void reset_system(struct board *board)
{
    tpiu_drain(board);
    ledger_abandon_runs(board);
    clock_set_hz(board, board->chip->hz);
    chip_reset(board, false);
    nvic_reset(board);
    timers_reset(&board->timers);
    core_reset(board);
    board->debug.was_reset = true;
}

void board_system_reset(struct board *board)
{
    log_add(board, LOG_RESET, board->core.pc, 0);
    reset_system(board);
    debug_catch_vector(board, VECTOR_RESET);
}

struct board *board_open(const char *chip, const char *firmware_path)
{
    struct board *board = model_allocate(1, sizeof *board);

    board->ram = model_allocate(RAM_SIZE, 1);
    board->chip = chip_find(chip);
    if (!board->chip || !image_load(&board->image, firmware_path) || !core_open(board)) {
        board_close(board);
        return NULL;
    }
    board->voltage = 3.3;
    board->clock.hz = board->chip->hz;
    board->itm.capacity = FIFO_DEFAULT;
    board->wire.noise = 1;
    debug_port_power_on(board);
    tpiu_power_on(&board->tpiu);
    etf_power_on(&board->etf);
    chip_reset(board, true);
    ledger_open(board);
    reset_system(board);
    return board;
}

bool board_flash(struct board *board, const char *path)
{
    struct image image = {0}, old = board->image;

    if (!image_load(&image, path) || image.vectors != old.vectors) {
        image_free(&image);
        return false;
    }
    /* Unicorn has the old array mapped. */
    board->image = image;
    board->image.flash = memcpy(old.flash, image.flash, FLASH_SIZE);
    old.flash = image.flash;
    core_forget_flash(board);
    ledger_change_firmware(board, old.function_count);
    image_free(&old);
    return true;
}

static void close_core(struct board *board)
{
    if (!board)
        return;
    history_close(board);
    core_close(board);
    ledger_close(&board->ledger);
    free(board->calls);
    free(board->callers);
    etm_close(board);
    etm_unit_fit(board, 0);
    image_free(&board->image);
    free(board->ram);
    free(board);
}

void board_close(struct board *board)
{
    close_core(board ? board->other : NULL);
    close_core(board);
}

void board_run_ticks(struct board *board, uint64_t ticks)
{
    board->clock.deadline = board->clock.ticks + ticks;
    core_run(board);
    tpiu_drain(board);
}

static void run_core(struct board *board, uint64_t nanoseconds)
{
    const uint64_t ticks = (uint64_t)ceil((double)nanoseconds * board->clock.hz / 1e9);
    const uint64_t end = board->clock.ticks + ticks;

    mark_run(board, ticks);
    pause_run(board, end > board->clock.ticks ? end - board->clock.ticks : 0);
}

void board_run(struct board *board, uint64_t nanoseconds)
{
    run_core(board, nanoseconds);
    if (board->other)
        run_core(board->other, nanoseconds);
}

uint64_t board_nanoseconds(const struct board *board)
{
    return (uint64_t)llround(clock_seconds(&board->clock) * 1e9);
}

void board_reset_pin(struct board *board, bool asserted)
{
    const bool held = board->core.state == CORE_IN_RESET;

    if (asserted && !held) {
        board_system_reset(board);
        core_set_state(board, CORE_IN_RESET);
    } else if (!asserted && held) {
        reset_system(board);
        debug_catch_vector(board, VECTOR_RESET);
        core_obey(board);
    }
}

double board_voltage(const struct board *board)
{
    return board->voltage;
}

void board_listen(struct board *board, struct swo_receiver receiver)
{
    history_note(board, "listen", receiver.baud);
    for (struct board *core = board; core; core = core->other) {
        tpiu_drain(core);
        core->wire.receiver = receiver;
        core->wire.receiving = false;
    }
}

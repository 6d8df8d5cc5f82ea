#include "tests/board/model/model.h"

#include <string.h>

uint8_t *bus_memory(const struct board *board, uint32_t address, unsigned size)
{
    if (address - RAM_BASE <= RAM_SIZE - size)
        return board->ram + (address - RAM_BASE);
    if ((address & ~FLASH_BASE) <= FLASH_SIZE - size)
        return board->image.flash + (address & ~FLASH_BASE);
    return NULL;
}

static uint32_t mask_of(unsigned size)
{
    return UINT32_MAX >> (32 - 8 * size);
}

static bool has_trace_units(const struct board *board)
{
    return board->chip->architecture != ARMV6_M;
}

static bool is_tpiu(const struct board *board, uint32_t block)
{
    return has_trace_units(board) && block == (board->chip->swo_unit ? board->chip->swo_unit : TPIU_BASE);
}

static bool hangs(struct board *board, uint32_t address)
{
    if (!board->chip->unclocked_tpiu_hangs || !is_tpiu(board, address & -BLOCK_SIZE) ||
        chip_trace_hz(board) > 0)
        return false;
    debug_port_hang(board, address);
    return true;
}

/* The core's own space has holes that read as 0, where the rest of the map faults. */
static bool is_hole(uint32_t block)
{
    return block >= PRIVATE_BASE && block <= TPIU_BASE + BLOCK_SIZE;
}

static bool read_register(struct board *board, uint32_t address, uint32_t *value)
{
    const uint32_t offset = address % BLOCK_SIZE;
    const uint32_t block = address - offset;

    *value = 0;
    if (etf_has_address(board, address))
        return etf_read(board, address, value);
    if (rom_table_read(board, address, value))
        return true;
    if (block == SCS_BASE) {
        if (!systick_read(board, offset, value) && !debug_read(board, offset, value))
            *value = nvic_read(board, offset);
    } else if (block == DWT_BASE) {
        *value = dwt_read(board, offset);
    } else if (block == FPB_BASE) {
        *value = fpb_read(board, offset);
    } else if (block == ITM_BASE && has_trace_units(board)) {
        *value = itm_read(board, offset);
    } else if (is_tpiu(board, block)) {
        *value = tpiu_read(board, offset);
    } else if (address - PERIPHERAL_BASE < TIMERS_SIZE) {
        *value = timers_read(board, offset);
    } else if (block == ETM_BASE && board->etm_unit.version) {
        *value = etm_unit_read(board, offset);
    } else if (block == MTB_BASE && board->mtb.is_fitted) {
        *value = mtb_read(&board->mtb, offset);
    } else {
        return is_hole(block) || chip_read(board, address, value);
    }
    return true;
}

bool board_bus_read(struct board *board, uint32_t address, unsigned size, uint32_t *value)
{
    const uint32_t aligned = address & ~UINT32_C(3);
    const uint8_t *memory = bus_memory(board, aligned, 4);

    if (memory)
        *value = load_le32(memory);
    else if (hangs(board, address) || !read_register(board, aligned, value))
        return false;
    *value = *value >> 8 * (address & 3) & mask_of(size);
    return true;
}

static bool write_register(struct board *board, uint32_t address, unsigned size, uint32_t value)
{
    const uint32_t offset = address % BLOCK_SIZE & ~UINT32_C(3);
    const uint32_t block = address & -BLOCK_SIZE;
    const uint32_t lanes = mask_of(size) << 8 * (address & 3);
    const uint32_t word = value << 8 * (address & 3) & lanes;

    if (etf_has_address(board, address))
        return etf_write(board, block + offset, word);
    if (block == SCS_BASE) {
        if (!systick_write(board, offset, word) && !debug_write(board, offset, word))
            nvic_write(board, offset, word, lanes);
    } else if (block == DWT_BASE) {
        dwt_write(board, offset, word);
    } else if (block == FPB_BASE) {
        fpb_write(board, offset, word);
    } else if (block == ITM_BASE && has_trace_units(board)) {
        itm_write(board, offset, size, value);
    } else if (is_tpiu(board, block)) {
        tpiu_write(board, offset, word);
    } else if (address - PERIPHERAL_BASE < TIMERS_SIZE) {
        timers_write(board, offset, word);
    } else if (block == ETM_BASE && board->etm_unit.version) {
        etm_unit_write(board, offset, word);
    } else if (block == MTB_BASE && board->mtb.is_fitted) {
        mtb_write(&board->mtb, offset, word);
    } else {
        return is_hole(block) || chip_write(board, block + offset, word, lanes);
    }
    return true;
}

bool board_bus_write(struct board *board, uint32_t address, unsigned size, uint32_t value)
{
    uint8_t *memory = bus_memory(board, address, size);
    uint8_t bytes[4];

    if (!memory) {
        clock_reschedule(&board->clock);
        return !hangs(board, address) && write_register(board, address, size, value);
    }
    /* Flash ignores plain writes. */
    if (address >= RAM_BASE) {
        store_le32(bytes, value);
        memcpy(memory, bytes, size);
        core_forget_code(board, address);
    }
    return true;
}

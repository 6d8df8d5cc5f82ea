#include "tests/board/model/model.h"

#define LEAST_VOLTAGE 1.0
#define LINE_RESET_BITS 50
#define CODE_TO_SWD 0xe79e
#define CODE_TO_JTAG 0xe73c

#define ABORT_STKERRCLR BIT(2)
#define STICKYERR BIT(5)
#define DEBUG_POWER BIT(28)
#define POWER_REQUESTS (DEBUG_POWER | BIT(30))
#define CTRL_STAT_WRITABLE (POWER_REQUESTS | UINT32_C(0xf0d))

#define CSW_INCREMENT BIT(4)
#define CSW_DEVICE_ENABLED BIT(6)
#define CSW_PROTECTION UINT32_C(0xff000000)
#define INCREMENT_BITS UINT32_C(0x3ff)
#define APB_AP_IDR UINT32_C(0x54770002)

enum dp_address {
    DP_DPIDR = 0, /* ABORT when written */
    DP_CTRL_STAT = 4,
    DP_SELECT = 8, /* RESEND when read */
    DP_RDBUFF = 12,
};

enum ap_address {
    AP_CSW = 0x00,
    AP_TAR = 0x04,
    AP_DRW = 0x0c,
    AP_BD0 = 0x10,
    AP_BD3 = 0x1c,
    AP_BASE = 0xf8,
    AP_IDR = 0xfc,
};

static void clock_bit(struct debug_port *port, bool bit)
{
    if (!bit && port->ones >= LINE_RESET_BITS)
        port->code_bits = 16;
    port->ones = bit ? MIN_OF(port->ones + 1, LINE_RESET_BITS) : 0;
    if (port->ones == LINE_RESET_BITS && port->line != LINE_JTAG)
        port->line = LINE_NEEDS_DPIDR;
    if (!port->code_bits)
        return;
    port->code = (uint16_t)(port->code >> 1 | (bit ? 0x8000 : 0));
    if (--port->code_bits == 0 && (port->code == CODE_TO_SWD || port->code == CODE_TO_JTAG))
        port->line = port->code == CODE_TO_SWD ? LINE_NEEDS_RESET : LINE_JTAG;
}

void board_swd_sequence(struct board *board, const uint8_t *bits, size_t count)
{
    for (size_t i = 0; i < count && board->voltage >= LEAST_VOLTAGE; i++)
        clock_bit(&board->port, bits[i / 8] >> i % 8 & 1);
}

void debug_port_hang(struct board *board, uint32_t address)
{
    if (!board->port.hung)
        log_add(board, LOG_HANG, address, 0);
    board->port.hung = true;
}

/* Turns an address of the second port into the core's. */
static bool through_window(const struct chip *chip, uint32_t *address)
{
    if (*address - SYSTEM_ROM_BASE < BLOCK_SIZE)
        return true;
    *address -= chip->window_from;
    if (*address >= chip->window_size)
        return false;
    *address += chip->window_to;
    return true;
}

static bool read_bus(struct board *board, uint32_t address, unsigned size, uint32_t *value)
{
    /* An STM32 stops the clock of its RAM with the core's. */
    if (board->clock.stopped && board->chip->has_dbg_sleep && address - RAM_BASE < RAM_SIZE) {
        *value = 0;
        return true;
    }
    return bus_read(board, address, size, value);
}

static void access_memory(struct board *board, const struct access_port *ap, bool read, uint32_t address,
                          unsigned size, uint32_t *value)
{
    struct debug_port *port = &board->port;
    bool done = !port->locked && (ap == &port->core_ap || through_window(board->chip, &address));

    address &= ~(size - 1);

    const unsigned shift = 8 * (address & 3);

    if (read) {
        done = done && read_bus(board, address, size, value);
        *value = done ? *value << shift : 0;
    } else {
        const uint32_t data = *value >> shift & UINT32_MAX >> (32 - 8 * size);

        log_add(board, LOG_WRITE, address, data);
        done = done && bus_write(board, address, size, data);
        core_obey(board);
    }
    if (!done && !port->hung)
        port->ctrl_stat |= STICKYERR;
}

static void access_data(struct board *board, struct access_port *ap, bool read, unsigned address,
                        uint32_t *value)
{
    const unsigned size = 1U << (ap->csw & 3);

    if (address != AP_DRW) {
        access_memory(board, ap, read, (ap->tar & ~UINT32_C(0xf)) + address - AP_BD0, 4, value);
        return;
    }
    access_memory(board, ap, read, ap->tar, size, value);
    if ((ap->csw & CSW_INCREMENT) && !(board->port.ctrl_stat & STICKYERR))
        ap->tar = merge_bits(ap->tar, ap->tar + size, INCREMENT_BITS);
}

static uint32_t read_ap_register(const struct board *board, const struct access_port *ap, unsigned address)
{
    const bool core = ap == &board->port.core_ap;

    switch (address) {
    case AP_CSW:
        return ap->csw | (board->port.locked ? 0 : CSW_DEVICE_ENABLED);
    case AP_TAR:
        return ap->tar;
    case AP_BASE:
        return (core ? ROM_BASE : SYSTEM_ROM_BASE) | 3;
    case AP_IDR:
        return core ? board->chip->ap_idr : APB_AP_IDR;
    default:
        return 0;
    }
}

static struct access_port *selected_ap(struct board *board)
{
    const uint32_t number = board->port.select >> 24;

    if (number == board->chip->core_ap)
        return &board->port.core_ap;
    return board->chip->window_size && number == board->chip->system_ap ? &board->port.system_ap : NULL;
}

/* There are no packed transfers, and none wider than a word. An absent port reads as 0. */
static void access_ap(struct board *board, bool read, unsigned address, uint32_t *value)
{
    struct access_port *ap = selected_ap(board);

    if (!ap)
        return;
    if (address >= AP_DRW && address <= AP_BD3)
        access_data(board, ap, read, address, value);
    else if (read)
        *value = read_ap_register(board, ap, address);
    else if (address == AP_CSW)
        ap->csw = (*value & (CSW_PROTECTION | CSW_INCREMENT)) | MIN_OF(*value & 7, 2);
    else if (address == AP_TAR)
        ap->tar = *value;
}

static enum swd_ack transfer_ap(struct board *board, bool read, unsigned address, uint32_t *value)
{
    struct debug_port *port = &board->port;
    uint32_t data = read ? 0 : *value;

    if (!(port->ctrl_stat & DEBUG_POWER))
        port->ctrl_stat |= STICKYERR;
    if (port->ctrl_stat & STICKYERR)
        return SWD_FAULT;
    if (port->hung)
        return SWD_WAIT;
    if (port->wait_every && ++port->since_wait == port->wait_every)
        return SWD_WAIT;
    if (port->since_wait > port->wait_every)
        port->since_wait = 0;
    access_ap(board, read, (port->select & 0xf0) | address, &data);
    if (read) {
        *value = port->read_buffer;
        port->read_buffer = data;
    }
    return SWD_OK;
}

static uint32_t read_dp(const struct board *board, unsigned address)
{
    const struct debug_port *port = &board->port;
    const struct chip *chip = board->chip;
    const uint32_t bank = (chip->dpidr >> 12 & 0xf) >= 2 ? port->select & 0xf : 0;

    if (address == DP_DPIDR)
        return chip->dpidr;
    if (address != DP_CTRL_STAT)
        return port->read_buffer;
    if (bank == 2) /* TARGETID */
        return (uint32_t)chip->part << 16 | (chip->designer >> 8U) << 8 | (chip->designer & 0x7fU) << 1 | 1;
    return bank == 0 ? port->ctrl_stat | (port->ctrl_stat & POWER_REQUESTS) << 1 : 0;
}

static enum swd_ack transfer_dp(struct board *board, bool read, unsigned address, uint32_t *value)
{
    struct debug_port *port = &board->port;
    const bool always_answers = address == DP_DPIDR || (read && address == DP_CTRL_STAT);

    if (!always_answers && (port->ctrl_stat & STICKYERR))
        return SWD_FAULT;
    if (port->hung && address == DP_RDBUFF)
        return SWD_WAIT;
    if (read)
        *value = read_dp(board, address);
    else if (address == DP_DPIDR && (*value & ABORT_STKERRCLR))
        port->ctrl_stat &= ~STICKYERR;
    else if (address == DP_CTRL_STAT && (port->select & 0xf) == 0)
        port->ctrl_stat = *value & CTRL_STAT_WRITABLE;
    else if (address == DP_SELECT)
        port->select = *value;
    return SWD_OK;
}

enum swd_ack board_swd_transfer(struct board *board, bool ap, bool read, unsigned address, uint32_t *value)
{
    struct debug_port *port = &board->port;

    port->ones = port->code_bits = 0;
    if (board->voltage < LEAST_VOLTAGE) {
        port->line = LINE_JTAG;
        port->ctrl_stat = port->select = 0;
    }
    if (port->line == LINE_NEEDS_DPIDR)
        port->line = !ap && read && address == DP_DPIDR ? LINE_READY : LINE_NEEDS_RESET;
    if (port->line != LINE_READY)
        return SWD_NO_ANSWER;
    if (port->scatter_us && ap && !read && address == 4 && *value == UINT32_C(0xe000ed04)) {
        port->scatter_state += !port->scatter_state;
        port->scatter_hold_ns = 0;
        board_run(board, UINT64_C(1000) * (next_random(&port->scatter_state) % port->scatter_us));
        port->scatter_hold_ns = 200000000;
    }
    return (ap ? transfer_ap : transfer_dp)(board, read, address & 0xc, value);
}

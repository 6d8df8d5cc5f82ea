/* The sequences on SWDIO that wake a debug port, switch it to SWD and select it among others. */
#include "tests/board/model/model.h"

#define LINE_RESET_BITS 50
#define CODE_TO_SWD 0xe79e
#define CODE_TO_JTAG 0xe73c
#define CODE_TO_DORMANT 0xe3bc
#define TARGETSEL_REQUEST 0x99
#define TARGETSEL_BITS 46

/* The selection alert, four zeros, and SWD's activation code. */
static const uint8_t wake_up[] = {0x92, 0xf3, 0x09, 0x62, 0x95, 0x2d, 0x85, 0x86, 0xe9,
                                  0xaf, 0xdd, 0xe3, 0xa2, 0x0e, 0xbc, 0x19, 0xa0, 0x01};
#define WAKE_UP_BITS 140

static void listen_dormant(struct debug_port *port, bool bit)
{
    const unsigned at = port->wake_bits;

    port->wake_bits = bit == (wake_up[at / 8] >> at % 8 & 1) ? at + 1 : !bit;
    if (port->wake_bits < WAKE_UP_BITS)
        return;
    port->wake_bits = port->ones = 0;
    port->line = LINE_NEEDS_RESET;
}

static void take_code(struct board *board)
{
    struct debug_port *port = &board->port;

    if (port->code == CODE_TO_DORMANT && board->chip->starts_dormant)
        port->line = LINE_DORMANT;
    else if (port->code == CODE_TO_SWD)
        port->line = LINE_NEEDS_RESET;
    else if (port->code == CODE_TO_JTAG)
        port->line = board->chip->starts_dormant ? LINE_NEEDS_RESET : LINE_JTAG;
}

static void take_packet(struct board *board)
{
    struct debug_port *port = &board->port;
    const uint32_t target = (uint32_t)(port->packet >> 13), instance = target >> 28;
    const bool sound = (port->packet & 0xff) == TARGETSEL_REQUEST &&
                       (int)(port->packet >> 45 & 1) == __builtin_parity(target);

    if (sound && board->chip->multidrop && (target & 0x0fffffff) == board->chip->target_id &&
        (instance == 0 || (instance == 1 && board->other)))
        port->selected = instance ? board->other : board;
    else
        port->line = LINE_NEEDS_RESET;
}

static void clock_bit(struct board *board, bool bit)
{
    struct debug_port *port = &board->port;

    if (port->line == LINE_DORMANT) {
        listen_dormant(port, bit);
        return;
    }
    if (!bit && port->ones >= LINE_RESET_BITS)
        port->code_bits = 16;
    const bool was_idle = port->ones == 0;
    port->ones = bit ? MIN_OF(port->ones + 1, LINE_RESET_BITS) : 0;
    if (port->ones == LINE_RESET_BITS && port->line != LINE_JTAG) {
        port->line = LINE_NEEDS_DPIDR;
        port->selected = NULL;
        port->packet = port->packet_bits = 0;
        port->select &= debug_port_version(board) >= 3 ? ~UINT32_C(0xf) : UINT32_MAX;
    } else if (port->line == LINE_NEEDS_DPIDR && !port->selected &&
               (port->packet_bits || (bit && was_idle))) {
        port->packet |= (uint64_t)bit << port->packet_bits;
        if (++port->packet_bits == TARGETSEL_BITS)
            take_packet(board);
    }
    if (!port->code_bits)
        return;
    port->code = (uint16_t)(port->code >> 1 | (bit ? 0x8000 : 0));
    if (--port->code_bits == 0)
        take_code(board);
}

void board_swd_sequence(struct board *board, const uint8_t *bits, size_t count)
{
    for (size_t i = 0; i < count && board->voltage >= LEAST_VOLTAGE; i++)
        clock_bit(board, bits[i / 8] >> i % 8 & 1);
}

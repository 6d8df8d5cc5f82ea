#include "tests/board/model/model.h"

#include <string.h>

#define DBGMCU_CR UINT32_C(0x5c001004)
#define D1_DEBUG_CLOCK BIT(21)

#define FUNNEL_ETM BIT(0)
#define FUNNEL_ITM BIT(1)
#define CAPTURE_ENABLED BIT(0)
#define ENABLE_FORMATTER BIT(0)
#define FLUSH_NOW BIT(6)
#define STOP_ON_FLUSH BIT(12)
#define NO_DATA UINT32_MAX

#define FRAME_WORDS 4
#define FLAGS_BYTE 15
#define ID_INTERVAL 8 /* frames, after which the id is given again */
#define NO_ID 0xff

enum offset {
    FUNNEL_CTRL = 0x000,
    RSZ = 0x004,
    STS = 0x00c,
    RRD = 0x010,
    RRP = 0x014,
    RWP = 0x018,
    CTL = 0x020,
    MODE = 0x028,
    CBUFLEVEL = 0x030,
    FFSR = 0x300,
    FFCR = 0x304,
    CLAIMSET = 0xfa0,
    CLAIMCLR = 0xfa4,
    DEVID = 0xfc8,
};

enum mode {
    CIRCULAR,
    SOFTWARE_FIFO,
    HARDWARE_FIFO,
};

void etf_power_on(struct etf *etf)
{
    *etf = (struct etf){.funnel = 0x300};
}

bool etf_has_address(const struct board *board, uint32_t address)
{
    if (board->etf.is_etb)
        return address - ETB_BASE < BLOCK_SIZE;
    return board->chip->has_etf &&
           address - TRACE_ROM_BASE < PARALLEL_PORT_BASE + BLOCK_SIZE - TRACE_ROM_BASE;
}

static bool is_clocked(const struct board *board)
{
    uint32_t control;

    return chip_read(board, DBGMCU_CR, &control) && control & D1_DEBUG_CLOCK;
}

static uint32_t level(const struct etf *etf)
{
    return (uint32_t)(etf->written - etf->read);
}

static bool is_running(const struct etf *etf)
{
    return etf->ctl & CAPTURE_ENABLED && !etf->stopped;
}

bool etf_captures(const struct board *board)
{
    return board->etf.funnel & FUNNEL_ITM && is_running(&board->etf) && !board->is_second;
}

static bool is_full(const struct etf *etf)
{
    return etf->mode == SOFTWARE_FIFO && level(etf) + FRAME_WORDS > ETF_WORDS;
}

bool etf_stalls(const struct board *board)
{
    return etf_captures(board) && is_full(&board->etf);
}

/* In hardware FIFO mode the frame goes on to the parallel port, where nothing listens. */
static void store_frame(struct etf *etf)
{
    for (size_t i = 0; i < FRAME_WORDS && etf->mode != HARDWARE_FIFO; i++)
        etf->ram[etf->written++ % ETF_WORDS] = load_le32(etf->frame + 4 * i);
    if (level(etf) > ETF_WORDS)
        etf->read = etf->written - ETF_WORDS;
    memset(etf->frame, 0, sizeof etf->frame);
    etf->fill = 0;
    if (++etf->frames_with_id == ID_INTERVAL)
        etf->id = NO_ID;
}

/* An id can stand only at an even place. At an odd one it swaps with the byte before, and acts late. */
static void put_id(struct etf *etf, unsigned id)
{
    const unsigned at = etf->fill & ~1U;

    if (etf->fill & 1) {
        etf->frame[etf->fill] = etf->frame[at] | (etf->frame[FLAGS_BYTE] >> at / 2 & 1);
        etf->frame[FLAGS_BYTE] |= (uint8_t)(1 << at / 2);
    }
    etf->frame[at] = (uint8_t)(id << 1 | 1);
    etf->id = id;
    etf->frames_with_id = 0;
    if (++etf->fill == FLAGS_BYTE)
        store_frame(etf);
}

static void put_data(struct etf *etf, uint8_t byte)
{
    const unsigned at = etf->fill;

    etf->frame[at] = at & 1 ? byte : byte & 0xfe;
    if (!(at & 1))
        etf->frame[FLAGS_BYTE] |= (uint8_t)((byte & 1) << at / 2);
    if (++etf->fill == FLAGS_BYTE)
        store_frame(etf);
}

void etf_put(struct board *board, uint8_t byte)
{
    struct etf *etf = &board->etf;

    if (!etf_captures(board))
        return;
    if (etf->id != itm_bus_id(&board->itm))
        put_id(etf, itm_bus_id(&board->itm));
    put_data(etf, byte);
    etf->bytes_taken++;
}

void etf_take_etm(struct board *board)
{
    struct etf *etf = &board->etf;
    const unsigned id = etm_unit_bus_id(&board->etm_unit);
    const bool captures = (etf->is_etb || etf->funnel & FUNNEL_ETM) && is_running(etf);

    for (uint8_t byte; !(captures && is_full(etf)) && etm_unit_take(&board->etm_unit, &byte);) {
        if (captures && etf->id != id)
            put_id(etf, id);
        if (captures)
            put_data(etf, byte);
    }
}

/* A frame that was begun is filled up with zeros under id 0. A full FIFO has no room for it. */
static void flush(struct etf *etf)
{
    if (!is_running(etf) || is_full(etf))
        return;
    if (etf->fill)
        put_id(etf, 0);
    if (etf->fill)
        store_frame(etf);
    etf->stopped = etf->ffcr & STOP_ON_FLUSH;
}

static uint32_t take_word(struct etf *etf)
{
    const bool is_readable = etf->mode == SOFTWARE_FIFO || (etf->mode == CIRCULAR && etf->stopped);

    if (etf->is_etb)
        return etf->ctl & CAPTURE_ENABLED ? 0 : etf->ram[etf->read++ % ETF_WORDS];
    if (!etf->unlocked || !(etf->ctl & CAPTURE_ENABLED) || !is_readable || !level(etf))
        return NO_DATA;
    return etf->ram[etf->read++ % ETF_WORDS];
}

static uint32_t read_fifo_register(struct etf *etf, uint32_t offset)
{
    switch (offset) {
    case RSZ:
        return ETF_WORDS;
    case STS:
        return (level(etf) == ETF_WORDS) | (is_running(etf) ? 0 : BIT(2) | BIT(3)) |
               (level(etf) ? 0 : BIT(4));
    case RRD:
        return take_word(etf);
    case RWP:
        return (uint32_t)(etf->written % ETF_WORDS) * (etf->is_etb ? 1 : 4);
    case FFSR:
        return is_running(etf) ? 0 : BIT(1);
    case CTL:
        return etf->ctl;
    case MODE:
        return etf->mode;
    case CBUFLEVEL:
        return etf->ctl & CAPTURE_ENABLED ? level(etf) : 0;
    case FFCR:
        return etf->ffcr;
    case CLAIMCLR:
        return etf->claims;
    case LOCK_STATUS:
        return etf->unlocked ? 1 : 3;
    case DEVID:
        return 0x380;
    default:
        return 0;
    }
}

/* The parallel port has a clock of its own, from a PLL output that the firmware may have turned off. */
static bool answers(struct board *board, uint32_t address)
{
    const bool is_fine = board->etf.is_etb || (is_clocked(board) && address < PARALLEL_PORT_BASE);

    board->etf.misuses += !is_fine;
    tpiu_drain(board);
    etf_take_etm(board);
    return is_fine;
}

bool etf_read(struct board *board, uint32_t address, uint32_t *value)
{
    struct etf *etf = &board->etf;

    *value = 0;
    if (!answers(board, address))
        return false;
    if (rom_table_read(board, address, value))
        return true;
    if (etf->is_etb || address - ETF_BASE < BLOCK_SIZE)
        *value = read_fifo_register(etf, address % BLOCK_SIZE);
    else if (address == CSTF_BASE + FUNNEL_CTRL)
        *value = etf->funnel;
    else if (address == CSTF_BASE + CLAIMCLR)
        *value = etf->funnel_claims;
    else if (address == CSTF_BASE + LOCK_STATUS)
        *value = etf->funnel_unlocked ? 1 : 3;
    /* The ITM may have been waiting for the room. */
    clock_reschedule(&board->clock);
    return true;
}

static void write_control(struct etf *etf, uint32_t value)
{
    if (value & ~etf->ctl & CAPTURE_ENABLED) {
        memset(etf->frame, 0, sizeof etf->frame);
        /* An ETB goes on where it was, unless RWP is written. */
        etf->read = etf->written = etf->is_etb ? etf->written % ETF_WORDS : 0;
        etf->fill = 0;
        etf->id = NO_ID;
        etf->stopped = false;
    }
    etf->ctl = value & CAPTURE_ENABLED;
}

static void write_claims(uint32_t *claims, uint32_t offset, uint32_t value)
{
    if (offset == CLAIMSET || offset == CLAIMCLR)
        *claims = merge_bits(*claims, offset == CLAIMSET ? 0xf : 0, value);
}

static void write_fifo_register(struct etf *etf, uint32_t offset, uint32_t value)
{
    const bool is_enabled = etf->ctl & CAPTURE_ENABLED;

    write_claims(&etf->claims, offset, value);
    if (offset == CTL) {
        write_control(etf, value);
    } else if (etf->is_etb && !is_enabled && (offset == RRP || offset == RWP)) {
        *(offset == RRP ? &etf->read : &etf->written) = value % ETF_WORDS;
    } else if (offset == MODE && !etf->is_etb) {
        etf->misuses += is_enabled;
        etf->mode = value & 3;
    } else if (offset == FFCR) {
        etf->misuses += is_enabled && (value ^ etf->ffcr) & ENABLE_FORMATTER;
        etf->ffcr = value & 0x3733;
        if (value & FLUSH_NOW)
            flush(etf);
    }
}

bool etf_write(struct board *board, uint32_t address, uint32_t value)
{
    struct etf *etf = &board->etf;

    if (!answers(board, address))
        return false;
    address += etf->is_etb ? ETF_BASE - ETB_BASE : 0;
    if (address == ETF_BASE + CTL && value & CAPTURE_ENABLED && etf->mode == SOFTWARE_FIFO)
        history_note(board, "listen", 1);
    if (address == ETF_BASE + LOCK_ACCESS)
        etf->unlocked = value == UNLOCK_KEY;
    else if (address == CSTF_BASE + LOCK_ACCESS)
        etf->funnel_unlocked = value == UNLOCK_KEY;
    else if (address - ETF_BASE < BLOCK_SIZE && etf->unlocked)
        write_fifo_register(etf, address - ETF_BASE, value);
    else if (address == CSTF_BASE + FUNNEL_CTRL && etf->funnel_unlocked)
        etf->funnel = value & 0xf0f;
    else if (address - CSTF_BASE < BLOCK_SIZE && etf->funnel_unlocked)
        write_claims(&etf->funnel_claims, address - CSTF_BASE, value);
    return true;
}

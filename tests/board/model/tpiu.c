#include "tests/board/model/model.h"

#include <math.h>
#include <string.h>

#define FFCR_FORMATTER BIT(1)
#define FFCR_TRIGGER BIT(8)
#define FRAME_SIZE 16
#define FRAME_AUX 15
#define ID_BYTE(id) ((uint8_t)((id) << 1 | 1))

enum offset {
    SSPSR = 0x000,
    CSPSR = 0x004,
    ACPR = 0x010,
    SPPR = 0x0f0,
    FFSR = 0x300,
    FFCR = 0x304,
    TYPE = 0xfc8,
};

void tpiu_power_on(struct tpiu *tpiu)
{
    *tpiu = (struct tpiu){.cspsr = 1, .sppr = PIN_MANCHESTER, .ffcr = FFCR_TRIGGER | FFCR_FORMATTER};
}

static bool formats(const struct board *board)
{
    return !board->chip->swo_unit &&
           ((board->tpiu.ffcr & FFCR_FORMATTER) || board->tpiu.sppr == PIN_PARALLEL);
}

uint32_t tpiu_read(const struct board *board, uint32_t offset)
{
    const struct tpiu *tpiu = &board->tpiu;
    const bool swo_unit = board->chip->swo_unit;

    switch (offset) {
    case SSPSR:
        return swo_unit ? 1 : 0xb;
    case CSPSR:
        return tpiu->cspsr;
    case ACPR:
        return tpiu->acpr;
    case SPPR:
        return tpiu->sppr;
    case FFSR:
        return 8;
    case FFCR:
        return swo_unit ? 0 : FFCR_TRIGGER | (formats(board) ? FFCR_FORMATTER : 0);
    case TYPE:
        return swo_unit ? 0xea0 : 0xca1;
    case LOCK_STATUS:
        return swo_unit ? 1 | (tpiu->unlocked ? 0 : 2) : 0;
    default:
        return 0;
    }
}

void tpiu_write(struct board *board, uint32_t offset, uint32_t value)
{
    struct tpiu *tpiu = &board->tpiu;
    const bool swo_unit = board->chip->swo_unit;

    if (swo_unit ? chip_trace_hz(board) <= 0 : !debug_trace_enabled(&board->debug))
        return;
    if (offset == LOCK_ACCESS)
        tpiu->unlocked = value == UNLOCK_KEY;
    if (swo_unit && !tpiu->unlocked)
        return;
    tpiu_drain(board);
    if (offset == ACPR)
        tpiu->acpr = value & 0x1fff;
    else if (offset == SPPR)
        tpiu->sppr = value & 3;
    else if (offset == CSPSR && !swo_unit)
        tpiu->cspsr = value & 0xf;
    else if (offset == FFCR && !swo_unit)
        tpiu->ffcr = FFCR_TRIGGER | (value & FFCR_FORMATTER);
}

double tpiu_baud(const struct board *board)
{
    return chip_trace_hz(board) / (board->tpiu.acpr + 1);
}

static bool has_etm_bytes(const struct board *board)
{
    return board->etm_unit.put != board->etm_unit.taken && !board->chip->has_etf && !board->etf.is_etb;
}

/* A source's ID, up to 14 of its bytes, then padding under ID 0. The ETM goes first. A FIFO must have a byte.
 */
static void build_frame(struct board *board, uint8_t *frame)
{
    const bool is_etm = has_etm_bytes(board);
    unsigned end = 1;

    memset(frame, 0, FRAME_SIZE);
    frame[0] = ID_BYTE(is_etm ? etm_unit_bus_id(&board->etm_unit) : itm_bus_id(&board->itm));
    while (end < FRAME_AUX &&
           (is_etm ? etm_unit_take(&board->etm_unit, &frame[end]) : itm_take(&board->itm, &frame[end])))
        end++;
    board->tpiu.plain[0] = frame[0] >> 1;
    board->tpiu.plain[1] = (uint8_t)(end - 1);
    memcpy(board->tpiu.plain + 2, frame + 1, end - 1);

    /* An ID can stand only at an even place, so it may have to go before the last byte, and act late. */
    const unsigned padding = end == FRAME_AUX ? FRAME_SIZE : end & ~1U;

    for (unsigned i = 2; i < MIN_OF(padding, end); i += 2) {
        frame[FRAME_AUX] |= (uint8_t)((frame[i] & 1) << i / 2);
        frame[i] &= 0xfe;
    }
    if (padding < end) {
        frame[end] = frame[padding];
        frame[FRAME_AUX] |= (uint8_t)(1 << padding / 2);
    }
    if (padding < FRAME_AUX)
        frame[padding] = ID_BYTE(0);
}

static void refill(struct board *board)
{
    static const uint8_t sync[] = {0xff, 0xff, 0xff, 0x7f};
    struct tpiu *tpiu = &board->tpiu;

    tpiu->delivered = board->itm.taken;
    tpiu->out_sent = tpiu->out_size = 0;
    if (!formats(board)) {
        board->etm_unit.taken = has_etm_bytes(board) ? board->etm_unit.put : board->etm_unit.taken;
        tpiu->out_size = !etf_stalls(board) && itm_take(&board->itm, tpiu->out);
        if (tpiu->out_size)
            etf_put(board, tpiu->out[0]);
    } else if (board->itm.put != board->itm.taken || has_etm_bytes(board)) {
        if (tpiu->owes_sync) {
            memcpy(tpiu->out, sync, sizeof sync);
            tpiu->out_size = sizeof sync;
            tpiu->owes_sync = false;
        }
        build_frame(board, tpiu->out + tpiu->out_size);
        tpiu->out_size += FRAME_SIZE;
    }
}

static unsigned width_of(const struct tpiu *tpiu)
{
    return tpiu->cspsr & 8 ? 4 : tpiu->cspsr & 2 ? 2 : 1;
}

/* A Manchester bit takes two periods. */
static double byte_seconds(const struct tpiu *tpiu, double baud)
{
    if (tpiu->sppr == PIN_PARALLEL)
        return 8 / (baud * width_of(tpiu));
    return (tpiu->sppr == PIN_MANCHESTER ? 20 : 10) / baud;
}

static void emit(struct board *board, double baud)
{
    struct tpiu *tpiu = &board->tpiu;
    const uint8_t byte = tpiu->out[tpiu->out_sent++];

    if (tpiu->sppr == PIN_PARALLEL && tpiu->out_sent == tpiu->out_size &&
        chip_parallel_width(board) == width_of(tpiu))
        wire_send_parallel(&board->wire, tpiu->plain, 2U + tpiu->plain[1], width_of(tpiu));
    if ((tpiu->sppr == PIN_NRZ || tpiu->sppr == PIN_MANCHESTER) && chip_pin_routed(board)) {
        tpiu->bytes_sent++;
        wire_send(&board->wire, byte, tpiu->byte_start, baud, tpiu->sppr == PIN_MANCHESTER);
    }
}

void tpiu_drain(struct board *board)
{
    struct tpiu *tpiu = &board->tpiu;
    const double now = clock_seconds(&board->clock);
    const double baud = tpiu_baud(board);

    /* With SWO's funnel closed, the pin does not set the pace. */
    if (etf_captures(board) && !chip_swo_funnel_is_open(board)) {
        for (uint8_t byte; !etf_stalls(board) && itm_take(&board->itm, &byte);)
            etf_put(board, byte);
        tpiu->out_size = 0;
        return;
    }
    if (!tpiu->out_size || baud <= 0)
        tpiu->byte_start = now;
    if (baud <= 0)
        return;
    if (!tpiu->out_size)
        refill(board);

    const double duration = byte_seconds(tpiu, baud);

    while (tpiu->out_size && tpiu->byte_start + duration <= now) {
        emit(board, baud);
        tpiu->byte_start += duration;
        if (tpiu->out_sent == tpiu->out_size)
            refill(board);
    }
    if (!tpiu->out_size)
        wire_rest(&board->wire, now);
}

uint64_t tpiu_next_byte(const struct board *board)
{
    const struct tpiu *tpiu = &board->tpiu;
    const double baud = tpiu_baud(board);

    if (baud <= 0 || (!tpiu->out_size && etf_stalls(board)))
        return NEVER;

    const double wait = tpiu->byte_start + byte_seconds(tpiu, baud) - clock_seconds(&board->clock);

    return board->clock.ticks + (uint64_t)fmax(1, ceil(wait * board->clock.hz));
}

#include "tests/board/model/model.h"

#include <inttypes.h>
#include <stdlib.h>

#define FIFO_ROOM 60   /* bytes, past which it overflows */
#define STALL_LEVEL 16 /* bytes */

/* Offsets, in words. */
enum {
    ETMCR = 0,
    ETMSR = 0x010 / 4,
    ETMTEEVR = 0x020 / 4,
    ETMTECR1 = 0x024 / 4,
    ETMFFLR = 0x02c / 4,
    ETMTESSEICR = 0x1f0 / 4,
    ETMTRACEIDR = 0x200 / 4,

    TRCPRGCTLR = 0x004 / 4,
    TRCSTATR = 0x00c / 4,
    TRCCONFIGR = 0x010 / 4,
    TRCSTALLCTLR = 0x02c / 4,
    TRCTRACEIDR = 0x040 / 4,
    TRCVICTLR = 0x080 / 4,
    TRCVIPCSSCTLR = 0x08c / 4,
    FIRST_ID = 0x1e0 / 4,
};

void etm_unit_fit(struct board *board, unsigned version)
{
    free(board->etm_unit.encoder);
    board->etm_unit = (struct etm_unit){.version = version, .registers[ETMCR] = version == 3 ? 0x411 : 0};
}

static bool is_on(const struct etm_unit *unit)
{
    return unit->version == 3 ? (unit->registers[ETMCR] & 0xc01) == 0x800 : unit->registers[TRCPRGCTLR] & 1;
}

uint32_t etm_unit_read(const struct board *board, uint32_t offset)
{
    const struct etm_unit *unit = &board->etm_unit;
    const bool is_v8 = board->chip->architecture == ARMV8_M;
    const uint32_t ids[] = {is_v8 ? 0x280006e1 : 0x080006e1, 0x4100f401, 4, is_v8 ? 0x08000004 : 4, 0x4000};
    const uint32_t index = offset / 4;

    if (offset == LOCK_STATUS)
        return unit->is_unlocked ? 1 : 3;
    if (unit->version == 3 && index == FIRST_ID + 1)
        return 0x4114f250;
    if (unit->version == 3 && index == ETMSR)
        return unit->registers[ETMCR] >> 9 & 2;
    if (unit->version == 4 && index - FIRST_ID < COUNT_OF(ids))
        return ids[index - FIRST_ID];
    if (unit->version == 4 && index == TRCSTATR)
        return is_on(unit) ? 0 : 3;
    return index < COUNT_OF(unit->registers) ? unit->registers[index] : 0;
}

unsigned etm_unit_bus_id(const struct etm_unit *unit)
{
    return unit->registers[unit->version == 3 ? ETMTRACEIDR : TRCTRACEIDR] & 0x7f;
}

bool etm_unit_take(struct etm_unit *unit, uint8_t *byte)
{
    if (unit->put == unit->taken)
        return false;
    *byte = unit->fifo[unit->taken++ % ETM_FIFO_SIZE];
    return true;
}

static void drain(struct board *board)
{
    if (board->chip->has_etf || board->etf.is_etb)
        etf_take_etm(board);
    else
        tpiu_drain(board);
}

static void put(void *context, uint8_t byte)
{
    struct etm_unit *unit = context;

    unit->fifo[unit->put++ % ETM_FIFO_SIZE] = byte;
}

void etm_unit_write(struct board *board, uint32_t offset, uint32_t value)
{
    struct etm_unit *unit = &board->etm_unit;
    const uint32_t index = offset / 4;
    const bool was_on = is_on(unit), is_v3 = unit->version == 3;

    if (offset == LOCK_ACCESS)
        unit->is_unlocked = value == UNLOCK_KEY;
    if (!unit->is_unlocked || index >= COUNT_OF(unit->registers))
        return;
    /* Version 3 takes its configuration only while it is powered, and is being programmed. */
    unit->misuses +=
        index != (is_v3 ? ETMCR : TRCPRGCTLR) && (is_v3 ? (unit->registers[ETMCR] & 0x401) != 0x400 : was_on);
    unit->registers[index] = value;
    if (is_on(unit) && !was_on) {
        unit->encoder = etm_new(unit->version, false, !is_v3 && unit->registers[TRCCONFIGR] & BIT(4),
                                (struct etm_output){put, unit});
        unit->is_started = !is_v3 && unit->registers[TRCVICTLR] & BIT(9);
        unit->is_tracing = unit->has_overflowed = false;
        unit->taken = unit->put;
    } else if (was_on && !is_on(unit)) {
        etm_pause(unit->encoder, board, board->core.pc);
        drain(board);
        free(unit->encoder);
        unit->encoder = NULL;
    }
}

void etm_unit_print_registers(const struct board *board, FILE *out)
{
    const struct etm_unit *unit = &board->etm_unit;

    for (size_t i = 0; unit->version && i < COUNT_OF(unit->registers); i++)
        if (unit->registers[i])
            fprintf(out, ",\"ETM_%03zx\":%" PRIu32, 4 * i, unit->registers[i]);
}

bool etm_unit_stalls(struct board *board)
{
    const struct etm_unit *unit = &board->etm_unit;
    const bool may_stall = unit->version == 3 ? unit->registers[ETMCR] & BIT(7) && unit->registers[ETMFFLR]
                                              : unit->registers[TRCSTALLCTLR] & BIT(8);

    if (!unit->encoder || !may_stall || unit->put - unit->taken <= STALL_LEVEL)
        return false;
    drain(board);
    return true;
}

/* A bit for each comparator that signals to the ETM at this instruction. */
static uint32_t matches(struct board *board, uint32_t address)
{
    uint32_t bits = 0;

    for (unsigned n = 0; n < COMPARATOR_COUNT; n++) {
        struct comparator *comparator = &board->dwt.comparators[n];
        const bool is_match = comparator->address == address &&
                              comparator->function == (board->chip->architecture == ARMV8_M ? 0x402 : 8);

        comparator->matched |= is_match;
        bits |= (uint32_t)is_match << n;
    }
    return bits;
}

static bool is_enabled(const struct etm_unit *unit)
{
    if (unit->version == 4)
        return (unit->registers[TRCVICTLR] & 0xff) == 1 && unit->is_started;
    return unit->registers[ETMTEEVR] == 0x6f && unit->registers[ETMTECR1] & BIT(24) &&
           (unit->is_started || !(unit->registers[ETMTECR1] & BIT(25)));
}

/* The instruction at a stop is the last that is traced. */
static void step(struct board *board, uint32_t address, bool passes)
{
    struct etm_unit *unit = &board->etm_unit;
    const uint32_t gates = unit->registers[unit->version == 3 ? ETMTESSEICR : TRCVIPCSSCTLR];
    const uint32_t matched = matches(board, address);

    unit->is_started |= (matched & gates) != 0;
    if (unit->put != unit->taken)
        drain(board);
    if (!unit->has_overflowed && unit->put - unit->taken > FIFO_ROOM) {
        etm_overflow(unit->encoder);
        unit->has_overflowed = true;
    }
    unit->has_overflowed &= unit->put != unit->taken;

    const bool traces = is_enabled(unit) && !unit->has_overflowed;

    if (traces)
        etm_step(unit->encoder, board, address, passes);
    else if (unit->is_tracing)
        etm_pause(unit->encoder, board, address);
    unit->is_tracing = traces;
    unit->is_started &= !(matched & gates >> 16);
}

/* Returns whether the unit traces an entry or a return that comes now. */
static bool traces_exception(struct board *board, uint32_t next)
{
    struct etm_unit *unit = &board->etm_unit;

    if (unit->encoder && unit->is_tracing && !is_enabled(unit)) {
        etm_pause(unit->encoder, board, next);
        unit->is_tracing = false;
    }
    return unit->encoder && unit->is_tracing;
}

void flow_step(struct board *board, uint32_t address, bool passes)
{
    if (board->etm)
        etm_step(board->etm, board, address, passes);
    if (board->etm_unit.encoder)
        step(board, address, passes);
    if (board->mtb.is_fitted)
        mtb_step(board, address);
}

void flow_enter(struct board *board, unsigned number, uint32_t resume)
{
    if (board->etm)
        etm_enter(board->etm, board, number, resume);
    if (traces_exception(board, resume))
        etm_enter(board->etm_unit.encoder, board, number, resume);
    if (board->mtb.is_fitted)
        mtb_enter(board, resume);
}

void flow_return(struct board *board)
{
    if (board->etm)
        etm_return(board->etm, board);
    if (traces_exception(board, 0))
        etm_return(board->etm_unit.encoder, board);
    if (board->mtb.is_fitted)
        mtb_return(board);
}

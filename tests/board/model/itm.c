#include "tests/board/model/model.h"

#define ITMENA BIT(0)
#define TSENA BIT(1)
#define SYNCENA BIT(2)
#define TXENA BIT(3)
#define BUSY BIT(23)
#define TCR_WRITABLE UINT32_C(0x007f0f1f)

#define PORT_COUNT 32
#define IDLE_STAMP_COUNTS 2000000
#define HEADER_OVERFLOW 0x70
#define HEADER_HARDWARE 4
#define STAMP_DELAYED 1
#define PACKET_DELAYED 2

enum offset {
    TER = 0xe00,
    TPR = 0xe40,
    TCR = 0xe80,
};

bool itm_enabled(const struct board *board)
{
    return debug_trace_enabled(&board->debug) && (board->itm.tcr & ITMENA);
}

static bool stamps(const struct board *board)
{
    return itm_enabled(board) && (board->itm.tcr & TSENA);
}

/* TSPrescale divides the core clock by 1, 4, 16 or 64 for the timestamp counter. */
static unsigned prescaler_shift(const struct itm *itm)
{
    return 2 * (itm->tcr >> 8 & 3);
}

static uint64_t count_now(const struct board *board)
{
    return board->clock.cycles >> prescaler_shift(&board->itm);
}

static uint64_t tick_of_count(const struct board *board, uint64_t count)
{
    return clock_tick_of(&board->clock, count << prescaler_shift(&board->itm));
}

unsigned itm_bus_id(const struct itm *itm)
{
    return itm->tcr >> 16 & 0x7f;
}

bool itm_take(struct itm *itm, uint8_t *byte)
{
    if (itm->taken == itm->put)
        return false;
    *byte = itm->fifo[itm->taken++ % FIFO_STORAGE];
    return true;
}

static void append(struct board *board, const uint8_t *bytes, unsigned size)
{
    struct itm *itm = &board->itm;

    for (unsigned i = 0; i < size; i++)
        itm->fifo[itm->put++ % FIFO_STORAGE] = bytes[i];
    tpiu_drain(board);
}

static bool append_if_room(struct board *board, const uint8_t *bytes, unsigned size)
{
    if (board->itm.put - board->itm.taken + size > board->itm.capacity)
        return false;
    append(board, bytes, size);
    return true;
}

static unsigned encode_stamp(uint8_t *packet, uint64_t value, unsigned quality)
{
    unsigned size = 1;

    if (quality == 0 && value >= 1 && value <= 6) {
        packet[0] = (uint8_t)(value << 4);
        return size;
    }
    packet[0] = (uint8_t)(0xc0 | quality << 4);
    value &= 0xfffffff;
    do {
        packet[size++] = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        value >>= 7;
    } while (value);
    return size;
}

/* A timestamp tells of the count that has just ended, so all packets of one count share it. */
static void try_stamp(struct board *board)
{
    struct itm *itm = &board->itm;
    const uint64_t count = count_now(board) - 1;
    const bool late = count != itm->first_unstamped;
    const bool shared = itm->last_unstamped != itm->first_unstamped;
    const unsigned quality =
        (late ? STAMP_DELAYED : 0) | (shared || itm->packet_delayed ? PACKET_DELAYED : 0);
    uint8_t packet[5];

    if (!append_if_room(board, packet, encode_stamp(packet, count - itm->stamped_to - 1, quality)))
        return;
    itm->stamped_to = count;
    itm->owes_stamp = false;
    itm->late_timestamps += quality != 0;
}

static void owe_stamp(struct board *board, bool packet_delayed)
{
    struct itm *itm = &board->itm;

    /* The counter cannot tell of the very count on which it started. */
    if (itm->stamped_to == count_now(board))
        itm->stamped_to--;
    if (!itm->owes_stamp) {
        itm->first_unstamped = count_now(board);
        itm->packet_delayed = false;
    }
    itm->owes_stamp = true;
    itm->last_unstamped = count_now(board);
    itm->packet_delayed |= packet_delayed;
}

static bool stamp_is_due(const struct board *board)
{
    return board->itm.owes_stamp && count_now(board) > board->itm.last_unstamped;
}

static void pay_debts(struct board *board)
{
    static const uint8_t overflow[] = {HEADER_OVERFLOW};
    static const uint8_t sync[] = {0, 0, 0, 0, 0, 0x80};
    struct itm *itm = &board->itm;

    tpiu_drain(board);
    if (itm->owes_overflow && !itm->refusing && append_if_room(board, overflow, sizeof overflow)) {
        itm->owes_overflow = false;
        itm->overflows++;
    }
    if (stamp_is_due(board))
        try_stamp(board);
    if (itm->owes_sync && append_if_room(board, sync, sizeof sync))
        itm->owes_sync = false;
}

static void send(struct board *board, unsigned header, unsigned size, uint32_t payload, bool has_own_room)
{
    struct itm *itm = &board->itm;
    const bool behind_overflow = itm->owes_overflow;
    uint8_t packet[5] = {(uint8_t)(header | MIN_OF(size, 3))};

    store_le32(packet + 1, payload);
    clock_reschedule(&board->clock);
    pay_debts(board);
    if (has_own_room) {
        append(board, packet, 1 + size);
    } else if (itm->refusing || itm->owes_overflow || !append_if_room(board, packet, 1 + size)) {
        itm->owes_overflow = true;
        itm->dropped_packets++;
        return;
    }
    if (stamps(board))
        owe_stamp(board, behind_overflow);
}

void itm_send_hardware(struct board *board, unsigned discriminator, unsigned size, uint32_t payload)
{
    if (itm_enabled(board) && (board->itm.tcr & TXENA))
        send(board, discriminator << 3 | HEADER_HARDWARE, size, payload, false);
}

/* Software outranks the DWT: there is always room for one packet of its own. */
static bool stimulus_ready(struct board *board)
{
    tpiu_drain(board);
    return board->itm.taken >= board->itm.stimulus_end ||
           (board->itm.ports_roomy && board->itm.put - board->itm.taken < board->itm.capacity);
}

void itm_send_software(struct board *board, unsigned port, unsigned size, uint32_t payload)
{
    if (!itm_enabled(board))
        return;
    send(board, port << 3, size, payload, stimulus_ready(board));
    board->itm.stimulus_end = board->itm.put;
}

void itm_request_sync(struct board *board)
{
    board->tpiu.owes_sync = true;
    if (itm_enabled(board) && (board->itm.tcr & SYNCENA)) {
        board->itm.owes_sync = true;
        pay_debts(board);
    }
}

bool itm_idle(struct board *board)
{
    const struct itm *itm = &board->itm;

    tpiu_drain(board);
    return itm->put == itm->taken && !itm->owes_stamp && !itm->owes_sync;
}

uint64_t itm_next_event(const struct board *board)
{
    const struct itm *itm = &board->itm;
    uint64_t next = NEVER;

    if (itm->owes_stamp && !stamp_is_due(board))
        next = tick_of_count(board, itm->last_unstamped + 1);
    else if (!itm->owes_stamp && stamps(board))
        next = tick_of_count(board, itm->stamped_to + IDLE_STAMP_COUNTS);
    if (stamp_is_due(board) || itm->owes_overflow || itm->owes_sync) {
        const uint64_t room = tpiu_next_byte(board);

        next = MIN_OF(next, room);
    }
    return next;
}

void itm_fire(struct board *board)
{
    const struct itm *itm = &board->itm;

    if (itm->owes_stamp || itm->owes_overflow || itm->owes_sync)
        pay_debts(board);
    if (!itm->owes_stamp && stamps(board) && count_now(board) >= itm->stamped_to + IDLE_STAMP_COUNTS)
        owe_stamp(board, false);
}

static bool has_lock(const struct board *board)
{
    return board->chip->architecture == ARMV7_M;
}

uint32_t itm_read(struct board *board, uint32_t offset)
{
    const struct itm *itm = &board->itm;

    switch (offset) {
    case TER:
        return itm->ter;
    case TPR:
        return itm->tpr;
    case TCR:
        tpiu_drain(board);
        return itm->tcr | (itm->put == itm->taken ? 0 : BUSY);
    case LOCK_STATUS:
        return has_lock(board) ? 1 | (itm->unlocked ? 0 : 2) : 0;
    default:
        return offset < 4 * PORT_COUNT && !itm->ports_stuck && stimulus_ready(board);
    }
}

static void write_tcr(struct board *board, uint32_t value)
{
    struct itm *itm = &board->itm;
    const bool stamped = stamps(board);
    const unsigned shift = prescaler_shift(itm);

    itm->tcr = value & TCR_WRITABLE;

    const bool restarts = !stamped || shift != prescaler_shift(itm);

    if (restarts)
        itm->stamped_to = count_now(board);
    if (restarts || !stamps(board))
        itm->owes_stamp = false;
    if (!itm_enabled(board))
        itm->owes_overflow = itm->owes_sync = false;
}

void itm_write(struct board *board, uint32_t offset, unsigned size, uint32_t value)
{
    struct itm *itm = &board->itm;

    if (!debug_trace_enabled(&board->debug))
        return;
    if (offset == LOCK_ACCESS)
        itm->unlocked = value == UNLOCK_KEY;
    if (offset < 4 * PORT_COUNT && (itm->ter & BIT(offset / 4)))
        itm_send_software(board, offset / 4, size, value);
    if (has_lock(board) && !itm->unlocked)
        return;
    if (offset == TER)
        itm->ter = value;
    else if (offset == TPR)
        itm->tpr = value & 0xf;
    else if (offset == TCR)
        write_tcr(board, value);
}

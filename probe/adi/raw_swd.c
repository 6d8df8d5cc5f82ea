/*
 * Many packets go out before any ACK is seen, each with its data phase. That is only safe with ORUNDETECT:
 * the target then expects a data phase whatever it answers, and refuses all that follows a refusal.
 */
#include "probe/adi/adi.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <string.h>

enum {
    WRITE_ABORT = 0x0,
    WRITE_CTRL_STAT = 0x4,
    WRITE_SELECT = 0x8,
    READ_RDBUFF = 0xc | ADI_READ,
    ORUNDETECT = 1 << 0,
    ORUNERRCLR = 1 << 4,
    DPBANKSEL = 0xf,

    ACK_OK = 1,
    ACK_WAIT = 2,
    ACK_FAULT = 4,

    /* Places in a packet. Input is a clock early, so it shows no turnaround. */
    ACK_AT = 8,
    READ_DATA_AT = 11,
    WRITE_DATA_AT = 13,
    PACKET_BITS = 46,

    LAST_IDLE_BITS = 8, /* which carry a last write through */
    LEAST_IDLE_BITS = 2,
    MOST_IDLE_BITS = 128,
    BATCH_LIMIT = 8 * RAW_SWD_MOST_BYTES / PACKET_BITS,
    LEAST_TRIES = 8,
};

#define WAIT_LIMIT_NS (50 * NS_PER_MS)

/* How far the transfers have come. */
struct cursor {
    const struct adi_transfer *next, *end;
    size_t repeats;   /* of `next`, that are done */
    uint32_t *posted; /* for the data of the last AP read, which the next read brings */
    bool overrun;     /* STICKYORUN has to be cleared first */
    bool rehearsed;   /* `next` was accepted with zeros */
    uint8_t bank;
};

struct packet {
    uint8_t request;
    uint32_t value;
    uint32_t *into;
    size_t at;           /* its first bit in the batch */
    struct cursor after; /* once it is accepted */
};

struct batch {
    struct packet packets[BATCH_LIMIT];
    size_t count, bits;
    uint8_t driven[RAW_SWD_MOST_BYTES], out[RAW_SWD_MOST_BYTES], in[RAW_SWD_MOST_BYTES];
};

static uint32_t parity_of(uint32_t value)
{
    return (uint32_t)__builtin_parity(value);
}

static void put_bits(uint8_t *bits, size_t at, uint32_t value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bits[(at + i) / 8] |= (uint8_t)((value >> i & 1) << (at + i) % 8);
}

static uint32_t get_bits(const uint8_t *bits, size_t at, size_t count)
{
    uint32_t value = 0;
    for (size_t i = 0; i < count; i++)
        value |= (uint32_t)(bits[(at + i) / 8] >> (at + i) % 8 & 1) << i;
    return value;
}

static void drive(struct batch *batch, size_t at, uint32_t value, size_t count)
{
    put_bits(batch->driven, at, UINT32_MAX, count);
    put_bits(batch->out, at, value, count);
}

static void add_idle(struct batch *batch, size_t count)
{
    while (count--)
        drive(batch, batch->bits++, 0, 1);
}

static bool is_control(const struct packet *packet)
{
    return packet->request == WRITE_CTRL_STAT && packet->after.bank == 0;
}

static void add_packet(struct batch *batch, struct packet packet, uint32_t control_bits)
{
    const uint32_t request = packet.request & 0xfU;
    const uint32_t value = packet.value | (is_control(&packet) ? control_bits : 0);
    packet.at = batch->bits;
    /* Start, the request, its parity, stop and park. */
    drive(batch, packet.at, 0x81 | request << 1 | parity_of(request) << 5, ACK_AT);
    if (!(request & ADI_READ)) {
        drive(batch, packet.at + WRITE_DATA_AT, value, 32);
        drive(batch, packet.at + WRITE_DATA_AT + 32, parity_of(value), 1);
    }
    batch->packets[batch->count++] = packet;
    batch->bits += PACKET_BITS;
}

static bool is_done(const struct cursor *cursor)
{
    return cursor->next == cursor->end && !cursor->posted;
}

static bool is_ap_read(uint8_t request)
{
    return request & ADI_AP && request & ADI_READ;
}

static struct packet next_packet(const struct raw_swd *swd, struct cursor cursor)
{
    const struct adi_transfer *transfer = cursor.next;
    struct packet packet;
    if (cursor.overrun) {
        packet = (struct packet){.request = WRITE_ABORT, .value = ORUNERRCLR};
        cursor.overrun = false;
    } else if (cursor.posted && (transfer == cursor.end || !is_ap_read(transfer->request))) {
        packet = (struct packet){.request = READ_RDBUFF, .into = cursor.posted};
        cursor.posted = NULL;
    } else if (!swd->detects_overruns && transfer->request == WRITE_ABORT && !cursor.rehearsed) {
        /* A hung SAM D5x refuses even this, and would take any data but zeros for the next request. */
        packet = (struct packet){.request = WRITE_ABORT};
        cursor.rehearsed = true;
    } else {
        cursor.rehearsed = false;
        uint32_t *into = transfer->into ? transfer->into + cursor.repeats : NULL;
        packet = (struct packet){.request = transfer->request, .value = transfer->value, .into = into};
        if (is_ap_read(transfer->request)) {
            packet.into = cursor.posted;
            cursor.posted = into;
        }
        if (transfer->request == WRITE_SELECT)
            cursor.bank = transfer->value & DPBANKSEL;
        if (++cursor.repeats >= transfer->count) {
            cursor.next++;
            cursor.repeats = 0;
        }
    }
    packet.after = cursor;
    return packet;
}

static void fill(struct batch *batch, const struct raw_swd *swd, struct cursor cursor, size_t idle_bits,
                 uint32_t control_bits)
{
    const size_t most_packets = swd->detects_overruns ? BATCH_LIMIT : 1;
    while (!is_done(&cursor) && batch->count < most_packets &&
           batch->bits + PACKET_BITS + idle_bits + LAST_IDLE_BITS <= 8 * swd->most_bytes) {
        const struct packet packet = next_packet(swd, cursor);
        /* ABORT is never refused, and would let through what follows an earlier refusal. */
        if (packet.request == WRITE_ABORT && batch->count)
            break;
        add_packet(batch, packet, control_bits);
        add_idle(batch, packet.request & ADI_AP ? idle_bits : 0);
        cursor = packet.after;
    }
    add_idle(batch, LAST_IDLE_BITS);
}

static enum adi_ack take_answer(const struct batch *batch, const struct packet *packet)
{
    const uint32_t ack = get_bits(batch->in, packet->at + ACK_AT, 3);
    if (ack != ACK_OK)
        return ack == ACK_WAIT ? ADI_WAIT : ack == ACK_FAULT ? ADI_FAULT : ADI_SILENT;
    if (!packet->into)
        return ADI_OK;
    const uint32_t value = get_bits(batch->in, packet->at + READ_DATA_AT, 32);
    if (get_bits(batch->in, packet->at + READ_DATA_AT + 32, 1) != parity_of(value))
        return ADI_GARBLED;
    *packet->into = value;
    return ADI_OK;
}

/* Moves the cursor past what the target accepted, and counts that in `accepted`, but for ABORT. */
static enum adi_ack run_batch(struct raw_swd *swd, struct cursor *cursor, size_t idle_bits,
                              uint32_t control_bits, size_t *accepted, struct error *error)
{
    struct batch batch = {0};
    fill(&batch, swd, *cursor, idle_bits, control_bits);
    if (!swd->clock(swd->probe, batch.driven, batch.out, batch.in, batch.bits, error))
        return ADI_BROKEN;
    for (const struct packet *packet = batch.packets; packet < batch.packets + batch.count; packet++) {
        const enum adi_ack ack = take_answer(&batch, packet);
        if (ack != ADI_OK)
            return ack;
        *accepted += packet->request != WRITE_ABORT;
        *cursor = packet->after;
        swd->bank = cursor->bank;
        if (is_control(packet)) {
            swd->control = packet->value;
            swd->detects_overruns = control_bits & ORUNDETECT;
        }
    }
    return ADI_OK;
}

/* `control_bits` are added to whatever is written to CTRL/STAT. */
static enum adi_ack run(struct raw_swd *swd, const struct adi_transfer *transfers, size_t count,
                        uint32_t control_bits, struct error *error)
{
    struct cursor cursor = {.next = transfers, .end = transfers + count, .bank = swd->bank};
    size_t idle_bits = LEAST_IDLE_BITS;
    uint64_t deadline = 0;
    unsigned tries = 0;
    while (!is_done(&cursor)) {
        size_t accepted = 0;
        const enum adi_ack ack = run_batch(swd, &cursor, idle_bits, control_bits, &accepted, error);
        if (accepted)
            tries = 0;
        if (ack == ADI_OK)
            continue;
        if (!tries++)
            deadline = host_now_ns() + WAIT_LIMIT_NS;
        if (ack != ADI_WAIT || (tries >= LEAST_TRIES && host_now_ns() > deadline))
            return ack;
        /* Each WAIT costs a round trip on USB, so a slow bus is given more time. */
        idle_bits = MIN_OF(2 * idle_bits, (size_t)MOST_IDLE_BITS);
        cursor.overrun = swd->detects_overruns;
        cursor.rehearsed = false;
    }
    return ADI_OK;
}

enum adi_ack raw_swd_run(struct raw_swd *swd, const struct adi_transfer *transfers, size_t count,
                         struct error *error)
{
    return run(swd, transfers, count, ORUNDETECT, error);
}

bool raw_swd_sequence(struct raw_swd *swd, const uint8_t *bytes, size_t size, struct error *error)
{
    uint8_t driven[RAW_SWD_LEAST_BYTES], in[RAW_SWD_LEAST_BYTES];
    memset(driven, 0xff, sizeof driven);
    /* What answers next may be another debug port, or one that has lost power. */
    swd->detects_overruns = false;
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN_OF(size - done, sizeof driven);
        if (!swd->clock(swd->probe, driven, bytes + done, in, 8 * part, error))
            return false;
    }
    return true;
}

void raw_swd_leave(struct raw_swd *swd)
{
    const struct adi_transfer transfers[] = {
        {.request = WRITE_ABORT, .value = ADI_ABORT_STICKY_ERRORS},
        {.request = WRITE_SELECT},
        {.request = WRITE_CTRL_STAT, .value = swd->control},
    };
    struct error ignored;
    if (swd->detects_overruns)
        run(swd, transfers, COUNT_OF(transfers), 0, &ignored);
}

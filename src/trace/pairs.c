#include "src/trace/pairs.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

enum header {
    EXCEPTION = 0x0e,
    SLEEP = 0x15,
    SAMPLE = 0x17,
};

/* A longer one has a timestamp of over 16383 ticks, and so is too rare to matter. */
#define PAIR_LIMIT 8

/* An event's last four bytes are put together as one word. */
#define TAIL(kind, stamp, lengths) ((uint32_t)(kind) | (uint32_t)(stamp) << 16 | (uint32_t)(lengths) << 24)
_Static_assert(offsetof(struct event, stamp) == offsetof(struct event, kind) + 2 &&
                   offsetof(struct event, lengths) == offsetof(struct event, kind) + 3,
               "TAIL() knows the layout of an event");

/*
 * A pair ends at the first of its timestamp's three bytes whose top bit is clear. The next pair waits for
 * that answer, and one shift gives those bits sooner than a table would: shifted left by a header, this has
 * its own three on top of a byte, and those of the other headers elsewhere.
 */
#define END_BITS(header, length) (UINT64_C(0x808080) << 8 * (length) >> (header))
#define ALL_END_BITS (END_BITS(EXCEPTION, 3) | END_BITS(SLEEP, 2) | END_BITS(SAMPLE, 5))
#define BYTE_TOPS UINT64_C(0x8080808080808080)
#define STAND_APART(header, length)                                                                          \
    ((ALL_END_BITS << (header)&BYTE_TOPS) == END_BITS(header, length) << (header))
_Static_assert(STAND_APART(EXCEPTION, 3) && STAND_APART(SLEEP, 2) && STAND_APART(SAMPLE, 5),
               "no header may see another's bits");

/* The timestamp's length lacks the offset of the pair's last byte, which is added once it is known. */
#define SOURCE(kind, length) TAIL(kind, 0, (length) + (1 - (length)) * 16), 8 * (length)

/* By header. The masks apply to the packet's bytes from the second on. Any other header has no kind. */
static const struct {
    uint32_t value_mask, function_mask, tail;
    uint8_t bits, must_be_clear;
} sources[256] = {
    [EXCEPTION] = {0x1ff, 3, SOURCE(0, 3), 0},
    [SLEEP] = {0, 0, SOURCE(PACKET_SLEEP, 2), 0xff},
    [SAMPLE] = {UINT32_MAX, 0, SOURCE(PACKET_SAMPLE, 5), 1},
};

/* By header: a bit that says it is one, its enum stamp as in a tail, and the ticks of a short one. */
#define TIMESTAMP(stamp, ticks) (TAIL(0, stamp, 0) | 0x8000 | (ticks))
#define STAMP_BITS TAIL(0, 0xff, 0)
#define TICK_BITS 7

static const uint32_t timestamps[256] = {
    [0x10] = TIMESTAMP(STAMP_ON_TIME, 1), [0x20] = TIMESTAMP(STAMP_ON_TIME, 2),
    [0x30] = TIMESTAMP(STAMP_ON_TIME, 3), [0x40] = TIMESTAMP(STAMP_ON_TIME, 4),
    [0x50] = TIMESTAMP(STAMP_ON_TIME, 5), [0x60] = TIMESTAMP(STAMP_ON_TIME, 6),
    [0xc0] = TIMESTAMP(STAMP_ON_TIME, 0), [0xd0] = TIMESTAMP(STAMP_LATE, 0),
    [0xe0] = TIMESTAMP(STAMP_LATE, 0),    [0xf0] = TIMESTAMP(STAMP_LATE, 0),
};

static inline __attribute__((always_inline)) bool decode_pair(struct pair_run *run, uint64_t prescaler,
                                                              uint64_t bias)
{
    const uint64_t word = load_le64(run->at);
    const uint64_t ends = ~word & BYTE_TOPS & ALL_END_BITS << (word & 63);
    const uint8_t header = (uint8_t)word;
    const uint32_t payload = (uint32_t)(word >> 8);
    const uint32_t tail = sources[header].tail | (payload >> 12 & sources[header].function_mask);
    const uint32_t groups = (uint32_t)((word & (ends ^ (ends - 1))) >> sources[header].bits);
    const uint32_t timestamp = timestamps[groups & 0xff];
    if (!(tail & 0xff) || (uint8_t)payload & sources[header].must_be_clear || !timestamp || !ends)
        return false;

    const unsigned last_byte = (unsigned)__builtin_ctzll(ends) / 8;
    run->time += (((timestamp & TICK_BITS) | (groups >> 8 & 0x7f) | groups >> 16 << 7) + bias) * prescaler;
    run->event->time = run->time;
    run->event->value = payload & sources[header].value_mask;
    store_le32((uint8_t *)run->event++ + offsetof(struct event, kind),
               tail + (timestamp & STAMP_BITS) + (last_byte << 28));
    run->at += last_byte + 1;
    return true;
}

static inline __attribute__((always_inline)) struct pair_run decode_run(struct pair_run from,
                                                                        const uint8_t *end,
                                                                        const struct event *full,
                                                                        uint64_t prescaler, uint64_t bias)
{
    struct pair_run run = from;
    while (end - run.at >= PAIR_LIMIT && run.event < full) {
        const struct event *const safe = run.event + MIN_OF((end - run.at) / PAIR_LIMIT, full - run.event);
        while (run.event < safe)
            if (!decode_pair(&run, prescaler, bias))
                return run;
    }
    return run;
}

struct pair_run pairs_decode(struct pair_run from, const uint8_t *end, const struct event *full,
                             uint64_t prescaler, uint64_t bias)
{
    /* With the usual timebase as constants, all else fits in registers. */
    return prescaler == 1 && bias == 1 ? decode_run(from, end, full, 1, 1)
                                       : decode_run(from, end, full, prescaler, bias);
}

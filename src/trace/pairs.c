#include "src/trace/pairs.h"

#include "probe/base/bytes.h"
#include "probe/base/memory.h"

enum header {
    EXCEPTION = 0x0e,
    SLEEP = 0x15,
    SAMPLE = 0x17,
    WORD_WRITE = 0x8f, /* of comparator 0 */
    COMPARATOR_BITS = 0x30,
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
#define SOURCE(kind, length) TAIL(kind, 0, (length) + (1 - (length)) * 16)

/* By header: the ticks of a short one, and its enum stamp as in a tail. */
#define TIMESTAMP(stamp, ticks)                                                                              \
    {                                                                                                        \
        (ticks), TAIL(0, stamp, 0) + IS_A_TIMESTAMP                                                          \
    }
#define IS_A_TIMESTAMP 1 /* so that no tail is 0 */

/* By header, and in one object, so that one register reaches all. */
static const struct {
    struct {
        uint32_t ticks, tail;
    } timestamps[256];
    /* The masks apply to the packet's bytes from the second on. Any other header has no kind. */
    uint32_t value_mask[256], function_mask[256], tail[256];
    uint8_t bits[256], must_be_clear[256];
} headers = {
    .value_mask = {[EXCEPTION] = 0x1ff, [SAMPLE] = UINT32_MAX},
    .function_mask = {[EXCEPTION] = 3},
    .tail =
        {[EXCEPTION] = SOURCE(0, 3), [SLEEP] = SOURCE(PACKET_SLEEP, 2), [SAMPLE] = SOURCE(PACKET_SAMPLE, 5)},
    .bits = {[EXCEPTION] = 8 * 3, [SLEEP] = 8 * 2, [SAMPLE] = 8 * 5},
    .must_be_clear = {[SLEEP] = 0xff, [SAMPLE] = 1},
    .timestamps =
        {
            [0x10] = TIMESTAMP(STAMP_ON_TIME, 1),
            [0x20] = TIMESTAMP(STAMP_ON_TIME, 2),
            [0x30] = TIMESTAMP(STAMP_ON_TIME, 3),
            [0x40] = TIMESTAMP(STAMP_ON_TIME, 4),
            [0x50] = TIMESTAMP(STAMP_ON_TIME, 5),
            [0x60] = TIMESTAMP(STAMP_ON_TIME, 6),
            [0xc0] = TIMESTAMP(STAMP_ON_TIME, 0),
            [0xd0] = TIMESTAMP(STAMP_LATE, 0),
            [0xe0] = TIMESTAMP(STAMP_LATE, 0),
            [0xf0] = TIMESTAMP(STAMP_LATE, 0),
        },
};

static inline __attribute__((always_inline)) bool decode_pair(struct pair_run *run, uint64_t word,
                                                              uint64_t prescaler, uint64_t bias)
{
    uint64_t clear_tops = ~word & BYTE_TOPS;
    const uint8_t *second = run->at + 1;
    /* The next pair waits for this one's end, and the compiler would work these out on the way to it. */
    __asm__("" : "+r"(clear_tops), "+r"(second));
    const uint64_t ends = clear_tops & ALL_END_BITS << (word & 63);
    const size_t header = (uint8_t)word;
    const uint32_t payload = (uint32_t)(word >> 8);
    const uint32_t tail = headers.tail[header] | (payload >> 12 & headers.function_mask[header]);
    if (!ends || !(tail & 0xff) || (uint8_t)payload & headers.must_be_clear[header])
        return false;
    const uint32_t groups = (uint32_t)((word & (ends ^ (ends - 1))) >> headers.bits[header]);
    const uint32_t stamp = headers.timestamps[groups & 0xff].tail;
    if (!stamp)
        return false;

    const unsigned last_byte = (unsigned)__builtin_ctzll(ends) / 8;
    /* Adding the lower group to itself closes the hole that its top bit leaves. */
    const uint32_t ticks =
        (((groups & 0x7f7f00) + (groups & 0x7f00)) >> 9) + headers.timestamps[groups & 0xff].ticks;
    run->time += (ticks + bias) * prescaler;
    run->event->time = run->time;
    run->event->value = payload & headers.value_mask[header];
    store_le32((uint8_t *)run->event++ + offsetof(struct event, kind),
               tail + stamp - IS_A_TIMESTAMP + (last_byte << 28));
    run->at = second + last_byte;
    return true;
}

/* A kernel's switch of tasks, which is laid out as a sample is. */
static bool decode_write(struct pair_run *run, uint64_t prescaler, uint64_t bias)
{
    const uint64_t word = load_le64(run->at);
    if ((word & (0xff ^ COMPARATOR_BITS)) != WORD_WRITE ||
        !decode_pair(run, word >> 16 << 16 | SAMPLE, prescaler, bias))
        return false;
    struct event *event = run->event - 1;
    event->value = (uint32_t)(word >> 8);
    event->kind = PACKET_DATA_WRITE;
    event->id = (word & COMPARATOR_BITS) >> 4;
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
            if (!decode_pair(&run, load_le64(run.at), prescaler, bias))
                return run;
    }
    return run;
}

static __attribute__((noinline)) void decode_common(struct pair_run *run, const uint8_t *end,
                                                    const struct event *full, uint64_t prescaler,
                                                    uint64_t bias)
{
    const struct pair_run from = {run->at, run->event, run->time};
    /* With the usual timebase as constants, all else fits in registers. */
    *run = prescaler == 1 && bias == 1 ? decode_run(from, end, full, 1, 1)
                                       : decode_run(from, end, full, prescaler, bias);
}

void pairs_decode(struct pair_run *run, const uint8_t *end, const struct event *full, uint64_t prescaler,
                  uint64_t bias)
{
    /* A write alone does not show that the decoder is in step, so it must follow another pair. */
    for (const struct event *first = run->event;; first = run->event) {
        decode_common(run, end, full, prescaler, bias);
        if (run->event == first || run->event >= full || end - run->at < PAIR_LIMIT ||
            !decode_write(run, prescaler, bias))
            return;
    }
}

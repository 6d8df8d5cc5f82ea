/* Packets, alone and in a stream. */
#include "probe/base/memory.h"
#include "tests/support/replay.h"
#include "tests/support/unit.h"

#include <stdlib.h>

static uint32_t random_bits(uint64_t *seed, unsigned bits)
{
    return (uint32_t)(random_next(seed) & ((UINT64_C(1) << bits) - 1));
}

static struct packet encode_data_trace(struct bytes *to, uint64_t *seed, enum packet_kind kind, unsigned size)
{
    const unsigned comparator = random_between(seed, 0, 3);
    const unsigned base = kind == PACKET_DATA_READ      ? 16
                          : kind == PACKET_DATA_WRITE   ? 17
                          : kind == PACKET_DATA_ADDRESS ? 9
                                                        : 8;
    uint32_t value = random_bits(seed, 8 * size);
    value = kind == PACKET_DATA_MATCH ? 1 : kind == PACKET_DATA_PC ? value & ~1U : value;
    encode_hardware(to, base + 2 * comparator, value, kind == PACKET_DATA_MATCH ? 1 : size);
    return (struct packet){.kind = (uint8_t)kind, .id = (uint8_t)comparator, .value = value};
}

static struct packet encode_extension(struct bytes *to, uint64_t *seed)
{
    const unsigned groups = random_between(seed, 1, 4), hardware = random_between(seed, 0, 1);
    const uint32_t value = random_bits(seed, groups == 4 ? 32 : 3 + 7 * groups);
    encode_continued(to, (uint8_t)(0x88 | (value & 7) << 4 | hardware << 2), value >> 3, groups);
    to->data[to->size - 1] |= (uint8_t)(value >> 31 << 7);
    return (struct packet){.kind = PACKET_EXTENSION, .id = (uint8_t)hardware, .value = value};
}

/* Returns what the packet must decode to, but for its length. */
static struct packet encode_any(struct bytes *to, uint64_t *seed, enum packet_kind kind)
{
    const unsigned size = 1U << random_between(seed, 0, 2), groups = random_between(seed, 1, 4);
    const uint64_t wide = random_next(seed) >> (size == 1 ? 42 : 26);
    struct packet packet = {.kind = (uint8_t)kind};
    switch (kind) {
    case PACKET_ENTER:
    case PACKET_EXIT:
    case PACKET_RETURN:
        packet.value = random_bits(seed, 9);
        encode_exception(to, kind, packet.value);
        break;
    case PACKET_SAMPLE:
        packet.value = random_bits(seed, 32) & ~1U;
        encode_hardware(to, 2, packet.value, 4);
        break;
    case PACKET_SLEEP:
    case PACKET_PROHIBITED:
        encode_hardware(to, 2, kind == PACKET_SLEEP ? 0 : 0xff, 1);
        break;
    case PACKET_STIMULUS:
        packet = (struct packet){
            .kind = (uint8_t)kind, .id = (uint8_t)random_bits(seed, 5), .value = random_bits(seed, 8 * size)};
        encode_stimulus(to, packet.id, packet.value, size);
        break;
    case PACKET_COUNTER:
    case PACKET_PMU:
        packet.value = random_between(seed, 1, 0x3f);
        encode_hardware(to, kind == PACKET_PMU ? 3 : 0, packet.value, 1);
        break;
    case PACKET_TIMESTAMP:
        packet.id = size == 1 ? (uint8_t)random_bits(seed, 2) : 0;
        packet.value = random_bits(seed, random_between(seed, 1, 28));
        encode_timestamp(to, packet.value, packet.id);
        break;
    case PACKET_GLOBAL_LOW:
        packet.value = random_bits(seed, MIN_OF(7 * groups, 26));
        packet.id = groups == 4 ? (uint8_t)random_bits(seed, 2) : 0;
        encode_continued(to, 0x94, packet.value | (uint32_t)packet.id << 26, groups);
        break;
    case PACKET_GLOBAL_HIGH:
        packet = (struct packet){.kind = (uint8_t)kind, .id = (uint8_t)(wide >> 32), .value = (uint32_t)wide};
        encode_continued(to, 0xb4, wide, size == 1 ? 4 : 6);
        break;
    case PACKET_PAGE:
        packet.value = random_bits(seed, 3);
        bytes_add(to, (uint8_t)(packet.value << 4 | 8));
        break;
    case PACKET_EXTENSION:
        return encode_extension(to, seed);
    case PACKET_SYNC:
        encode_sync(to);
        break;
    case PACKET_OVERFLOW:
        bytes_add(to, 0x70);
        break;
    default:
        return encode_data_trace(to, seed, kind, size);
    }
    return packet;
}

static enum packet_kind random_kind(uint64_t *seed)
{
    const enum packet_kind kind = random_between(seed, PACKET_ENTER, PACKET_OVERFLOW);
    return kind == PACKET_PADDING ? PACKET_TIMESTAMP : kind;
}

static void any_packet_decodes_to_itself_and_no_prefix_of_it_does(void **state)
{
    (void)state;
    struct bytes bytes = {0};
    for (uint64_t round = 0, seed = 1; round < 200000; round++, bytes.size = 0) {
        const struct packet want = encode_any(&bytes, &seed, random_kind(&seed));
        const struct packet got = packet_parse(bytes.data, bytes.size);
        assert_int_equal(got.kind, want.kind);
        assert_int_equal(got.id, want.id);
        assert_int_equal(got.value, want.value);
        assert_int_equal(got.length, bytes.size);
        for (size_t size = 1; size < bytes.size; size++)
            assert_int_equal(packet_parse(bytes.data, size).length, 0);
    }
    bytes_free(&bytes);
}

static void what_the_protocol_reserves_is_invalid(void **state)
{
    (void)state;
    static const uint8_t cases[][8] = {
        {0x04},
        {0x80},
        {0xa4},
        {0x0d, 1},
        {0x0f, 1, 0x10},
        {0x0e, 15, 0x00},
        {0x15, 7},
        {0x17, 1, 0, 0, 8},
        {0x25, 0},
        {0xc5, 0},
        {0xc0, 0xff, 0xff, 0xff, 0xff, 0x7f},
        {0x94, 0x80, 0x80, 0x80, 0x80},
        {0xb4, 0x80, 0x00},
        {0, 0, 0, 0, 0x80},
        {0, 0, 0, 0, 0, 0x01},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct packet packet = packet_parse(cases[i], sizeof cases[i]);
        assert_int_equal(packet.kind, PACKET_INVALID);
        assert_int_equal(packet.length, 1);
    }
}

struct expectation {
    struct event events[3001];
    size_t count, stamped;
    uint64_t time;
    uint32_t page;
};

static void expect_packet(struct expectation *want, struct packet packet)
{
    const bool is_timestamp = packet.kind == PACKET_TIMESTAMP;
    const unsigned id = packet.id + (packet.kind == PACKET_STIMULUS ? 32 * want->page : 0);
    if (packet.kind == PACKET_PAGE || packet.kind == PACKET_SYNC)
        want->page = packet.value;
    if (is_timestamp)
        want->time += packet.value + 1;
    else
        want->events[want->count++] =
            (struct event){.value = packet.value, .kind = packet.kind, .id = (uint8_t)id};
    for (; want->stamped < want->count && (is_timestamp || packet.kind == PACKET_OVERFLOW); want->stamped++) {
        want->events[want->stamped].time = want->time;
        want->events[want->stamped].stamp = !is_timestamp ? STAMP_NONE
                                            : packet.id   ? STAMP_LATE
                                                          : STAMP_ON_TIME;
    }
}

static void collect(void *context, const struct event *events, size_t count)
{
    struct expectation *got = context;
    for (const struct event *event = events; event < events + count; event++) {
        got->time = event->time;
        if (event->kind == PACKET_TIMESTAMP)
            continue;
        assert_true(got->count < COUNT_OF(got->events));
        got->events[got->count] = *event;
        got->events[got->count++].lengths = 0;
    }
}

/* This goes through the decoder's fast path too, and through its pages and its stamping. */
static void a_stream_of_any_packets_decodes_to_itself(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 30; round++) {
        struct expectation *want = must_calloc(1, sizeof *want), *got = must_calloc(1, sizeof *got);
        struct bytes bytes = {0};
        uint64_t seed = round;
        expect_packet(want, encode_any(&bytes, &seed, PACKET_SYNC));
        for (size_t i = 1; i < COUNT_OF(want->events); i++) {
            const bool stamp = i % 50 == 0 || random_between(&seed, 0, 1);
            expect_packet(want, encode_any(&bytes, &seed, stamp ? PACKET_TIMESTAMP : random_kind(&seed)));
        }
        struct decoder *decoder = decoder_new((struct event_sink){collect, got}, false);
        for (size_t at = 0, part; at < bytes.size; at += part) {
            part = round % 2 ? bytes.size : random_between(&seed, 1, 99);
            part = MIN_OF(part, bytes.size - at);
            decoder_feed(decoder, bytes.data + at, part);
        }
        decoder_end(decoder);
        decoder_deliver(decoder);
        assert_int_equal(got->count, want->count);
        assert_memory_equal(got->events, want->events, want->count * sizeof(struct event));
        assert_int_equal(got->time, want->time);
        decoder_free(decoder);
        free(got);
        bytes_free(&bytes);
        free(want);
    }
}

static void a_sync_is_found_inside_a_torn_packet(void **state)
{
    (void)state;
    struct bytes bytes = {0};
    for (int i = 0; i < 20; i++)
        encode_stimulus(&bytes, 0, 'a', 1);
    bytes_append(&bytes, (const uint8_t[]){0x03, 0x41}, 2);
    encode_sync(&bytes);
    encode_exception(&bytes, 1, 15);
    struct replay replay;
    replay_file(&replay, &bytes, (struct pipeline_options){0}, 0);
    assert_int_equal(replay.total->packets[PACKETS_SYNC], 1);
    assert_int_equal(replay.total->packets[PACKETS_INVALID], 1);
    assert_int_equal(figures_interrupt(replay.total, 15)->entries, 1);
    replay_free(&replay);
    bytes_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_packet_decodes_to_itself_and_no_prefix_of_it_does),
        cmocka_unit_test(what_the_protocol_reserves_is_invalid),
        cmocka_unit_test(a_stream_of_any_packets_decodes_to_itself),
        cmocka_unit_test(a_sync_is_found_inside_a_torn_packet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

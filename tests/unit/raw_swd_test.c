/* The bits that raw SWD puts on the wire, and what it makes of each answer. */
#include "probe/adi/adi.h"

#include "probe/base/memory.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>

/* Each request as its byte on the wire, then a written word; a bar ends each call of the probe. */
struct wire {
    struct raw_swd swd;
    const char *acks; /* a digit for each packet; then all are OK */
    uint32_t reads;   /* the nth accepted read gives n */
    char log[1024];
};

static uint32_t bits_at(const uint8_t *bytes, size_t at, size_t count)
{
    uint32_t value = 0;
    while (count--)
        value = value << 1 | ((unsigned)bytes[(at + count) / 8] >> (at + count) % 8 & 1U);
    return value;
}

static void answer(uint8_t *in, size_t at, uint64_t value)
{
    for (; value; value >>= 1, at++)
        in[at / 8] |= (uint8_t)((value & 1) << at % 8);
}

static void note(struct wire *wire, const char *before, int digits, uint32_t value)
{
    const size_t used = strlen(wire->log);
    snprintf(wire->log + used, sizeof wire->log - used, "%s%.*x", before, digits, value);
}

static bool clock_bits(void *probe, const uint8_t *driven, const uint8_t *out, uint8_t *in, size_t bits,
                       struct error *error)
{
    (void)driven;
    (void)error;
    struct wire *wire = probe;
    assert_true(bits <= 8 * wire->swd.most_bytes);
    memset(in, 0, (bits + 7) / 8);
    for (size_t at = 0; at + 46 <= bits; at++) {
        if (!bits_at(out, at, 1))
            continue;
        const uint32_t request = bits_at(out, at, 8);
        const unsigned ack = *wire->acks ? (unsigned)(*wire->acks++ - '0') : 1;
        note(wire, " ", 2, request);
        answer(in, at + 8, ack);
        if (!(request & 4)) {
            note(wire, "=", 1, bits_at(out, at + 13, 32));
        } else if (ack == 1) {
            wire->reads++;
            answer(in, at + 11, wire->reads | (uint64_t)__builtin_parity(wire->reads) << 32);
        }
        at += 45;
    }
    note(wire, " |", 0, 0);
    return true;
}

static void expect_run(struct wire *wire, const struct adi_transfer *transfers, size_t count,
                       const char *acks, enum adi_ack ack, const char *log)
{
    struct error error;
    wire->acks = acks;
    wire->log[0] = '\0';
    assert_int_equal(raw_swd_run(&wire->swd, transfers, count, &error), ack);
    assert_string_equal(wire->log, log);
}

static void power_up(struct wire *wire)
{
    static const struct adi_transfer transfers[] = {
        {.request = 0x0, .value = 0x1e}, {.request = 0x8}, {.request = 0x4, .value = 0x50000000}};
    *wire = (struct wire){.swd = {.clock = clock_bits, .probe = wire, .most_bytes = RAW_SWD_MOST_BYTES}};
    expect_run(wire, transfers, COUNT_OF(transfers), "", ADI_OK, " 81=0 | 81=1e | b1=0 | a9=50000001 |");
}

static void test_overrun_detection_is_turned_on_and_off_again(void **state)
{
    (void)state;
    struct wire wire;
    power_up(&wire);
    /* In another bank, that address is not CTRL/STAT. */
    const struct adi_transfer banked[] = {{.request = 0x8, .value = 5}, {.request = 0x4, .value = 0x10}};
    expect_run(&wire, banked, COUNT_OF(banked), "", ADI_OK, " b1=5 a9=10 |");
    wire.log[0] = '\0';
    raw_swd_leave(&wire.swd);
    raw_swd_leave(&wire.swd);
    assert_string_equal(wire.log, " 81=1e b1=0 a9=50000000 |");
}

static void test_a_wait_is_replayed_from_where_it_fell(void **state)
{
    (void)state;
    struct wire wire;
    uint32_t words[3] = {0};
    const struct adi_transfer block[] = {{.request = ADI_AP | 0x4, .value = 0x20},
                                         {.request = ADI_AP | ADI_READ | 0xc, .into = words, .count = 3}};
    power_up(&wire);
    expect_run(&wire, block, COUNT_OF(block), "11124112", ADI_OK,
               " 8b=20 9f 9f 9f bd | 81=10 9f bd | 81=10 bd |");
    assert_memory_equal(words, ((uint32_t[]){2, 3, 4}), sizeof words);
}

static void test_nothing_is_repeated_or_let_through_after_another_refusal(void **state)
{
    (void)state;
    struct wire wire;
    const struct adi_transfer transfers[] = {{.request = ADI_AP | 0x4, .value = 0x20},
                                             {.request = 0x0, .value = 0x1e},
                                             {.request = ADI_AP | 0xc, .value = 7}};
    power_up(&wire);
    expect_run(&wire, transfers, COUNT_OF(transfers), "4", ADI_FAULT, " 8b=20 |");
    expect_run(&wire, transfers, COUNT_OF(transfers), "7", ADI_SILENT, " 8b=20 |");
    expect_run(&wire, transfers, COUNT_OF(transfers), "0", ADI_SILENT, " 8b=20 |");
    expect_run(&wire, transfers, COUNT_OF(transfers), "", ADI_OK, " 8b=20 | 81=1e bb=7 |");
}

static void test_packets_go_singly_after_a_sequence(void **state)
{
    (void)state;
    struct wire wire;
    struct error error;
    const struct adi_transfer transfers[] = {{.request = 0x8}, {.request = 0x8}};
    power_up(&wire);
    assert_true(raw_swd_sequence(&wire.swd, (const uint8_t[]){0xff}, 1, &error));
    expect_run(&wire, transfers, COUNT_OF(transfers), "", ADI_OK, " b1=0 | b1=0 |");
}

static void test_without_overrun_detection_only_zeros_follow_a_refused_abort(void **state)
{
    (void)state;
    struct wire wire = {.swd = {.clock = clock_bits, .probe = &wire, .most_bytes = RAW_SWD_MOST_BYTES}};
    const struct adi_transfer clear = {.request = 0x0, .value = 0x1f};
    expect_run(&wire, &clear, 1, "22", ADI_OK, " 81=0 | 81=0 | 81=0 | 81=1f |");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_overrun_detection_is_turned_on_and_off_again),
        cmocka_unit_test(test_a_wait_is_replayed_from_where_it_fell),
        cmocka_unit_test(test_nothing_is_repeated_or_let_through_after_another_refusal),
        cmocka_unit_test(test_without_overrun_detection_only_zeros_follow_a_refused_abort),
        cmocka_unit_test(test_packets_go_singly_after_a_sequence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

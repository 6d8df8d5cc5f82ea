/* Damage, zeros and periodic trace mislead neither the detection of framing nor the decoding of what follows.
 */
#include "tests/support/random.h"
#include "tests/support/unit.h"
#include "tests/unit/damage_trials.h"

static void write_text(struct bytes *to, unsigned port, const char *text, unsigned size, unsigned times)
{
    while (times--) {
        for (size_t at = 0; at + size <= strlen(text); at += size) {
            uint32_t value = 0;
            for (unsigned i = 0; i < size; i++)
                value |= (uint32_t)text[at + i] << 8 * i;
            encode_stimulus(to, port, value, size);
        }
    }
}

static void add_page(struct bytes *to, unsigned page)
{
    bytes_add(to, (uint8_t)(page << 4 | 8));
}

static void add_zeros(struct bytes *to, size_t count)
{
    while (count--)
        bytes_add(to, 0);
}

static size_t writes_to(const struct outcome *outcome, unsigned port)
{
    size_t count = 0;
    for (size_t i = 0; i < outcome->count; i++)
        count += outcome->events[i].kind == PACKET_STIMULUS && outcome->events[i].id == port;
    return count;
}

static void no_lost_byte_sends_later_text_to_another_page(void **state)
{
    (void)state;
    static const char line[] = "Hex (8) X hx88\r\n";
    for (unsigned size = 1; size <= 4; size *= 2) {
        for (size_t at = 0; at < 72; at++) {
            struct bytes bytes = {0};
            const unsigned port = at % 2;
            write_text(&bytes, port, line, size, 20);
            bytes_remove(&bytes, at < 32 ? at : 100 + at, 1);
            struct outcome outcome = outcome_of(&bytes, FRAMING_ITM, at % 3 ? 0 : 9);
            assert_in_range(writes_to(&outcome, port), 20 * 16 / size - 12, 20 * 16 / size);
            outcome_free(&outcome);
            bytes_free(&bytes);
        }
    }
}

static void a_stray_page_packet_is_a_loss_and_no_more(void **state)
{
    (void)state;
    /* What follows it: a write at once, an overflow, debris that passes for a write, or a sample. */
    static const struct {
        uint8_t bytes[5];
        size_t size;
    } sequels[] = {{{0}, 0}, {{0x70}, 1}, {{0x61, 0x6c}, 2}, {{0x17, 0x00, 0x01, 0x00, 0x08}, 5}};
    for (unsigned page = 2; page < 8; page++) {
        for (size_t i = 0; i < 2 * COUNT_OF(sequels); i++) {
            struct bytes bytes = {0};
            write_text(&bytes, 0, "ready\n", 1, 10);
            add_page(&bytes, page);
            bytes_append(&bytes, sequels[i / 2].bytes, sequels[i / 2].size);
            write_text(&bytes, 0, "ready\n", 1, 40);
            write_text(&bytes, 3, "late\n", 1, 1);
            struct outcome outcome = outcome_of(&bytes, FRAMING_AUTO, i % 2 ? 40 : 0);
            assert_in_range(writes_to(&outcome, 0), 300, 301);
            assert_int_equal(writes_to(&outcome, 3), 5);
            assert_int_equal(outcome.losses, 1);
            outcome_free(&outcome);
            bytes_free(&bytes);
        }
    }
}

static void real_pages_are_followed(void **state)
{
    (void)state;
    for (unsigned page = 1; page < 8; page++) {
        struct bytes alternating = {0}, own_port = {0}, synced = {0};
        for (int i = 0; i < 5; i++) {
            write_text(&alternating, 0, "zero\n", 1, 4);
            add_page(&alternating, page);
            write_text(&alternating, 0, "high\n", 1, 4);
            add_page(&alternating, 0);
            encode_sync(&synced);
            add_page(&synced, page);
            write_text(&synced, 0, "high\n", 1, 4);
        }
        write_text(&own_port, 0, "zero\n", 1, 20);
        add_page(&own_port, page);
        write_text(&own_port, 5, "high\n", 1, 1);
        bytes_add(&own_port, 0x70);
        write_text(&own_port, 5, "high\n", 1, 19);

        struct bytes *const inputs[] = {&alternating, &own_port, &synced};
        for (size_t i = 0; i < COUNT_OF(inputs); i++) {
            struct outcome outcome = outcome_of(inputs[i], FRAMING_AUTO, 0);
            assert_int_equal(writes_to(&outcome, 32 * page + (inputs[i] == &own_port ? 5 : 0)), 100);
            assert_int_equal(writes_to(&outcome, 0), inputs[i] == &synced ? 0 : 100);
            assert_int_equal(outcome.losses, 0);
            outcome_free(&outcome);
            bytes_free(inputs[i]);
        }
    }
}

static void a_stray_timestamp_gives_no_time(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct bytes bytes = {0};
        uint64_t random = seed;
        write_text(&bytes, 0, "ready\n", 1, 10);
        encode_timestamp(&bytes, random_between(&random, 1, seed % 2 ? 6 : 100000), seed % 4 ? 0 : 1);
        write_text(&bytes, 0, "ready\n", 1, 10);
        struct outcome outcome = outcome_of(&bytes, FRAMING_ITM, seed % 3 ? 0 : 30);
        assert_int_equal(outcome.time, 0);
        assert_in_range(outcome.losses, 1, 2);
        assert_in_range(writes_to(&outcome, 0), 118, 120);
        outcome_free(&outcome);
        bytes_free(&bytes);
    }
}

static void timestamps_may_begin_late(void **state)
{
    (void)state;
    for (size_t piece = 0; piece < 12; piece += 2) {
        struct bytes bytes = {0};
        write_text(&bytes, 0, "ready\n", 1, 10);
        for (int i = 0; i < 50; i++) {
            encode_stimulus(&bytes, 0, 'a', 1);
            encode_timestamp(&bytes, 99, 0);
        }
        struct outcome outcome = outcome_of(&bytes, FRAMING_ITM, piece);
        assert_int_equal(outcome.time, 5000);
        assert_int_equal(outcome.losses, 0);
        outcome_free(&outcome);
        bytes_free(&bytes);
    }
}

static void a_damaged_stream_id_is_a_loss_and_does_not_last(void **state)
{
    (void)state;
    struct bytes trace = {0};
    write_text(&trace, 0, "all is well\n", 1, 500);
    for (unsigned round = 0; round < 28; round++) {
        const bool first = round % 4 == 0, named_again = round % 4 != 1;
        struct bytes bytes = encode_tpiu(&trace, (const uint8_t[]){5}, 1, (struct tpiu_style){0}, round);
        const size_t at = first ? 0 : 160 * (size_t)(5 + round);
        assert_int_equal(bytes.data[at], 5 << 1 | 1);
        bytes.data[at] ^= (uint8_t)(2 << round / 4);
        bytes.size = named_again ? bytes.size : at + 160;
        /* Five writes of two spaces, in a frame that names no stream. */
        for (int i = 0; i < 200 && !named_again; i++)
            bytes_append(&bytes, (const uint8_t *)"\2  \2  \2  \2  \2  ", 16);
        struct outcome outcome = outcome_of(&bytes, FRAMING_AUTO, 0);
        assert_int_equal(outcome.found.stream, 5);
        assert_true(first || outcome.losses);
        assert_in_range(writes_to(&outcome, 0), named_again ? 5400 : at * 4 / 10 + 500, 6000);
        outcome_free(&outcome);
        bytes_free(&bytes);
    }
    bytes_free(&trace);
}

static void zeros_are_a_loss_unless_they_come_first_or_are_a_sync(void **state)
{
    (void)state;
    static const size_t lengths[] = {1, 5, 6, 20, 31, 32, 47, 48, 400, 16384, 70000};
    for (size_t i = 0; i < 8 * COUNT_OF(lengths); i++) {
        const size_t zeros = lengths[i / 8];
        const bool first = i % 4 == 0, synced = i % 4 == 1, last = i % 4 == 2;
        struct bytes bytes = {0};
        write_text(&bytes, 0, "pump is on \n", 4, first ? 0 : 3);
        add_zeros(&bytes, zeros);
        if (synced)
            encode_sync(&bytes);
        write_text(&bytes, 0, "pump is on \n", 4, last ? 0 : 3);
        struct outcome outcome = outcome_of(&bytes, FRAMING_AUTO, i / 4 % 2 ? 45 : 0);
        assert_int_equal(outcome.found.framing, FRAMING_ITM);
        assert_int_equal(outcome.found.noise_bytes, 0);
        assert_int_equal(writes_to(&outcome, 0), first || last ? 9 : 18);
        assert_int_equal(outcome.losses, !first && !(synced && zeros <= 32) && !(last && zeros <= 5));
        outcome_free(&outcome);
        bytes_free(&bytes);
    }
}

static void a_loss_comes_before_the_trace_after_noise(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct bytes trace = {0}, later = {0};
        write_text(&trace, 1, "before\n", 1, 1500);
        write_text(&later, 2, "after\n", 1, 4000);
        struct bytes bytes = encode_oflow(&trace, 1, 64, seed);
        /* Empty frames are no damage, but so many end the framing. */
        add_zeros(&bytes, 30000 + 1000 * seed);
        bytes_append(&bytes, later.data, later.size);
        struct outcome outcome = outcome_of(&bytes, FRAMING_AUTO, 0);
        assert_true(writes_to(&outcome, 2) > 20000);
        for (size_t i = 1; i < outcome.count; i++)
            assert_false(outcome.events[i - 1].id == 1 && outcome.events[i].id == 2);
        outcome_free(&outcome);
        bytes_free(&bytes);
        bytes_free(&later);
        bytes_free(&trace);
    }
}

static void a_named_framing_is_kept_whatever_comes(void **state)
{
    (void)state;
    struct bytes inputs[4] = {{0}};
    write_text(&inputs[0], 0, "all is well\n", 1, 900);
    inputs[1] = encode_tpiu(&inputs[0], (const uint8_t[]){1}, 1, (struct tpiu_style){.idleness = 20}, 1);
    inputs[2] = encode_oflow(&inputs[0], 1, 64, 1);
    for (int i = 0; i < 100; i++)
        bytes_append(&inputs[3], (const uint8_t *)"plain text\n", 11);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        for (enum framing wanted = FRAMING_ITM; wanted <= FRAMING_OFLOW; wanted++) {
            struct outcome outcome = outcome_of(&inputs[i], wanted, 0);
            assert_int_equal(outcome.found.framing, wanted);
            assert_false(outcome.found.noisy);
            assert_true(wanted != FRAMING_ITM + i || writes_to(&outcome, 0) == 900 * 12);
            outcome_free(&outcome);
        }
    }
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        bytes_free(&inputs[i]);
}

static void periodic_trace_is_read_in_every_framing(void **state)
{
    (void)state;
    uint64_t seed = 1000;
    unsigned slips_missed = 0;
    for (unsigned kind = 0; kind < WRAP_COUNT * HARM_COUNT * 3; kind++) {
        for (int round = 0; round < 4; round++) {
            const struct trial trial = {.seed = seed++,
                                        .wrapping = kind % WRAP_COUNT,
                                        .harm = kind / WRAP_COUNT % HARM_COUNT,
                                        .slow = kind / (WRAP_COUNT * HARM_COUNT) == 1,
                                        .forced = kind / (WRAP_COUNT * HARM_COUNT) == 2};
            const char *fault = trial_run(trial);
            const bool in_tpiu = trial.wrapping == WRAP_TPIU_DENSE || trial.wrapping == WRAP_TPIU_SPARSE;
            if (fault && in_tpiu && (trial.harm == HARM_LOST_BYTE || trial.harm == HARM_ZEROS_WITHIN))
                slips_missed++;
            else if (fault)
                fail_msg("seed %d, kind %u: %s", (int)trial.seed, kind, fault);
        }
    }
    /* Of 48. Periodic frames can stay believable for a block or two after they slip. */
    assert_in_range(slips_missed, 0, 2);
}

static void a_lost_byte_hardly_ever_leaves_periodic_trace_misread(void **state)
{
    (void)state;
    unsigned faults = 0;
    for (uint64_t seed = 0; seed < 300; seed++)
        faults += trial_run((struct trial){.seed = seed, .harm = HARM_LOST_BYTE}) != NULL;
    /* A lost byte may leave valid packets, and a value that holds a header may give a second reading. */
    assert_in_range(faults, 0, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_lost_byte_sends_later_text_to_another_page),
        cmocka_unit_test(a_stray_page_packet_is_a_loss_and_no_more),
        cmocka_unit_test(real_pages_are_followed),
        cmocka_unit_test(a_stray_timestamp_gives_no_time),
        cmocka_unit_test(timestamps_may_begin_late),
        cmocka_unit_test(a_damaged_stream_id_is_a_loss_and_does_not_last),
        cmocka_unit_test(zeros_are_a_loss_unless_they_come_first_or_are_a_sync),
        cmocka_unit_test(a_loss_comes_before_the_trace_after_noise),
        cmocka_unit_test(a_named_framing_is_kept_whatever_comes),
        cmocka_unit_test(periodic_trace_is_read_in_every_framing),
        cmocka_unit_test(a_lost_byte_hardly_ever_leaves_periodic_trace_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

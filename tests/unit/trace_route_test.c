/* The trace buffer's frames, and the choice between it and SWO. */
#include "probe/base/bytes.h"
#include "probe/swo/trace_route.h"
#include "tests/support/unit.h"

static void expect_unpacked(const uint8_t frame[16], uint8_t *id, const uint8_t *wanted, size_t size)
{
    uint32_t words[FRAME_WORDS];
    uint8_t bytes[FRAME_DATA_BYTES];
    for (size_t i = 0; i < FRAME_WORDS; i++)
        words[i] = load_le32(frame + 4 * i);
    assert_int_equal(trace_memory_unpack(words, 1, id, bytes), size);
    assert_memory_equal(bytes, wanted, size);
}

static void only_the_itms_bytes_come_out_of_frames(void **state)
{
    (void)state;
    uint8_t id = 0;
    /* Two bytes of no source, then the ITM's id. Bytes 4 and 14 get their bit 0 from the last. */
    expect_unpacked((const uint8_t[]){8, 9, 3, 1, 2, 4, 6, 7, 8, 9, 10, 11, 12, 13, 0xfe, 0x84}, &id,
                    (const uint8_t[]){1, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 0xff}, 12);
    /* The id carries over. Source 2 begins one byte late, and the ITM is named again in the last place. */
    expect_unpacked((const uint8_t[]){2, 3, 5, 4, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 3, 0x02}, &id,
                    (const uint8_t[]){2, 3, 4}, 3);
    /* A flush pads with source 0. */
    expect_unpacked((const uint8_t[16]){6, 7, 1}, &id, (const uint8_t[]){6, 7}, 2);
    assert_int_equal(id, 0);
}

/* Reports of a million cycles each. */
static void hear(struct route_record *record, unsigned reports, uint64_t bytes, uint64_t overflows)
{
    const struct trace_health health = {
        .bytes = bytes + overflows + 500, .sample_bytes = 500, .cycles = 1000000, .overflows = overflows};
    while (reports--)
        route_record_add(record, &health);
}

static void swo_is_left_only_for_a_reader_that_keeps_up(void **state)
{
    (void)state;
    struct route_record swo = {0};
    hear(&swo, 2, 5000, 100);
    hear(&swo, 20, 5000, 0);
    assert_false(route_buffer_would_gain(&swo, 0.01));
    hear(&swo, 1, 5000, 100);
    assert_true(route_buffer_would_gain(&swo, 0.01));
    assert_false(route_buffer_would_gain(&swo, 0.006));
    hear(&swo, 12, 5000, 0);
    assert_false(route_buffer_would_gain(&swo, 0.01));
}

static void the_buffer_is_left_if_it_carries_no_more(void **state)
{
    (void)state;
    struct route_record swo = {0}, better = {0}, worse = {0}, later = {0};
    hear(&swo, 3, 5000, 100);
    hear(&better, 40, 8000, 900);
    assert_int_equal(route_judge_buffer(&better, &swo), ROUTE_KEEP);
    hear(&worse, 3, 4000, 10);
    assert_int_equal(route_judge_buffer(&worse, &swo), ROUTE_KEEP);
    hear(&worse, 1, 4000, 10);
    assert_int_equal(route_judge_buffer(&worse, &swo), ROUTE_IS_WORSE);
    hear(&later, 20, 1000, 0);
    assert_int_equal(route_judge_buffer(&later, &swo), ROUTE_KEEP);
    hear(&later, 4, 9000, 10);
    assert_int_equal(route_judge_buffer(&later, &swo), ROUTE_IS_UNSURE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_itms_bytes_come_out_of_frames),
        cmocka_unit_test(swo_is_left_only_for_a_reader_that_keeps_up),
        cmocka_unit_test(the_buffer_is_left_if_it_carries_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Event counters and watched variables: their types, their plan on the link, and their figures. */
#include "probe/base/memory.h"
#include "probe/swo/counter_turns.h"
#include "src/format/watch_words.h"
#include "src/kernel/watches.h"
#include "src/snapshot/measurements.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <math.h>

static void begin(struct replay *replay)
{
    struct pipeline_options options = {0};
    settings_set(&options.overrides, SETTING_FRAMING, FRAMING_ITM);
    settings_set(&options.overrides, SETTING_CLOCK_HZ, 1000000);
    replay_start(replay, options, TIMING_NONE);
}

/* A hardware packet, so many times, each after so many cycles. */
static void send(struct replay *replay, unsigned source, uint32_t value, unsigned size, unsigned times,
                 uint32_t cycles)
{
    struct bytes bytes = {0};
    while (times--) {
        encode_hardware(&bytes, source, value, size);
        encode_timestamp(&bytes, cycles - 1, 0);
    }
    replay_bytes(replay, bytes.data, bytes.size);
    bytes_free(&bytes);
}

static void wrap(struct replay *replay, uint32_t counters, unsigned times)
{
    send(replay, 0, counters, 1, times, 1024);
}

static void store(struct replay *replay, uint32_t value, unsigned size)
{
    send(replay, 19, value, size, 1, 1000);
}

static void watch(struct replay *replay, enum value_type type, uint64_t size, uint64_t enumerators)
{
    replay_note(replay, RECORD_LABEL, LABEL_VARIABLE,
                1 | size << 32 | (uint64_t)type << 40 | enumerators << 48, "it");
}

static void expect(struct figure figure, double value, enum certainty certainty)
{
    assert_int_equal(figure.certainty, certainty);
    assert_true(fabs(figure.value - value) < 1e-6);
}

static void expect_values(struct replay *replay, const char *value, const char *least, const char *most)
{
    replay_end(replay);
    const struct variable_figures *row = replay->total->measurements.variables;
    assert_int_equal(replay->total->measurements.variable_count, 1);
    assert_string_equal(format_value(row->form, &row->value).text, value);
    assert_string_equal(format_value(row->form, &row->least).text, least);
    assert_string_equal(format_value(row->form, &row->most).text, most);
    for (size_t i = 0; i < row->plot_count; i++)
        assert_true(row->plot[i] == -1 || (row->plot[i] >= 0 && row->plot[i] <= 1));
}

static void counters_give_the_cycles_per_instruction(void **state)
{
    struct replay replay;
    (void)state;
    begin(&replay);
    replay_setting(&replay, SETTING_COUNTERS, ALL_EVENT_COUNTERS);
    wrap(&replay, 1 << COUNTER_SLEEP | 1 << COUNTER_LSU, 4000);
    replay_end(&replay);
    const struct measurements *measured = &replay.total->measurements;
    expect(measured->counters[COUNTER_LSU].count, 4000 * 256, FIGURE_EXACT);
    expect(measured->counters[COUNTER_LSU].share, 0.25, FIGURE_EXACT);
    expect(measured->counters[COUNTER_FOLD].share, 0, FIGURE_EXACT);
    expect(measured->cycles_per_instruction, 1.5, FIGURE_EXACT);
    replay_free(&replay);
}

static void a_counter_goes_by_its_own_time_on(void **state)
{
    struct replay replay;
    (void)state;
    begin(&replay);
    replay_setting(&replay, SETTING_COUNTERS, 1 << COUNTER_CPI);
    wrap(&replay, 1 << COUNTER_CPI, 30000);
    replay_setting(&replay, SETTING_COUNTERS, 1 << COUNTER_LSU);
    wrap(&replay, 1 << COUNTER_CPI | 1 << COUNTER_LSU, 10000);
    replay_end(&replay);
    const struct counter_figures *rows = replay.total->measurements.counters;
    expect(rows[COUNTER_CPI].share, 0.25, FIGURE_ESTIMATE);
    expect(rows[COUNTER_CPI].time_on, 0.75, FIGURE_EXACT);
    expect(rows[COUNTER_LSU].count, 10000 * 256, FIGURE_AT_LEAST);
    expect(rows[COUNTER_SLEEP].share, 0, FIGURE_UNKNOWN);
    expect(replay.total->measurements.cycles_per_instruction, 0, FIGURE_UNKNOWN);
    replay_free(&replay);
}

static void loss_or_a_raw_capture_gives_lower_bounds(void **state)
{
    (void)state;
    for (int raw = 0; raw < 2; raw++) {
        struct replay replay;
        begin(&replay);
        if (!raw)
            replay_setting(&replay, SETTING_COUNTERS, 1 << COUNTER_CPI);
        wrap(&replay, 1 << COUNTER_CPI, 50);
        feed_script(&replay, raw ? "" : "!");
        wrap(&replay, 1 << COUNTER_CPI, 48);
        send(&replay, 3, 0x81, 1, 2, 1024);
        replay_end(&replay);
        const struct measurements *measured = &replay.total->measurements;
        expect(measured->counters[COUNTER_CPI].share, 0.245, FIGURE_AT_LEAST);
        expect(measured->counters[COUNTER_LSU].count, 0, FIGURE_UNKNOWN);
        expect(measured->pmu_overflows[7], 2, raw ? FIGURE_EXACT : FIGURE_AT_LEAST);
        expect(measured->pmu_overflows[1], 0, FIGURE_UNKNOWN);
        replay_free(&replay);
    }
}

static void no_turn_takes_more_than_the_room(void **state)
{
    const double all = counters_demand(ALL_EVENT_COUNTERS);
    (void)state;
    for (int percent = -5; percent <= 100; percent++) {
        const double room = all * (percent / 100.0);
        const struct counter_plan plan = counter_plan_make(room);
        unsigned covered = 0;
        for (size_t i = 0; i < plan.turn_count; i++) {
            assert_true(counters_demand(plan.turns[i]) <= room);
            covered |= plan.turns[i];
        }
        for (unsigned bit = 1; bit < ALL_EVENT_COUNTERS; bit <<= 1)
            assert_int_equal(!(covered & bit), counters_demand(bit) > room);
        assert_int_equal(covered ^ plan.left_out, ALL_EVENT_COUNTERS);
    }
    assert_int_equal(counter_plan_make(all).turn_count, 1);
}

static void a_variable_has_a_value_a_range_and_a_rate(void **state)
{
    struct replay replay;
    (void)state;
    begin(&replay);
    watch(&replay, VALUE_SIGNED, 2, 0);
    store(&replay, 0xfff6, 2);
    watch(&replay, VALUE_SIGNED, 2, 0);
    store(&replay, 300, 2);
    send(&replay, 18, 999, 2, 1, 1000); /* a read */
    store(&replay, 7, 2);
    expect_values(&replay, "7", "-10", "300");
    expect(replay.total->measurements.variables->rate, 750, FIGURE_EXACT);
    replay_free(&replay);
}

static void a_lone_value_one_bit_from_the_rest_is_marked(void **state)
{
    static const struct {
        uint32_t odd_one;
        const char *most;
    } cases[] = {{1005 | 1 << 14, "~17389"}, {1012, "1012"}, {30000, "30000"}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct replay replay;
        begin(&replay);
        watch(&replay, VALUE_SIGNED, 2, 0);
        for (uint32_t write = 0; write < 100; write++)
            store(&replay, write == 55 ? cases[i].odd_one : 1000 + write % 10, 2);
        expect_values(&replay, "1009", "1000", cases[i].most);
        replay_free(&replay);
    }
}

static void another_width_or_a_loss_gives_no_false_value(void **state)
{
    (void)state;
    for (int lost = 0; lost < 2; lost++) {
        struct replay replay;
        begin(&replay);
        watch(&replay, VALUE_UNSIGNED, 1, 0);
        store(&replay, 5, 1);
        if (lost)
            feed_script(&replay, "! +100");
        else
            store(&replay, 0x01020304, 4);
        expect_values(&replay, lost ? "~5" : "-", "~5", "~5");
        assert_int_equal(replay.total->measurements.variables->misfits, !lost);
        replay_free(&replay);
    }
}

static void floats_need_not_be_finite(void **state)
{
    static const uint32_t bits[] = {0xffc00000, 0x3dcccccd, 0x7f800000, 0xff7fffff, 0xffc00000};
    struct replay replay;
    (void)state;
    begin(&replay);
    watch(&replay, VALUE_FLOAT, 4, 0);
    for (size_t i = 0; i < COUNT_OF(bits); i++)
        store(&replay, bits[i], 4);
    expect_values(&replay, "nan", "-3.4028235e+38", "inf");
    replay_free(&replay);
    assert_true(value_number((struct value_form){VALUE_FLOAT, 2, false}, 0xbe00) == -1.5);
}

static void enumerators_are_named(void **state)
{
    struct replay replay;
    (void)state;
    begin(&replay);
    replay_note(&replay, RECORD_LABEL, LABEL_ENUMERATOR, 1 | UINT64_C(0xff) << 32, "REVERSE");
    watch(&replay, VALUE_SIGNED, 1, 1);
    store(&replay, 3, 1);
    store(&replay, 0xff, 1);
    expect_values(&replay, "REVERSE", "REVERSE", "3");
    replay_free(&replay);
}

static void types_come_from_dwarf(void **state)
{
    static const struct {
        const char *name;
        enum value_type type;
        uint32_t size, offset;
    } cases[] = {
        {"drive.speed", VALUE_SIGNED, 2, 2},
        {"drive.gain", VALUE_FLOAT, 4, 4},
        {"drive.bytes[3]", VALUE_UNSIGNED, 1, 7},
        {"drive.table[1][2]", VALUE_UNSIGNED, 2, 18},
        {"ready", VALUE_BOOL, 1, 0},
        {"letter", VALUE_CHAR, 1, 0},
        {"chosen", VALUE_POINTER, 4, 0},
        {"angle.0", VALUE_FLOAT, 4, 0},
        {"state", VALUE_SIGNED, 1, 0},
    };
    struct firmware *firmware = fixture_open("watched.elf");
    struct watched found;
    struct error error;
    uint32_t offset;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(watches_find(firmware, cases[i].name, &found, &error));
        assert_non_null(firmware_variable_at(firmware, found.address, &offset));
        assert_int_equal(found.type, cases[i].type);
        assert_int_equal(found.size, cases[i].size);
        assert_int_equal(offset, cases[i].offset);
    }
    assert_int_equal(found.enumerator_count, 3);
    assert_string_equal(found.enumerators[0].name, "REVERSE");
    assert_int_equal(found.enumerators[0].bits, 0xff);
    firmware_close(firmware);
}

static void expect_refusal(const struct firmware *firmware, const char *name, const char *cause)
{
    struct watched found;
    struct error error;
    assert_false(watches_find(firmware, name, &found, &error));
    assert_int_equal(found.size, 0);
    assert_contains(error.message, cause);
}

static void what_cannot_be_traced_is_refused(void **state)
{
    struct firmware *firmware = fixture_open("watched.elf");
    (void)state;
    expect_refusal(firmware, "uptime", "8 bytes");
    expect_refusal(firmware, "drive", "whole struct");
    expect_refusal(firmware, "drive.table[1]", "whole array");
    expect_refusal(firmware, "drive.flag", "bit field");
    expect_refusal(firmware, "frame.length", "aligned");
    expect_refusal(firmware, "drive.bytes[4]", "no such member");
    expect_refusal(firmware, "chosen.speed", "no such member");
    expect_refusal(firmware, "drive.", "no such member");
    expect_refusal(firmware, "nothing", "no variable");
    firmware_close(firmware);
}

static void without_dwarf_the_symbols_size_counts(void **state)
{
    struct firmware *firmware = fixture_open("watched-bare.elf");
    struct watched found;
    struct error error;
    (void)state;
    assert_true(watches_find(firmware, "state", &found, &error));
    assert_int_equal(found.type, VALUE_UNSIGNED);
    assert_int_equal(found.size, 1);
    expect_refusal(firmware, "drive.speed", "with -g");
    firmware_close(firmware);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_give_the_cycles_per_instruction),
        cmocka_unit_test(a_counter_goes_by_its_own_time_on),
        cmocka_unit_test(loss_or_a_raw_capture_gives_lower_bounds),
        cmocka_unit_test(no_turn_takes_more_than_the_room),
        cmocka_unit_test(a_variable_has_a_value_a_range_and_a_rate),
        cmocka_unit_test(a_lone_value_one_bit_from_the_rest_is_marked),
        cmocka_unit_test(another_width_or_a_loss_gives_no_false_value),
        cmocka_unit_test(floats_need_not_be_finite),
        cmocka_unit_test(enumerators_are_named),
        cmocka_unit_test(types_come_from_dwarf),
        cmocka_unit_test(what_cannot_be_traced_is_refused),
        cmocka_unit_test(without_dwarf_the_symbols_size_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

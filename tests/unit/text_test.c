/* Numbers and text, on their way in from people and out to them. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "probe/base/units.h"
#include "src/format/format.h"
#include "tests/support/unit.h"

#include <locale.h>
#include <stdlib.h>

static void frequencies_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const char *const good[] = {"72MHz",  "72M",    "72e6",     "72000000",
                                       "72 mhz", "72000k", "0.072GHz", "72Mbaud"};
    static const char *const bad[] = {"",      "M", "-72M", "72X",   "72MM", "nan",
                                      "1e999", "0", "0x48", "72,5M", "72M "};
    uint64_t hertz;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_frequency(good[i], &hertz));
        assert_int_equal(hertz, 72000000);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_frequency(bad[i], &hertz));
}

static void times_are_read_in_any_unit(void **state)
{
    (void)state;
    static const char *const good[] = {"90", "90s", "1.5min", "90000 ms", "9e7us", "9e7µs", "0.025h"};
    struct time_span span;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_time_span(good[i], &span) && !span.in_cycles);
        assert_int_equal((int)(span.amount * 1000 + 0.5), 90000);
    }
    assert_true(parse_time_span("300cycles", &span) && span.in_cycles && span.amount == 300);
    assert_false(parse_time_span("5 parsecs", &span) || parse_time_span("-1s", &span) ||
                 parse_time_span("1e30", &span));
}

static void figures_keep_their_marks(void **state)
{
    (void)state;
    const struct format_style plain = {0}, ascii = {.ascii = true};
    assert_string_equal(format_percent((struct figure){0.5, FIGURE_UNKNOWN, 0}, plain).text, "-");
    assert_string_equal(format_percent((struct figure){0.1349, FIGURE_ESTIMATE, 0}, plain).text, "~13.5%");
    assert_string_equal(format_percent((struct figure){0.1349, FIGURE_AT_LEAST, 0}, plain).text, "≥13.4%");
    assert_string_equal(format_rate(exactly(999.6), plain).text, "1.0k/s");
    assert_string_equal(format_rate((struct figure){999.6, FIGURE_AT_LEAST, 0}, ascii).text, ">=999/s");
    assert_string_equal(format_count(exactly(41234), plain).text, "41k");
    assert_string_equal(format_duration((struct duration){2412, 33.5e-6, FIGURE_EXACT, 0}, plain).text,
                        "33.5 µs");
    assert_string_equal(format_duration((struct duration){2412, 33.5e-6, FIGURE_AT_LEAST, 0}, ascii).text,
                        ">=33.5 us");
    assert_string_equal(format_duration((struct duration){2412, -1, FIGURE_EXACT, 0}, plain).text, "2412 cy");
    assert_string_equal(format_frequency(2250000, "baud").text, "2.25 Mbaud");
}

static void control_characters_are_shown_and_never_obeyed(void **state)
{
    (void)state;
    char *shown = NULL;
    size_t size;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    FILE *to = open_memstream(&shown, &size);
    assert_int_equal(text_print(to, "\x1b[2J\xc2\x9b\xff\xe2\x80\xae\xe2\x80\xac漢é", false), 32);
    assert_int_equal(text_print(to, "é", true), 6);
    fclose(to);
    assert_string_equal(shown, "\\x1b[2J\\u009b\\xff\\u202e\\u202c漢é\\u00e9");
    free(shown);

    char *valid = text_valid_utf8("é\xc3(\xed\xa0\x80");
    assert_string_equal(valid, "é\\xc3(\\xed\\xa0\\x80");
    free(valid);

    char cut[4];
    text_copy(cut, sizeof cut, "ab漢");
    assert_string_equal(cut, "ab");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frequencies_are_read_as_people_type_them),
        cmocka_unit_test(times_are_read_in_any_unit),
        cmocka_unit_test(figures_keep_their_marks),
        cmocka_unit_test(control_characters_are_shown_and_never_obeyed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Changes against a baseline: how rows are matched, and how a change is spelled. */
#include "probe/base/memory.h"
#include "tests/support/unit.h"
#include "ui/widgets/comparison.h"

static struct baseline_row describe(const void *data, size_t row, struct name_buffer *buffer)
{
    (void)buffer;
    return ((const struct baseline_row *)data)[row];
}

static void expect_change(const struct comparison *comparison, size_t row, enum column_kind kind,
                          const char *text)
{
    struct field field = {.text = ""};
    comparison_fill(comparison, row, kind, &field);
    assert_string_equal(field.text, text);
}

static struct baseline_row named(const char *name, double load, enum certainty certainty)
{
    return (struct baseline_row){.name = name, .ran = true, .load = {load, certainty, 0}};
}

static void names_match_in_any_order(void **state)
{
    (void)state;
    const struct baseline_row then[] = {named("old", 0.25, FIGURE_EXACT),
                                        named("sampled", 0.1, FIGURE_ESTIMATE),
                                        named("twin", 0.1, FIGURE_EXACT), named("unknown", 0, FIGURE_UNKNOWN),
                                        named("bound", 0.3, FIGURE_EXACT)};
    const struct baseline_row now[] = {
        named("twin", 0.2, FIGURE_EXACT),    named("sampled", 0.04, FIGURE_ESTIMATE),
        named("twin", 0.05, FIGURE_EXACT),   named("bound", 0.4, FIGURE_AT_LEAST),
        named("unknown", 0.1, FIGURE_EXACT), named("young", 0.02, FIGURE_EXACT)};
    const char *const changes[] = {"all +15.0%", "~-6.0%", "", "~+10.0%", "-", "new +2.0%"};
    struct comparison *comparison = comparison_open(describe, then, COUNT_OF(then));
    comparison_update(comparison, describe, now, COUNT_OF(now), (struct format_style){0});
    for (size_t row = 0; row < COUNT_OF(now); row++)
        expect_change(comparison, row, COLUMN_LOAD_CHANGE, changes[row]);

    struct field field;
    assert_int_equal(comparison_gone_count(comparison), 1);
    comparison_fill_gone(comparison, 0, COLUMN_TEXT, &field);
    assert_string_equal(field.text, "old");
    comparison_fill_gone(comparison, 0, COLUMN_LOAD_CHANGE, &field);
    assert_string_equal(field.text, "gone -25.0%");
    comparison_close(comparison);
}

static void a_number_outlasts_a_name_and_a_clock(void **state)
{
    (void)state;
    const struct baseline_row then = {
        "before", 44, true, {0.5, FIGURE_EXACT, 0}, {100, 10e-6, FIGURE_EXACT, 0}};
    const struct baseline_row now = {"after", 44, true, {0.3, FIGURE_EXACT, 0}, {120, 6e-6, FIGURE_EXACT, 0}};
    struct comparison *comparison = comparison_open(describe, &then, 1);
    comparison_update(comparison, describe, &now, 1, (struct format_style){.ascii = true});
    expect_change(comparison, 0, COLUMN_LOAD_CHANGE, "-20.0%");
    expect_change(comparison, 0, COLUMN_MEAN_CHANGE, "-4.00 us");
    comparison_update(comparison, describe, &now, 1, (struct format_style){.cycles = true});
    expect_change(comparison, 0, COLUMN_MEAN_CHANGE, "+20 cy");
    comparison_close(comparison);
}

static void an_empty_baseline_proves_nothing(void **state)
{
    (void)state;
    const struct baseline_row now = named("main", 0.5, FIGURE_EXACT);
    struct comparison *comparison = comparison_open(describe, NULL, 0);
    comparison_update(comparison, describe, &now, 1, (struct format_style){0});
    expect_change(comparison, 0, COLUMN_LOAD_CHANGE, "-");
    comparison_close(comparison);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_in_any_order),
        cmocka_unit_test(a_number_outlasts_a_name_and_a_clock),
        cmocka_unit_test(an_empty_baseline_proves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

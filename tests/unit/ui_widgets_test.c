#include "probe/base/memory.h"
#include "tests/support/unit.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/table.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

struct item {
    const char *name;
    struct figure load;
};

struct rig {
    struct surface surface;
    struct item items[4];
    struct table *table;
};

static uint64_t identify(const void *data, size_t row)
{
    return (uint8_t)((const struct item *)data)[row].name[0];
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    const struct item *item = (const struct item *)data + row;
    if (column == 0)
        field_text(field, ROLE_TEXT, item->name);
    else
        field_load(field, item->load, (struct format_style){0});
}

static const struct column columns[] = {{"NAME", COLUMN_TEXT, SLOT_PINNED, 4, 8},
                                        {"CPU", COLUMN_NUMBER, 1, 3, 0}};
static const struct table_model model = {columns, COUNT_OF(columns), 1, identify, fill, NULL, NULL};

static int set_up(void **state)
{
    struct rig *rig = must_calloc(1, sizeof *rig);
    rig->items[0] = (struct item){"a", exactly(0.1)};
    rig->items[1] = (struct item){"b", {0.9, FIGURE_UNKNOWN, 0}};
    rig->items[2] = (struct item){"c", {0.3, FIGURE_ESTIMATE, 0}};
    rig->table = table_open(&model, rig->items);
    table_update(rig->table, 3, 0);
    *state = rig;
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    table_close(rig->table);
    surface_free(&rig->surface);
    free(rig);
    return 0;
}

static void expect_row(const struct rig *rig, int y, const char *want)
{
    char got[256] = "";
    for (int x = 0, used = 0; x < rig->surface.width; x++)
        used +=
            snprintf(got + used, sizeof got - (size_t)used, "%s", surface_cell(&rig->surface, x, y)->text);
    assert_string_equal(got, want);
}

static void expect_cursor(const struct rig *rig, const char *name)
{
    size_t row;
    assert_true(table_choose(rig->table, &row));
    assert_string_equal(rig->items[row].name, name);
}

static void text_is_clipped_and_never_obeyed(void **state)
{
    struct rig *rig = *state;
    const struct canvas canvas = canvas_part(surface_clear(&rig->surface, 10, 5), (struct rect){1, 0, 8, 4});
    canvas_text(canvas, -2, 0, ROLE_TEXT, "0123456789abc");
    canvas_text(canvas, 0, 1, ROLE_TEXT, "\033[2Jabc");
    canvas_fit(canvas, 0, 2, 6, ROLE_TEXT, "abcdefg");
    canvas_fit(canvas, 0, 3, 6, ROLE_TEXT, "abcdef");
    canvas_text(canvas, 0, 4, ROLE_TEXT, "below");
    expect_row(rig, 0, " 23456789 ");
    expect_row(rig, 1, " \\x1b[2Ja ");
    expect_row(rig, 2, " abcde…   ");
    expect_row(rig, 3, " abcdef   ");
    expect_row(rig, 4, "          ");
}

static void wide_characters_are_whole_or_absent(void **state)
{
    struct rig *rig = *state;
    const struct canvas canvas = surface_clear(&rig->surface, 5, 3);
    canvas_text(canvas, 0, 0, ROLE_TEXT, "制御系");
    canvas_text(canvas, 0, 1, ROLE_TEXT, "制御");
    canvas_text(canvas, 1, 1, ROLE_TEXT, "ab");
    assert_int_equal(canvas_text(canvas, 0, 2, ROLE_TEXT, "e\u0301x"), 2);
    expect_row(rig, 0, "制御 ");
    expect_row(rig, 1, " ab  ");
    expect_row(rig, 2, "e\u0301x   ");
}

static void paragraphs_wrap_at_words(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(
        canvas_paragraph(surface_clear(&rig->surface, 6, 3), 0, 0, ROLE_TEXT, "ab cde fghijklm n"), 3);
    expect_row(rig, 0, "ab cde");
    expect_row(rig, 1, "fghijk");
    expect_row(rig, 2, "lm n  ");
}

static void pictures_are_to_scale(void **state)
{
    struct rig *rig = *state;
    const struct canvas canvas = surface_clear(&rig->surface, 4, 4);
    struct history history = {.load = {[HISTORY_LENGTH - 4] = 0.25F, -1, 0, 1}};
    meter_draw(canvas, (struct segment[]){{0.25, ROLE_TEXT, "a"}, {0.5, ROLE_TEXT, "b"}}, 2);
    meter_bar(canvas_row(canvas, 1), 0.375, ROLE_TEXT);
    sparkline_draw(canvas_below(canvas, 2), &history, 1, ROLE_TEXT);
    expect_row(rig, 0, "abb░");
    expect_row(rig, 1, "■▪  ");
    expect_row(rig, 2, "   █");
    expect_row(rig, 3, "▄ ▁█");
}

static void unknown_figures_sort_last_either_way(void **state)
{
    struct rig *rig = *state;
    table_draw(rig->table, surface_clear(&rig->surface, 14, 4), true);
    expect_row(rig, 0, " NAME     CPU▾");
    expect_row(rig, 1, " c     ~30.0% ");
    expect_row(rig, 3, " b          - ");
    table_act(rig->table, ACTION_REVERSE);
    table_draw(rig->table, surface_clear(&rig->surface, 14, 4), true);
    expect_row(rig, 0, " NAME     CPU▴");
    expect_row(rig, 1, " a      10.0% ");
    expect_row(rig, 3, " b          - ");
}

static void a_number_is_never_cut(void **state)
{
    struct rig *rig = *state;
    table_draw(rig->table, surface_clear(&rig->surface, 13, 2), true);
    expect_row(rig, 1, " c           ");
}

static void the_cursor_stays_with_its_row(void **state)
{
    struct rig *rig = *state;
    table_act(rig->table, ACTION_DOWN);
    expect_cursor(rig, "a");
    rig->items[0] = (struct item){"d", exactly(0.2)};
    table_update(rig->table, 3, 0);
    rig->items[3] = (struct item){"a", exactly(0.5)};
    table_update(rig->table, 4, 0);
    expect_cursor(rig, "a");
    table_act(rig->table, ACTION_SORT_PREVIOUS);
    table_act(rig->table, ACTION_REVERSE);
    expect_cursor(rig, "a");
    table_act(rig->table, ACTION_FIRST);
    expect_cursor(rig, "d");
}

static void an_unmoved_cursor_stays_at_the_top(void **state)
{
    struct rig *rig = *state;
    rig->items[0].load = exactly(0.8);
    table_update(rig->table, 3, 0);
    expect_cursor(rig, "a");
}

static void scrolling_keeps_the_cursor_in_sight(void **state)
{
    struct rig *rig = *state;
    table_act(rig->table, ACTION_LAST);
    table_draw(rig->table, surface_clear(&rig->surface, 14, 2), true);
    expect_row(rig, 1, " b       -    ");
    assert_int_equal(surface_cell(&rig->surface, 0, 1)->role, ROLE_SELECTED);
    table_act(rig->table, ACTION_PAGE_UP);
    expect_cursor(rig, "a");

    size_t row;
    table_update(rig->table, 0, 0);
    table_act(rig->table, ACTION_DOWN);
    assert_false(table_choose(rig->table, &row));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    if (!setlocale(LC_ALL, "C.UTF-8"))
        return 77;
    const struct CMUnitTest tests[] = {
        TEST(text_is_clipped_and_never_obeyed),
        TEST(wide_characters_are_whole_or_absent),
        TEST(paragraphs_wrap_at_words),
        TEST(pictures_are_to_scale),
        TEST(unknown_figures_sort_last_either_way),
        TEST(a_number_is_never_cut),
        TEST(the_cursor_stays_with_its_row),
        TEST(an_unmoved_cursor_stays_at_the_top),
        TEST(scrolling_keeps_the_cursor_in_sight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

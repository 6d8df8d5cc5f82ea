/* A table whose rows form a tree. */
#include "probe/base/memory.h"
#include "tests/support/unit.h"
#include "ui/widgets/table.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    size_t parent;
    int64_t count;
} items[] = {
    {"idle", OUTLINE_ROOT, 9},
    {"main", OUTLINE_ROOT, 8},
    {"zig", 1, 5},
    {"zag", 2, 4},
    {"add", 1, 1},
    {"tick", OUTLINE_ROOT, 3},
    {"shut", 5, 2},
};

static uint64_t identify(const void *data, size_t row)
{
    (void)data;
    return row;
}

static void fill(const void *data, size_t row, size_t column, struct field *field)
{
    (void)data;
    if (column == 0)
        field_text(field, ROLE_TEXT, items[row].name);
    else
        field_integer(field, ROLE_TEXT, items[row].count);
}

static size_t parent_of(const void *data, size_t row)
{
    (void)data;
    return items[row].parent;
}

static bool is_closed(const void *data, size_t row)
{
    (void)data;
    return strcmp(items[row].name, "shut") == 0;
}

static bool can_start(const void *data, size_t row)
{
    (void)data;
    return strcmp(items[row].name, "idle") != 0;
}

static int set_up(void **state)
{
    static const struct column columns[] = {{"NAME", COLUMN_TEXT, SLOT_PINNED, 20, 20},
                                            {"N", COLUMN_NUMBER, 1, 1, 0}};
    static const struct table_tree_ops tree_ops = {parent_of, is_closed, can_start};
    static const struct table_model model = {columns, COUNT_OF(columns), 1, identify, fill, NULL, &tree_ops};
    *state = table_open(&model, NULL);
    table_update(*state, COUNT_OF(items), 0);
    return 0;
}

static int tear_down(void **state)
{
    table_close(*state);
    return 0;
}

/* The names as they are drawn, each followed by a comma. */
static void expect_names(struct table *table, bool ascii, const char *want)
{
    struct surface surface = {.ascii = ascii};
    table_draw(table, surface_clear(&surface, 30, 10), false);
    char got[512] = "";
    size_t length = 0;
    for (int y = TABLE_HEADING_HEIGHT; y < surface.height; y++) {
        const size_t start = length;
        for (int x = CANVAS_MARGIN; x < surface.width; x++) {
            const char *text = surface_cell(&surface, x, y)->text;
            if (!strpbrk(text, "0123456789"))
                length += (size_t)snprintf(got + length, sizeof got - length, "%s", text);
        }
        while (length > start && got[length - 1] == ' ')
            length--;
        length += (size_t)snprintf(got + length, sizeof got - length, "%s", length > start ? "," : "");
    }
    surface_free(&surface);
    assert_string_equal(got, want);
}

static void children_stay_under_their_parent_in_every_order(void **state)
{
    expect_names(*state, false, "idle,main,├─ zig,│  └─ zag,└─ add,tick,└─ shut ▸,");
    table_act(*state, ACTION_REVERSE);
    expect_names(*state, true, "tick,`- shut +,main,|- add,`- zig,   `- zag,idle,");
    table_act(*state, ACTION_SORT_NEXT);
    expect_names(*state, true, "idle,main,|- add,`- zig,   `- zag,tick,`- shut +,");
}

static void a_filter_keeps_what_is_above_and_below_a_match(void **state)
{
    table_filter(*state, "zig");
    expect_names(*state, true, "main,`- zig,   `- zag,");
    table_filter(*state, "add");
    expect_names(*state, true, "main,`- add,");
    assert_false(table_filter(*state, "none"));
}

static void the_cursor_passes_a_row_over_only_at_first(void **state)
{
    size_t row;
    assert_true(table_choose(*state, &row));
    assert_string_equal(items[row].name, "main");
    table_act(*state, ACTION_FIRST);
    table_update(*state, COUNT_OF(items), 0);
    assert_true(table_choose(*state, &row));
    assert_string_equal(items[row].name, "idle");
}

static void a_deep_branch_leaves_room_for_its_name(void **state)
{
    (void)state;
    struct surface surface = {.ascii = true};
    assert_int_equal(outline_draw(surface_clear(&surface, 20, 1), (struct branch){70, 2}, 7), 6);
    assert_string_equal(surface_cell(&surface, 0, 0)->text, "|");
    assert_string_equal(surface_cell(&surface, 3, 0)->text, "`");
    surface_free(&surface);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    if (!setlocale(LC_ALL, "C.UTF-8"))
        return 77;
    const struct CMUnitTest tests[] = {
        TEST(children_stay_under_their_parent_in_every_order),
        TEST(a_filter_keeps_what_is_above_and_below_a_match),
        TEST(the_cursor_passes_a_row_over_only_at_first),
        cmocka_unit_test(a_deep_branch_leaves_room_for_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

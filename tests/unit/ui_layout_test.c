#include "probe/base/memory.h"
#include "tests/support/unit.h"
#include "ui/base/keys.h"
#include "ui/base/layout.h"

static bool overlap(struct rect a, struct rect b)
{
    return MAX_OF(a.x, b.x) < MIN_OF(a.x + a.width, b.x + b.width) &&
           MAX_OF(a.y, b.y) < MIN_OF(a.y + a.height, b.y + b.height);
}

static void expect_tiling(const struct rect *parts, size_t count, int width, int height)
{
    int area = 0;
    for (size_t i = 0; i < count; i++) {
        const struct rect part = parts[i];
        assert_true(part.x >= 0 && part.y >= 0 && part.width >= 0 && part.height >= 0);
        assert_true(part.x + part.width <= width && part.y + part.height <= height);
        for (size_t j = 0; j < i; j++)
            assert_false(overlap(part, parts[j]));
        area += part.width * part.height;
    }
    assert_int_equal(area, width * height);
}

static void expect_good_overview(int width, int height, int seed)
{
    const int wanted[PANE_COUNT] = {seed % 61, seed / 3 % 47, seed % 200};
    for (enum pane focus = 0; focus < PANE_COUNT; focus++) {
        const struct overview_layout layout = layout_overview(width, height, wanted, focus);
        const struct rect parts[] = {layout.panes[0], layout.panes[1], layout.panes[2], layout.chart};
        expect_tiling(parts, COUNT_OF(parts), width, height);
        assert_true(layout.panes[focus].height > 0);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            assert_true(parts[i].height == 0 || (parts[i].height >= 5 && parts[i].width >= 30));
    }
}

static void every_size_is_tiled(void **state)
{
    (void)state;
    for (int width = 1; width <= 300; width++) {
        for (int height = 1; height <= 100; height++) {
            const struct screen_layout layout = layout_screen(width, height, HEADER_MOST_HEIGHT - width % 3);
            assert_int_equal(layout.fits, width >= SCREEN_LEAST_WIDTH && height >= SCREEN_LEAST_HEIGHT);
            if (!layout.fits)
                continue;
            expect_tiling((struct rect[]){layout.header, layout.body, layout.key_bar}, 3, width, height);
            expect_good_overview(layout.body.width, layout.body.height, width * 131 + height * 17);
        }
    }
}

static void the_overview_has_every_pane_at_80x24(void **state)
{
    (void)state;
    const struct rect body = layout_screen(80, 24, HEADER_MOST_HEIGHT).body;
    const struct overview_layout layout = layout_overview(body.width, body.height, (int[]){99, 99, 99}, 0);
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        assert_int_equal(layout.panes[pane].height, 9);
}

/* Returns a bit for each slot on the page. */
static uint32_t expect_side_by_side(const struct slot *slots, size_t count, int width)
{
    uint32_t shown = 0;
    int end = -SLOT_GAP;
    for (size_t i = 0; i < count; i++) {
        if (!slots[i].width)
            continue;
        assert_int_equal(slots[i].x, end + SLOT_GAP);
        assert_true(slots[i].width >= slots[i].least || slots[i].rank == SLOT_PINNED);
        end = slots[i].x + slots[i].width;
        shown |= UINT32_C(1) << i;
    }
    assert_true(end <= width);
    return shown;
}

static void every_slot_is_on_some_page(void **state)
{
    (void)state;
    for (int width = 1; width <= 300; width++) {
        struct slot slots[20];
        for (int i = 0; i < 20; i++)
            slots[i] = (struct slot){.least = 3 + (i * width) % 8, .most = i * 2, .rank = (i * 7 + 13) % 20};
        uint32_t seen = 0;
        for (int page = 0, pages = 1; page < pages; page++) {
            pages = layout_slots(slots, COUNT_OF(slots), width, page);
            seen |= expect_side_by_side(slots, COUNT_OF(slots), width);
            assert_true(slots[1].rank == SLOT_PINNED && slots[1].width > 0);
        }
        if (width >= 22)
            assert_int_equal(seen, 0xfffff);
    }
}

static void the_best_slots_come_first(void **state)
{
    (void)state;
    struct slot slots[] = {
        {.least = 5, .rank = 2}, {.least = 5, .most = 99}, {.least = 5, .rank = 1}, {.rank = 1}};
    assert_int_equal(layout_slots(slots, COUNT_OF(slots), 15, 0), 2);
    assert_int_equal(expect_side_by_side(slots, COUNT_OF(slots), 15), 0x6);
    assert_int_equal(slots[1].width, 8);
    layout_slots(slots, COUNT_OF(slots), 15, 7);
    assert_int_equal(expect_side_by_side(slots, COUNT_OF(slots), 15), 0x3);
}

static void spare_text_waits_until_names_are_whole(void **state)
{
    (void)state;
    struct slot slots[] = {{.least = 5, .most = 20, .fair = 20},
                           {.least = 5, .most = 9, .fair = 9, .rank = 3},
                           {.least = 5, .most = 5, .fair = 5, .rank = SLOT_SPARE}};
    assert_int_equal(layout_slots(slots, COUNT_OF(slots), 25, 0), 2);
    assert_int_equal(slots[0].width, 14);
    assert_int_equal(slots[1].width, 9);
    assert_int_equal(layout_slots(slots, COUNT_OF(slots), 38, 0), 1);
}

static void each_of_the_most_slots_gets_its_page(void **state)
{
    (void)state;
    struct slot slots[SLOT_LIMIT];
    for (int i = 0; i < SLOT_LIMIT; i++)
        slots[i] = (struct slot){.least = 5, .most = 5, .rank = 1 + i};
    for (int page = 0; page < SLOT_LIMIT; page++) {
        assert_int_equal(layout_slots(slots, SLOT_LIMIT, 5, page), SLOT_LIMIT);
        assert_int_equal(slots[page].width, 5);
    }
}

static void no_key_is_bound_twice(void **state)
{
    (void)state;
    for (size_t i = 0; i < binding_count; i++)
        for (size_t k = 0; k < BINDING_KEYS && bindings[i].keys[k]; k++)
            assert_int_equal(keys_action(bindings[i].keys[k]), bindings[i].action);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_is_tiled),
        cmocka_unit_test(the_overview_has_every_pane_at_80x24),
        cmocka_unit_test(every_slot_is_on_some_page),
        cmocka_unit_test(the_best_slots_come_first),
        cmocka_unit_test(spare_text_waits_until_names_are_whole),
        cmocka_unit_test(no_key_is_bound_twice),
        cmocka_unit_test(each_of_the_most_slots_gets_its_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

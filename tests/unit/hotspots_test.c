#include "probe/base/memory.h"
#include "src/query/hotspots.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"

#include <poll.h>

static struct hot_functions collect(const struct sample_count *samples, size_t count,
                                    struct image_store *store, uint16_t context)
{
    return hot_functions_collect(&(struct figures){.samples = samples, .sample_rows = count}, store, context);
}

static void assert_row(const struct hot_function *row, uint32_t address, uint64_t samples, size_t sites,
                       uint16_t context)
{
    assert_int_equal(row->address, address);
    assert_int_equal(row->samples, samples);
    assert_int_equal(row->site_count, sites);
    assert_int_equal(row->context, context);
}

static void samples_sum_by_function(void **state)
{
    (void)state;
    struct image_store *store = fixture_store("mixed.elf");
    const uint32_t outer = FIXTURE_ASSEMBLY + 0x10, inner = outer + 4, second_twin = FIXTURE_ASSEMBLY + 0x20;
    const uint32_t first_twin =
        fixture_function(image_store_firmware(store, 0), FIXTURE_FLASH, "twin")->address;
    const struct sample_count samples[] = {
        {outer + 8, 15, 0, 3, 30}, {second_twin, 0, 0, 2, 20},   {outer, 44, 0, 4, 40},
        {inner, 0, 0, 1, 500},     {first_twin, 0, 0, 2, 20},    {outer, 15, 0, 2, 20},
        {outer, 0, 1, 1, 10},      {ADDRESS_SLEEP, 0, 0, 3, 30}, {ADDRESS_SLEEP, 0, 1, 4, 40},
    };
    struct hot_functions all = collect(samples, COUNT_OF(samples), store, CONTEXT_ANY);
    assert_int_equal(all.count, 6);
    assert_int_equal(all.samples, 22);
    assert_int_equal(all.weight, 710);
    assert_row(&all.rows[0], inner, 1, 1, 0);
    assert_row(&all.rows[1], outer, 9, 2, 15);
    assert_row(&all.rows[2], ADDRESS_SLEEP, 7, 1, 0);
    assert_row(&all.rows[3], first_twin, 2, 1, 0);
    assert_row(&all.rows[4], second_twin, 2, 1, 0);
    assert_row(&all.rows[5], outer, 1, 1, 0);
    assert_null(all.rows[5].function);
    assert_int_equal(all.rows[5].build, 1);
    const struct sample_count *site = &all.sites[all.rows[1].first_site];
    assert_int_equal(site->count, 6);
    assert_int_equal(site->context, 44);
    hot_functions_free(&all);

    struct hot_functions one = collect(samples, COUNT_OF(samples), store, 15);
    assert_int_equal(one.count, 1);
    assert_row(one.rows, outer, 5, 2, 15);
    hot_functions_free(&one);

    struct hot_functions none = collect(NULL, 0, store, CONTEXT_ANY);
    struct hot_lines no_lines = hot_lines_collect(&none, NULL, store, LINES_INNERMOST, LOOKUP_WAIT);
    assert_int_equal(none.count, 0);
    assert_int_equal(no_lines.count, 0);
    hot_lines_free(&no_lines);
    hot_functions_free(&none);
    image_store_close(store);
}

static void assert_plain_sum(const struct hot_functions *functions, const struct hot_function *row,
                             const struct sample_count *samples, size_t count)
{
    uint64_t weight = 0, site_weight = 0;
    for (size_t i = 0; i < count; i++)
        if (samples[i].build == row->build &&
            samples[i].address - row->address < (row->function ? row->function->size : 1))
            weight += samples[i].weight;
    const struct sample_count *sites = &functions->sites[row->first_site];
    for (size_t i = 0; i < row->site_count; i++) {
        site_weight += sites[i].weight;
        assert_true(i == 0 || sites[i - 1].address < sites[i].address);
    }
    assert_int_equal(row->weight, weight);
    assert_int_equal(site_weight, weight);
}

static void random_samples_match_a_plain_sum_in_any_order(void **state)
{
    (void)state;
    enum {
        COUNT = 2000
    };
    struct image_store *store = fixture_store("simple.elf");
    struct sample_count samples[COUNT], reversed[COUNT];
    uint64_t seed = 7, total = 0;
    for (size_t i = 0; i < COUNT; i++) {
        const uint32_t address = i % 4 ? FIXTURE_FLASH + random_between(&seed, 0, FIXTURE_CODE_SIZE)
                                       : (uint32_t)random_next(&seed);
        const uint16_t context = (uint16_t)random_between(&seed, 0, CONTEXT_COUNT - 1);
        const uint64_t count = random_between(&seed, 1, 3);
        samples[i] = reversed[COUNT - 1 - i] =
            (struct sample_count){address & ~1U, context, i % 5 ? 0 : 300, count, count << i % 40};
        total += count;
    }
    struct hot_functions functions = collect(samples, COUNT, store, CONTEXT_ANY);
    struct hot_functions again = collect(reversed, COUNT, store, CONTEXT_ANY);
    assert_int_equal(functions.samples, total);
    assert_int_equal(again.count, functions.count);
    for (size_t i = 0; i < functions.count; i++) {
        const struct hot_function *row = &functions.rows[i];
        assert_plain_sum(&functions, row, samples, COUNT);
        assert_true(i == 0 || row[-1].weight >= row->weight);
        assert_row(&again.rows[i], row->address, row->samples, row->site_count, row->context);
    }
    struct hot_lines lines = hot_lines_collect(&functions, NULL, store, LINES_INNERMOST, LOOKUP_WAIT);
    uint64_t placed = 0;
    for (size_t i = 0; i < lines.count; i++)
        placed += lines.rows[i].samples;
    assert_int_not_equal(placed, 0);
    assert_int_equal(placed + lines.unplaced, total);
    hot_lines_free(&lines);
    hot_functions_free(&again);
    hot_functions_free(&functions);
    image_store_close(store);
}

/* An address in `function` whose innermost frame is on the marked line of simple.c. */
static uint32_t address_on(struct image_store *store, const char *function, const char *mark)
{
    const struct function *found = fixture_function(image_store_firmware(store, 0), FIXTURE_FLASH, function);
    const uint32_t line = fixture_marked_line("simple.c", mark);
    for (uint32_t address = found->address; address < found->address + found->size; address += 2) {
        const struct location *location = image_store_locate(store, 0, address, LOOKUP_WAIT);
        if (location->depth > 0 && location->frames->line == line)
            return address;
    }
    fail_msg("%s has no code of %s", function, mark);
    return 0;
}

static void assert_line(const struct hot_line *row, const char *function, const char *inlined,
                        uint64_t samples)
{
    assert_int_equal(row->line, fixture_marked_line("simple.c", function));
    assert_string_equal(row->function, function);
    assert_string_equal(row->inlined ? row->inlined : "", inlined);
    assert_int_equal(row->samples, samples);
    assert_int_equal(row->weight, samples * 10);
}

static void inlined_code_counts_at_either_line(void **state)
{
    (void)state;
    struct image_store *store = fixture_store("simple.elf");
    const struct sample_count samples[] = {
        {address_on(store, "fir_filter", "scale"), 0, 0, 5, 50},
        {address_on(store, "fir_filter", "weigh"), 0, 0, 7, 70},
        {address_on(store, "fir_filter", "fir_filter"), 0, 0, 20, 200},
        {address_on(store, "ADC_IRQHandler", "scale"), 34, 0, 4, 40},
        {ADDRESS_SLEEP, 0, 0, 2, 20},
        {0x40000000, 0, 0, 1, 10},
    };
    struct hot_functions functions = collect(samples, COUNT_OF(samples), store, CONTEXT_ANY);
    struct hot_lines inner = hot_lines_collect(&functions, NULL, store, LINES_INNERMOST, LOOKUP_WAIT);
    assert_int_equal(inner.count, 3);
    assert_line(&inner.rows[0], "fir_filter", "", 20);
    assert_line(&inner.rows[1], "scale", "", 9);
    assert_line(&inner.rows[2], "weigh", "", 7);
    assert_int_equal(inner.unplaced, 3);
    assert_false(inner.pending);

    struct hot_lines outer =
        hot_lines_collect(&functions, functions.rows, store, LINES_OUTERMOST, LOOKUP_WAIT);
    assert_int_equal(outer.count, 1);
    assert_line(outer.rows, "fir_filter", "weigh", 32);
    assert_int_equal(outer.unplaced, 0);
    hot_lines_free(&outer);
    hot_lines_free(&inner);
    hot_functions_free(&functions);
    image_store_close(store);
}

static void lines_are_pending_until_announced(void **state)
{
    (void)state;
    struct image_store *store = fixture_store("simple.elf");
    struct hot_functions functions =
        collect(&(struct sample_count){FIXTURE_RAM, 0, 0, 1, 10}, 1, store, CONTEXT_ANY);
    struct hot_lines lines = hot_lines_collect(&functions, NULL, store, LINES_INNERMOST, LOOKUP_NO_WAIT);
    assert_true(lines.pending);
    hot_lines_free(&lines);
    assert_int_equal(poll(&(struct pollfd){.fd = image_store_fd(store), .events = POLLIN}, 1, -1), 1);
    lines = hot_lines_collect(&functions, NULL, store, LINES_INNERMOST, LOOKUP_NO_WAIT);
    assert_false(lines.pending);
    assert_line(lines.rows, "flash_write", "", 1);
    hot_lines_free(&lines);
    hot_functions_free(&functions);
    image_store_close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_sum_by_function),
        cmocka_unit_test(random_samples_match_a_plain_sum_in_any_order),
        cmocka_unit_test(inlined_code_counts_at_either_line),
        cmocka_unit_test(lines_are_pending_until_announced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

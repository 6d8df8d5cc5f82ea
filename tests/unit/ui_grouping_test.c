/* Groups of samples, and the source at an address, where it matters which lines are resolved yet. */
#include "probe/base/memory.h"
#include "src/query/hot_calls.h"
#include "src/query/hot_places.h"
#include "tests/support/unit.h"
#include "tests/unit/symbols_fixture.h"
#include "ui/views/code.h"

#include <inttypes.h>
#include <locale.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#define NO_CODE UINT32_C(0x1fff0000)

struct rig {
    uint32_t in_scale, in_weigh, in_filter, in_crc; /* the first three are in fir_filter */
    struct sample_count samples[8];
    struct snapshot snapshot;
    struct source_hints hints;
    struct scene scene;
    struct surface surface;
};

static uint32_t address_of(struct image_store *store, const char *name, const char *mark)
{
    const struct function *function = fixture_function(image_store_firmware(store, 0), FIXTURE_FLASH, name);
    const uint32_t line = fixture_marked_line("simple.c", mark);
    uint32_t address = function->address;
    for (; image_store_locate(store, 0, address, LOOKUP_WAIT)->frames->line != line; address += 2)
        assert_true(address + 2 < function->address + function->size);
    return address;
}

/* Its store has resolved nothing. */
static void rig_open(struct rig *rig)
{
    struct image_store *feedback = fixture_store("simple.elf");
    *rig = (struct rig){.in_scale = address_of(feedback, "fir_filter", "scale"),
                        .in_weigh = address_of(feedback, "fir_filter", "weigh"),
                        .in_filter = address_of(feedback, "fir_filter", "fir_filter"),
                        .in_crc = address_of(feedback, "crc_block", "crc_block")};
    image_store_close(feedback);
    rig->snapshot.total.samples = rig->samples;
    rig->scene = (struct scene){.snapshot = &rig->snapshot,
                                .latest = &rig->snapshot,
                                .figures = &rig->snapshot.total,
                                .store = fixture_store("simple.elf"),
                                .sources = {.hints = &rig->hints}};
    rig->scene.firmware = image_store_firmware(rig->scene.store, 0);
}

static void rig_close(struct rig *rig)
{
    image_store_close(rig->scene.store);
    surface_free(&rig->surface);
}

static void add(struct rig *rig, uint32_t address, uint64_t count)
{
    struct figures *figures = &rig->snapshot.total;
    rig->samples[figures->sample_rows++] = (struct sample_count){address, CONTEXT_THREAD, 0, count, count};
    figures->sample_total += count;
    figures->sample_weight += count;
    figures->sampling = sample_quality_by_chance((double)figures->sample_total, false);
    rig->scene.serial++;
}

static void resolve(struct rig *rig, uint32_t address)
{
    image_store_locate(rig->scene.store, 0, address, LOOKUP_WAIT);
    rig->scene.serial++;
}

static void add_resolved(struct rig *rig, uint32_t address, uint64_t count)
{
    add(rig, address, count);
    resolve(rig, address);
}

static void show(struct rig *rig, struct view *view)
{
    view_draw(view, &rig->scene, surface_clear(&rig->surface, 120, 20), true);
}

static bool shows_in(const struct rig *rig, const char *pattern, bool under_cursor)
{
    regex_t regex;
    bool found = false;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    for (int y = 0; y < rig->surface.height; y++) {
        char row[2048] = "";
        for (int x = 0; x < rig->surface.width; x++)
            strncat(row, surface_cell(&rig->surface, x, y)->text, sizeof row - strlen(row) - 1);
        found |= (!under_cursor || surface_cell(&rig->surface, 1, y)->role == ROLE_SELECTED) &&
                 regexec(&regex, row, 0, NULL, 0) == 0;
    }
    regfree(&regex);
    return found;
}

static bool shows(const struct rig *rig, const char *pattern)
{
    return shows_in(rig, pattern, false);
}

static void calls_have_inclusive_and_self_weights(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig);
    add_resolved(&rig, rig.in_scale, 100);
    add_resolved(&rig, rig.in_weigh, 20);
    add(&rig, rig.in_filter, 3);
    struct hot_functions hot = hot_functions_collect(rig.scene.figures, rig.scene.store, CONTEXT_ANY);
    struct hot_calls calls = hot_calls_collect(&hot, hot.rows, rig.scene.store);
    assert_int_equal(calls.count, 3);
    assert_int_equal(calls.pending_weight, 3);
    assert_int_equal(calls.rows[0].weight, 123);
    assert_int_equal(calls.rows[0].self_weight, 0);
    assert_string_equal(calls.rows[1].name, "weigh");
    assert_int_equal(calls.rows[1].weight, 120);
    assert_int_equal(calls.rows[1].self_weight, 20);
    assert_string_equal(calls.rows[2].name, "scale");
    assert_int_equal(calls.rows[2].parent, 1);
    assert_int_equal(calls.rows[2].self_weight, 100);
    hot_calls_free(&calls);
    hot_functions_free(&hot);
    rig_close(&rig);
}

static void merged_levels_ignore_the_calling_line(void **state)
{
    (void)state;
    static const char file[] = "a.c", outer[] = "outer", inner[] = "inner", other[] = "other";
    const struct frame frames[][2] = {{{inner, file, 1}, {outer, file, 10}},
                                      {{inner, file, 1}, {outer, file, 11}},
                                      {{other, file, 5}, {outer, file, 10}}};
    const struct location first = {2, frames[0]}, second = {2, frames[1]}, third = {2, frames[2]};
    assert_null(inlined_call_frame((struct inlined_call){&first, 1, 0}, &second));
    assert_ptr_equal(inlined_call_frame((struct inlined_call){&first, 1, 1}, &second), frames[1]);
    assert_null(inlined_call_frame((struct inlined_call){&first, 1, 1}, &third));
}

static void files_of_one_name_stay_apart(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/p/left/io/util.c", "left/io/util.c"},
        {"/p/right/io/util.c", "right/io/util.c"},
        {"C:\\p\\net\\util.c", "net\\util.c"},
        {"util.c", "util.c"},
        {"/p/myutil.c", "myutil.c"},
        {"/p/main.c", "main.c"},
        {"/p/domain.c", "domain.c"},
    };
    struct hot_place rows[2 * COUNT_OF(cases)];
    for (uint32_t i = 0; i < COUNT_OF(rows); i++)
        rows[i] = (struct hot_place){.line = {.file = cases[i % COUNT_OF(cases)][0], .line = i, .weight = i},
                                     .samples = 1,
                                     .weight = i};
    struct hot_places places = {.rows = rows, .count = COUNT_OF(rows)};
    hot_places_label(rows, places.count);
    hot_places_merge_files(&places);
    assert_int_equal(places.count, COUNT_OF(cases));
    for (size_t i = 0; i < places.count; i++) {
        const size_t which = rows[i].line.line - COUNT_OF(cases); /* its second line is its hottest */
        assert_true(which < COUNT_OF(cases));
        assert_string_equal(rows[i].label, cases[which][1]);
        assert_int_equal(rows[i].samples, 2);
        assert_int_equal(rows[i].weight, 2 * which + COUNT_OF(cases));
    }
}

static void samples_that_await_their_lines_stay_in_the_total(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig);
    add(&rig, ADDRESS_SLEEP, 4000);
    add_resolved(&rig, NO_CODE, 1000);
    add_resolved(&rig, rig.in_scale, 3000);
    add(&rig, rig.in_crc, 2000);
    struct view *view =
        view_open(&functions_view, (struct view_subject){.context = CONTEXT_ANY, .grouping = GROUP_BY_FILE});
    show(&rig, view);
    assert_true(shows(&rig, "≥30.0% .* ≥3000 +simple.c"));
    assert_true(shows(&rig, " 20.0% .* 2000 +\\(looking up\\)"));
    assert_true(shows(&rig, " 40.0% .* 4000 +\\(sleep\\)") && shows(&rig, " 10.0% .* 1000 +0x1fff0000"));
    resolve(&rig, rig.in_crc);
    show(&rig, view);
    assert_true(shows_in(&rig, " 50.0% .* 5000 +simple.c", true));
    assert_false(shows(&rig, "looking up"));
    view_close(view);
    rig_close(&rig);
}

static void changes_wait_for_the_lines_of_the_baseline(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig);
    add_resolved(&rig, rig.in_scale, 6000);
    add_resolved(&rig, rig.in_filter, 4000);
    const struct sample_count earlier[] = {{rig.in_scale, CONTEXT_THREAD, 0, 2500, 2500},
                                           {rig.in_weigh, CONTEXT_THREAD, 0, 7500, 7500}};
    struct figures figures = rig.snapshot.total;
    figures.samples = earlier;
    struct scene baseline = rig.scene;
    baseline.figures = &figures;
    rig.scene.baseline = &baseline;

    struct view *view =
        view_open(&functions_view, (struct view_subject){.context = CONTEXT_ANY, .grouping = GROUP_BY_LINE});
    show(&rig, view);
    assert_true(shows(&rig, "60.0% +- .* scale") && !shows(&rig, "new|gone"));
    resolve(&rig, rig.in_weigh);
    show(&rig, view);
    assert_true(shows(&rig, "60.0% +\\+35.0% .* scale") && shows(&rig, "40.0% +new \\+40.0% .* fir_filter"));
    assert_true(shows(&rig, "gone -75.0% +simple.c:[0-9]+ "));
    view_act(view, &rig.scene, ACTION_TREE);
    show(&rig, view);
    assert_true(shows(&rig, "100(.0)?% +0.0% +40.0% .* fir_filter"));
    assert_true(shows(&rig, "60.0% +-40.0% +0.0% .* weigh") &&
                shows(&rig, "60.0% +\\+35.0% +60.0% .* scale"));
    view_act(view, &rig.scene, ACTION_GROUP);
    show(&rig, view);
    assert_true(shows(&rig, "100(.0)?% +0.0% .* simple.c"));
    view_close(view);
    rig_close(&rig);
}

static void open_source_at(struct rig *rig, uint32_t address)
{
    struct view *view = view_open(&source_view, code_subject_at(rig->scene.store, CONTEXT_ANY, 0, address));
    show(rig, view);
    assert_int_equal(shows(rig, "Looking up source lines"), address != NO_CODE);
    resolve(rig, address);
    show(rig, view);
    view_close(view);
}

static void the_source_opens_at_an_address_with_or_without_samples(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig);
    add_resolved(&rig, rig.in_scale, 5000);
    open_source_at(&rig, rig.in_weigh);
    assert_true(shows(&rig, "weigh inlined in fir_filter") && shows_in(&rig, "100.*mark: weigh", true));
    open_source_at(&rig, rig.in_crc);
    assert_true(shows(&rig, "crc_block · simple.c .* no samples in this window"));
    assert_true(shows_in(&rig, "│ +[0-9]+ +remainder = .remainder << 5", true) && !shows(&rig, "[0-9]%"));
    open_source_at(&rig, NO_CODE);
    assert_true(shows(&rig, "0x1fff0000"));
    rig_close(&rig);
}

/* Adds the fixture again as image 1, with its source under a name that no file has. */
static void add_moved_firmware(struct rig *rig, void **state)
{
    static const char name[] = "simple.c", absent[] = "absent.c";
    static char bytes[1 << 20];
    FILE *file = fopen(fixture_path("simple.elf").text, "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t i = 0; i + sizeof name <= size; i++)
        if (memcmp(bytes + i, name, sizeof name) == 0)
            memcpy(bytes + i, absent, sizeof absent);
    const struct path path = scratch_write(state, "moved.elf", bytes, size);
    struct error error;
    image_store_add(rig->scene.store, 1,
                    firmware_open(&(struct firmware_file){.path = path.text}, 1, &error));
}

static void a_line_with_neither_text_nor_samples_has_a_row(void **state)
{
    struct rig rig;
    rig_open(&rig);
    add_moved_firmware(&rig, state);
    image_store_locate(rig.scene.store, 1, rig.in_scale, LOOKUP_WAIT);
    struct view *view =
        view_open(&source_view, code_subject_at(rig.scene.store, CONTEXT_ANY, 1, rig.in_scale));
    show(&rig, view);
    char row[64];
    snprintf(row, sizeof row, "│ +%" PRIu32 " +absent.c ", fixture_marked_line("simple.c", "scale"));
    assert_true(shows(&rig, "cannot find") && shows_in(&rig, row, true));
    view_close(view);
    rig_close(&rig);
}

int main(void)
{
    if (!setlocale(LC_ALL, "C.UTF-8"))
        return 77;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_have_inclusive_and_self_weights),
        cmocka_unit_test(merged_levels_ignore_the_calling_line),
        cmocka_unit_test(files_of_one_name_stay_apart),
        cmocka_unit_test(samples_that_await_their_lines_stay_in_the_total),
        cmocka_unit_test(changes_wait_for_the_lines_of_the_baseline),
        cmocka_unit_test(the_source_opens_at_an_address_with_or_without_samples),
        cmocka_unit_test(a_line_with_neither_text_nor_samples_has_a_row),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}

/* The views, on a snapshot with what a generated trace does not hold: priorities, odd names, every kind of
 * loss. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "tests/support/unit.h"
#include "ui/header.h"
#include "ui/views/view.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

struct rig {
    struct snapshot snapshot;
    struct interrupt_figures interrupts[30];
    struct task_figures task;
    struct sample_count samples[40];
    struct scene scene;
    struct surface surface;
};

static struct duration microseconds(double value, enum certainty certainty)
{
    return (struct duration){value * 72, value / 1e6, certainty, 0};
}

static void make_rows(struct rig *rig)
{
    for (size_t i = 0; i < COUNT_OF(rig->interrupts); i++) {
        const struct duration time = microseconds(10.5 + (double)i, FIGURE_EXACT);
        const struct spread spread = {1, 1, time, time, time, time, time};
        rig->interrupts[i] = (struct interrupt_figures){.number = (uint16_t)(14 + i),
                                                        .has_priority = true,
                                                        .priority = 7,
                                                        .entries = 1,
                                                        .count = {123456789, FIGURE_AT_LEAST, 0},
                                                        .rate = {4000, FIGURE_AT_LEAST, 0},
                                                        .load = exactly(0.001 * (double)i),
                                                        .self = spread,
                                                        .wall = spread,
                                                        .period = spread,
                                                        .worst = microseconds(777, FIGURE_AT_LEAST)};
    }
    for (uint32_t i = 0; i < COUNT_OF(rig->samples); i++)
        rig->samples[i] =
            (struct sample_count){i ? 2 * i : ADDRESS_SLEEP, (uint16_t)(14 + i % 30), 0, i + 1, i + 1};
    rig->task =
        (struct task_figures){.context = CONTEXT_FIRST_TASK, .name = "制御\033[2J", .load = exactly(0.5)};
}

static int set_up(void **state)
{
    struct rig *rig = must_calloc(1, sizeof *rig);
    struct error error;
    make_rows(rig);
    rig->snapshot.window = (struct figures){.timed = true,
                                            .unknown_load = exactly(0.125),
                                            .interrupts = rig->interrupts,
                                            .interrupt_count = COUNT_OF(rig->interrupts),
                                            .tasks = &rig->task,
                                            .task_count = 1,
                                            .samples = rig->samples,
                                            .sample_rows = COUNT_OF(rig->samples),
                                            .sample_total = 820,
                                            .sample_weight = 820,
                                            .sampling = sample_quality_by_chance(820, true),
                                            .losses = {.overflows = 1, .events = 1}};
    rig->snapshot.total = rig->snapshot.window;
    rig->snapshot.total.losses = (struct losses){
        .overflows = 120, .probe_overruns = 2, .ring_drops = 3, .link_gaps = 4, .damage = 5, .events = 134};
    rig->scene = (struct scene){.snapshot = &rig->snapshot,
                                .latest = &rig->snapshot,
                                .figures = &rig->snapshot.window,
                                .store = image_store_open(&error)};
    *state = rig;
    return !rig->scene.store;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    image_store_close(rig->scene.store);
    surface_free(&rig->surface);
    free(rig);
    return 0;
}

static bool shows(const struct rig *rig, const char *text)
{
    for (int y = 0; y < rig->surface.height; y++) {
        char row[2048] = "";
        for (int x = 0; x < rig->surface.width; x++)
            strncat(row, surface_cell(&rig->surface, x, y)->text, sizeof row - strlen(row) - 1);
        if (strstr(row, text))
            return true;
    }
    return false;
}

static void show(struct rig *rig, struct view *view)
{
    view_draw(view, &rig->scene, surface_clear(&rig->surface, 80, 20), true);
}

static void the_worst_case_outranks_the_windows_maximum(void **state)
{
    struct rig *rig = *state;
    struct view *view = view_open(&interrupts_view, EVERYTHING);
    view_draw(view, &rig->scene, surface_clear(&rig->surface, 44, 20), true);
    assert_true(shows(rig, "WORST") && shows(rig, "≥777 µs") && !shows(rig, "MAX"));
    assert_true(shows(rig, "(unknown)") && shows(rig, "12.5%"));
    view_close(view);
}

static void every_column_is_reached_at_80(void **state)
{
    static const char *const titles[] = {"PRIO",     "≥123456789", " P50",     "WALL MEAN",
                                         "WALL MIN", "WALL P50",   "WALL P99", "WALL MAX",
                                         "PERIOD",   "JITTER",     "DEPTH",    "HISTORY"};
    struct rig *rig = *state;
    struct view *view = view_open(&interrupts_view, EVERYTHING);
    unsigned seen = 0;
    for (int page = 0; page < 4; page++) {
        show(rig, view);
        for (size_t i = 0; i < COUNT_OF(titles); i++)
            seen |= (unsigned)shows(rig, titles[i]) << i;
        view_act(view, &rig->scene, ACTION_RIGHT);
    }
    assert_int_equal(seen, (1U << COUNT_OF(titles)) - 1);
    view_close(view);
}

static void a_tasks_name_stays_text(void **state)
{
    struct rig *rig = *state;
    struct view *view = view_open(&tasks_view, EVERYTHING);
    show(rig, view);
    assert_true(shows(rig, "制御\\x1b[2J"));
    view_close(view);
}

static void every_kind_of_loss_is_in_the_header_at_80(void **state)
{
    struct rig *rig = *state;
    header_draw(surface_clear(&rig->surface, 80, header_height(&rig->scene)), &rig->scene);
    assert_true(shows(rig, "chip 1/120  probe 0/2  host 0/3  link 0/4  bad 0/5"));
}

/* Each row is as wide as the surface, and nothing has overwritten the frames at its ends. */
static void expect_whole_frames(const struct surface *surface)
{
    bool is_framed = false; /* the overview's lines of what is wrong come before its frames */
    for (int y = 0; y < surface->height; y++) {
        int width = 0;
        for (int x = 0; x < surface->width; x++)
            width += text_width(surface_cell(surface, x, y)->text, surface->ascii);
        assert_int_equal(width, surface->width);
        is_framed |= strcmp(surface_cell(surface, 0, y)->text, " ") != 0;
        assert_non_null(strstr(is_framed ? "╭│╰+|" : " ", surface_cell(surface, 0, y)->text));
        assert_non_null(
            strstr(is_framed ? "╮│╯+|" : " ", surface_cell(surface, surface->width - 1, y)->text));
    }
    assert_true(is_framed);
}

static void random_keys_at_random_sizes_break_no_frame(void **state)
{
    static const struct view_type *const types[] = {&overview_view,  &interrupts_view, &tasks_view,
                                                    &functions_view, &source_view,     &help_view,
                                                    &health_view};
    struct rig *rig = *state;
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct view *view = view_open(types[i], EVERYTHING);
        for (int step = 0; step < 200; step++) {
            const int width = (int)random_between(&seed, 1, 200);
            const int height = (int)random_between(&seed, 1, 50);
            rig->surface.ascii = rig->scene.style.ascii = step >= 150;
            view_act(view, &rig->scene, (enum action)random_between(&seed, 0, ACTION_QUIT));
            header_draw(surface_clear(&rig->surface, width, HEADER_MOST_HEIGHT), &rig->scene);
            view_draw(view, &rig->scene, surface_clear(&rig->surface, width, height), true);
            if (width >= SCREEN_LEAST_WIDTH)
                expect_whole_frames(&rig->surface);
        }
        view_close(view);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    if (!setlocale(LC_ALL, "C.UTF-8"))
        return 77;
    const struct CMUnitTest tests[] = {
        TEST(the_worst_case_outranks_the_windows_maximum),
        TEST(every_column_is_reached_at_80),
        TEST(a_tasks_name_stays_text),
        TEST(every_kind_of_loss_is_in_the_header_at_80),
        TEST(random_keys_at_random_sizes_break_no_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

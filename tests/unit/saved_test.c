/* A saved snapshot comes back whole, and no damage to one harms the views. */
#include "probe/base/memory.h"
#include "src/report/report.h"
#include "src/saved/snapshot_codec.h"
#include "src/snapshot/console.h"
#include "tests/support/random.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "ui/header.h"
#include "ui/views/view.h"

#include <stdlib.h>
#include <string.h>

static void make_snapshot(struct replay *replay)
{
    struct truth truth;
    struct bytes bytes =
        scenario_run(&(struct scenario){.seed = 2, .cycles = 1500000, .lost = 5, .delayed = 5}, &truth);
    replay_start(replay, (struct pipeline_options){.keeps_history = true, .interval = 0.005}, TIMING_NONE);
    replay_setting(replay, SETTING_CLOCK_HZ, 72000000);
    replay_note(replay, RECORD_VECTOR, 44, 0x08000101 | UINT64_C(0xffff) << 32, "200 300 400");
    replay_note(replay, RECORD_VECTOR, 45, 0x08000101, "200 300 400");
    replay_note(replay, RECORD_LABEL, LABEL_TASK, scenario_ids[ACTOR_CONTROL], "control");
    replay_note(replay, RECORD_LABEL, LABEL_TASK_PRIORITY, scenario_ids[ACTOR_CONTROL], "-2");
    replay_bytes(replay, bytes.data, bytes.size);
    replay_note(replay, RECORD_MARK, MARK_RESET, 0, NULL);
    feed_script(replay, "c104 c105 +10 >3 +10");
    replay_end(replay);
    bytes_free(&bytes);
}

static const struct snapshot *decode(const struct wire_writer *bytes)
{
    return snapshot_decode((struct wire_reader){bytes->bytes, bytes->bytes + bytes->size});
}

/* Padding may hold anything, but a member that is left out of the tables comes back as zeros. */
static void assert_same_words(const void *got, const void *want, size_t size)
{
    for (size_t at = 0; at < size; at += 4) {
        uint32_t got_word, want_word;
        memcpy(&got_word, (const char *)got + at, 4);
        memcpy(&want_word, (const char *)want + at, 4);
        const bool may_be_padding = at % 8 == 4 && !got_word;
        if (got_word != want_word && !may_be_padding)
            fail_msg("at offset %zu: got %#x, want %#x", at, got_word, want_word);
    }
}

static void assert_same_figures(const struct figures *got, const struct figures *want)
{
    struct figures plain = *got;
    plain.interrupts = want->interrupts;
    plain.preemptions = want->preemptions;
    plain.late_sums = want->late_sums;
    plain.tasks = want->tasks;
    plain.samples = want->samples;
    plain.diagnostics = want->diagnostics;
    plain.measurements.stacks.rows = want->measurements.stacks.rows;
    plain.measurements.waits.rows = want->measurements.waits.rows;
    assert_same_words(&plain, want, sizeof plain);
    assert_same_words(got->interrupts, want->interrupts, want->interrupt_count * sizeof *want->interrupts);
    assert_same_words(got->preemptions, want->preemptions,
                      want->preemption_count * sizeof *want->preemptions);
    assert_same_words(got->late_sums, want->late_sums, want->late_sum_count * sizeof *want->late_sums);
    assert_same_words(got->tasks, want->tasks, want->task_count * sizeof *want->tasks);
    assert_same_words(got->samples, want->samples, want->sample_rows * sizeof *want->samples);
    for (size_t i = 0; i < want->diagnostic_count; i++)
        assert_string_equal(got->diagnostics[i].message, want->diagnostics[i].message);
}

static void everything_comes_back(void **state)
{
    (void)state;
    struct replay replay;
    make_snapshot(&replay);
    struct wire_writer bytes = snapshot_encode(replay.latest);
    const struct snapshot *got = decode(&bytes), *want = replay.latest;
    assert_non_null(got);
    assert_same_figures(&got->window, &want->window);
    assert_same_figures(&got->total, &want->total);
    assert_int_equal(figures_interrupt(&got->total, 44)->priority, -1);
    const struct live_vector *vector = &figures_interrupt(&got->total, 44)->vector;
    assert_true(vector->is_shared && vector->handlers.at[1] == 0x200 && vector->handlers.at[3] == 0x400);
    assert_int_equal(got->total.tasks[0].priority, -2);
    assert_true(got->mark_count == 1 && got->marks[0].kind == MARK_RESET);
    assert_memory_equal(got->history.load, want->history.load, sizeof got->history.load);
    assert_true(got->firing.interrupt == 3 && got->firing.entered == want->firing.entered);
    assert_int_equal(settings_get(&got->settings, SETTING_CLOCK_HZ, 0), 72000000);
    assert_string_equal(got->console->lines[0].text, "hi");
    assert_int_equal(got->timeline->count, want->timeline->count);
    for (size_t i = 0; i < want->timeline->count; i++) {
        const struct timeline_chunk *a = got->timeline->chunks[i], *b = want->timeline->chunks[i];
        assert_true(a->count == b->count && a->opening == b->opening && a->range.to == b->range.to);
        assert_memory_equal(a->steps, b->steps, b->count * sizeof b->steps[0]);
    }
    snapshot_release(got);
    free(bytes.bytes);
    replay_free(&replay);
}

static void fields_of_a_later_release_are_skipped_and_a_missing_piece_is_noticed(void **state)
{
    (void)state;
    struct replay replay;
    make_snapshot(&replay);
    struct wire_writer bytes = snapshot_encode(replay.latest);
    static const uint8_t filler[2 * RECORD_MAX_SIZE];
    wire_put_bytes(&bytes, 900, filler, sizeof filler);
    wire_put_number(&bytes, 901, 1);
    for (size_t left_out = 0; left_out <= 3; left_out++) {
        struct snapshot_pieces pieces = {0};
        for (size_t at = 0, number = 1; at < bytes.size; number++) {
            const struct snapshot_piece piece = snapshot_piece(&bytes, at).snapshot_piece;
            if (number != left_out)
                snapshot_pieces_add(&pieces, &piece);
            at += piece.size;
        }
        const struct snapshot *got = snapshot_pieces_join(&pieces);
        assert_int_equal(got != NULL, left_out == 0);
        snapshot_release(got);
        free(pieces.whole.bytes);
    }
    free(bytes.bytes);
    replay_free(&replay);
}

static void visit_every_view(const struct snapshot *snapshot, struct image_store *store, uint64_t *seed)
{
    const struct view_type *const types[] = {&overview_view, &timeline_view, &console_view,
                                             &detail_view,   &detail_view,   &health_view};
    const struct scene scene = {
        .snapshot = snapshot, .latest = snapshot, .figures = &snapshot->total, .store = store, .serial = 1};
    struct surface surface = {.ascii = true};
    header_draw(surface_clear(&surface, 100, HEADER_MOST_HEIGHT), &scene);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const bool is_second = i && types[i] == types[i - 1]; /* the detail of an interrupt, then of a task */
        struct view *view =
            view_open(types[i], (struct view_subject){.context = is_second ? CONTEXT_FIRST_TASK : 44});
        for (int key = 0; key < (types[i] == &timeline_view ? 12 : 1); key++) {
            view_draw(view, &scene, surface_clear(&surface, 60, 20), true);
            view_act(view, &scene, (enum action)random_between(seed, 0, ACTION_QUIT));
        }
        view_close(view);
    }
    surface_free(&surface);
}

static void damage_is_refused_or_harmless(void **state)
{
    (void)state;
    struct replay replay;
    struct error error;
    struct image_store *store = image_store_open(&error);
    make_snapshot(&replay);
    struct wire_writer bytes = snapshot_encode(replay.latest);
    unsigned refused = 0, opened = 0;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        uint8_t *byte = &bytes.bytes[random_between(&seed, 0, (uint32_t)bytes.size - 1)];
        const uint8_t before = *byte;
        *byte = (uint8_t)random_between(&seed, 0, 255);
        const struct snapshot *got = decode(&bytes);
        if (got)
            visit_every_view(got, store, &seed);
        ++*(got ? &opened : &refused);
        snapshot_release(got);
        if (!got)
            *byte = before;
    }
    assert_true(refused > 30 && opened > 30);
    image_store_close(store);
    free(bytes.bytes);
    replay_free(&replay);
}

static void an_empty_list_is_no_null_pointer(void **state)
{
    (void)state;
    struct replay replay;
    replay_start(&replay, (struct pipeline_options){0}, TIMING_NONE);
    replay_end(&replay);
    struct wire_writer bytes = snapshot_encode(replay.latest);
    const struct snapshot *const both[] = {replay.latest, decode(&bytes)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        const struct figures *total = &both[i]->total;
        assert_true(both[i]->marks && total->interrupts && total->preemptions && total->tasks &&
                    total->samples);
    }
    snapshot_release(both[1]);
    free(bytes.bytes);
    replay_free(&replay);
}

static void a_load_that_was_taken_is_taken_again(void **state)
{
    (void)state;
    static const double loads[] = {0.1, 0x1p66, 1e20};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        struct wire_writer bytes = {0};
        const size_t history = wire_begin(&bytes, 7);
        wire_put_real(&bytes, 1, loads[i]);
        wire_end(&bytes, history);
        const struct snapshot *got = decode(&bytes);
        free(bytes.bytes);
        assert_int_equal(got != NULL, loads[i] < 1e20);
        if (!got)
            continue;
        bytes = snapshot_encode(got);
        snapshot_release(got);
        assert_non_null(got = decode(&bytes));
        assert_true(got->history.load[0] == (float)loads[i]);
        snapshot_release(got);
        free(bytes.bytes);
    }
}

static void a_count_out_of_range_is_reported_as_the_nearest_in_it(void **state)
{
    (void)state;
    struct error error;

    const struct task_figures task = {.context = CONTEXT_FIRST_TASK, .switches = {-5, FIGURE_EXACT, 0}};
    const struct snapshot snapshot = {.total = {.timed = true,
                                                .cycles = UINT64_MAX,
                                                .switches = {1e20, FIGURE_EXACT, 0},
                                                .tasks = &task,
                                                .task_count = 1}};
    struct wire_writer bytes = snapshot_encode(&snapshot);
    const struct snapshot *got = decode(&bytes);
    struct image_store *store = image_store_open(&error);
    char *report;
    size_t size;
    FILE *to = open_memstream(&report, &size);
    json_report_print(to, got, store, NULL, false);
    fclose(to);
    assert_non_null(strstr(report, "\"cycles\": 9223372036854775807,"));
    assert_non_null(strstr(report, "\"context_switches\": 9223372036854775807,"));
    assert_non_null(strstr(report, "\"switches\": 0,"));
    free(report);
    image_store_close(store);
    snapshot_release(got);
    free(bytes.bytes);
}

static void a_clock_that_no_core_has_is_unknown(void **state)
{
    (void)state;
    static const uint64_t clocks[] = {FASTEST_CLOCK_HZ, FASTEST_CLOCK_HZ + 1, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        struct replay replay;
        replay_start(&replay, (struct pipeline_options){0}, TIMING_NONE);
        replay_setting(&replay, SETTING_CLOCK_HZ, clocks[i]);
        replay_end(&replay);
        assert_int_equal(settings_get(&replay.latest->settings, SETTING_CLOCK_HZ, 0), i ? 0 : clocks[i]);
        replay_free(&replay);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_comes_back),
        cmocka_unit_test(fields_of_a_later_release_are_skipped_and_a_missing_piece_is_noticed),
        cmocka_unit_test(damage_is_refused_or_harmless),
        cmocka_unit_test(an_empty_list_is_no_null_pointer),
        cmocka_unit_test(a_load_that_was_taken_is_taken_again),
        cmocka_unit_test(a_count_out_of_range_is_reported_as_the_nearest_in_it),
        cmocka_unit_test(a_clock_that_no_core_has_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Calls and spans, from records that are written out here as man/itmtop.h.3 describes them. */
#include "probe/base/memory.h"
#include "src/listing/graph.h"
#include "src/query/call_summary.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

#include <stdlib.h>
#include <string.h>

/* A target whose cycle counter is not at 0 when the timestamps are. */
struct target {
    struct bytes bytes;
    uint64_t now, stamped;
    uint32_t counter_offset;
    bool orbstat, untimed;
};

static void stamp(struct target *target, uint32_t lateness)
{
    const uint64_t time = MAX_OF(target->now + lateness, target->stamped + 2);
    if (!target->untimed)
        encode_timestamp(&target->bytes, (uint32_t)(time - target->stamped - 1), time != target->now);
    target->stamped = time;
}

static void write_call(struct target *target, bool entry, uint32_t function, uint32_t lateness)
{
    const uint32_t counter = (uint32_t)target->now + target->counter_offset;
    if (target->orbstat)
        encode_stimulus(&target->bytes, 30, (entry ? 0x40000000 : 0x50000000) | (counter & 0x03ffffff), 4);
    else
        encode_stimulus(&target->bytes, 30, (entry ? 0xa0000000 : 0xb0000000) | (counter & 0x0fffffff), 4);
    if (target->orbstat)
        encode_stimulus(&target->bytes, 30, 0xfffffffc, 4);
    encode_stimulus(&target->bytes, 30, function, 4);
    stamp(target, lateness);
}

static void write_span(struct target *target, uint32_t head, const uint32_t *words, size_t count,
                       uint32_t lateness)
{
    encode_stimulus(&target->bytes, 28, head, 2);
    for (size_t i = 0; i < count; i++)
        encode_stimulus(&target->bytes, 28, words[i], 4);
    stamp(target, lateness);
}

/*
 * Words: +N cycles pass; (N and )N a call of the function at N and its return; [N and ]N a span of unit N,
 * with an id from its thousands; rN a ratio of N in 100; ~N the next is stamped so late; z the counter is
 * reset; vN so many cycles of trace vanish with no mark; and > < = t ! as in script.h.
 */
static void act(struct target *target, const char *script)
{
    uint32_t lateness = 0;
    for (const char *word = script; *word; word += strcspn(word, " "), word += strspn(word, " ")) {
        const uint32_t number = word[1] > ' ' ? (uint32_t)strtoul(word + 1, NULL, 10) : 0;
        const uint32_t counter = (uint32_t)target->now + target->counter_offset;
        if (*word == '+') {
            target->now += number;
        } else if (*word == 'v') {
            target->counter_offset += number;
        } else if (*word == 'z') {
            target->counter_offset -= counter;
        } else if (strchr("()", *word)) {
            write_call(target, *word == '(', number, lateness);
        } else if (strchr("[]", *word)) {
            write_span(target, (*word == '[' ? 0xb100 : 0xb200) | number / 1000,
                       (uint32_t[]){number % 1000, counter}, 2, lateness);
        } else if (*word == 'r') {
            write_span(target, 0xb400, (uint32_t[]){1, 8, number, 9, 100}, 5, lateness);
        } else if (*word != '~') {
            char alone[16];
            snprintf(alone, sizeof alone, "%.*s", (int)strcspn(word, " "), word);
            struct bytes packet = assemble(alone);
            bytes_append(&target->bytes, packet.data, packet.size);
            bytes_free(&packet);
            stamp(target, lateness);
        }
        lateness = *word == '~' ? number : 0;
    }
}

static void play(struct replay *replay, struct target target, const char *script,
                 struct pipeline_options options)
{
    target.counter_offset = 0x0fffff00; /* so that it wraps in every form */
    settings_set(&options.overrides, SETTING_FRAMING, FRAMING_ITM);
    settings_set(&options.overrides, SETTING_CLOCK_HZ, 1000000);
    act(&target, script);
    replay_file(replay, &target.bytes, options, 0);
    bytes_free(&target.bytes);
}

static struct called_function called(const struct replay *replay, uint32_t address)
{
    struct error error;
    struct image_store *store = image_store_open(&error);
    const struct call_summary summary = call_summary_make(replay->total, store, (struct call_filter){0});
    struct called_function found = {0};
    for (size_t i = 0; i < summary.count; i++)
        found = summary.rows[i].code.address == address ? summary.rows[i] : found;
    free(summary.rows);
    image_store_close(store);
    return found;
}

static void expect_call(const struct replay *replay, uint32_t address, const double want[5],
                        enum certainty certainty)
{
    const struct called_function row = called(replay, address);
    const double got[] = {row.calls.value, (double)row.measured, row.self.cycles, row.inclusive.cycles,
                          row.longest.cycles};
    for (size_t i = 0; i < COUNT_OF(got); i++)
        assert_float_equal(got[i], want[i], 0);
    assert_int_equal(row.self.certainty, certainty);
}

static const char two_tasks[] =
    "+10 =0 +10 t1 +10 (2 +100 (4 +50 >20 +10 (6 +20 )6 +10 <20 +10 =0 +40 )4 +10 "
    ">14 +10 t2 +10 <14 +10 =0 +10 (4 +300 )4 +10 >14 +10 t1 +10 <14 +10 =0 +10 )2 +10";

static void each_task_and_interrupt_has_its_own_stack(void **state)
{
    (void)state;
    for (int orbstat = 0; orbstat <= 1; orbstat++) {
        struct replay replay;
        play(&replay, (struct target){.orbstat = orbstat}, two_tasks, (struct pipeline_options){0});
        expect_call(&replay, 2, (double[]){1, 1, 130, 230, 640}, FIGURE_EXACT);
        expect_call(&replay, 4, (double[]){2, 2, 400, 400, 300}, FIGURE_EXACT);
        expect_call(&replay, 6, (double[]){1, 1, 20, 20, 20}, FIGURE_EXACT);
        replay_free(&replay);
    }
}

static void a_rough_clock_makes_calls_and_spans_estimates(void **state)
{
    (void)state;
    struct replay replay;
    struct pipeline_options options = {0};
    settings_set(&options.overrides, SETTING_ROUGH_CLOCK_HZ, 1000000);
    play(&replay, (struct target){0}, "+10 =0 +10 (2 +1000 )2 +10 [1 +1000 ]1 +10", options);
    expect_call(&replay, 2, (double[]){1, 1, 1000, 1000, 1000}, FIGURE_ESTIMATE);
    assert_float_equal(replay.total->measurements.spans[0].longest.error, 45, 0.01);
    replay_free(&replay);
}

static void late_timestamps_change_no_duration(void **state)
{
    (void)state;
    struct replay replay;
    play(&replay, (struct target){0}, "+10 =0 +10 ~500 (2 +30 (4 +20 )4 +5000 )2 +10 [1 +10 ~900 ]1",
         (struct pipeline_options){0});
    expect_call(&replay, 2, (double[]){1, 1, 5030, 5050, 5050}, FIGURE_EXACT);
    expect_call(&replay, 4, (double[]){1, 1, 20, 20, 20}, FIGURE_EXACT);
    assert_float_equal(replay.total->measurements.spans[0].busy.cycles, 10, 0);
    replay_free(&replay);
}

static void a_call_may_outlast_the_counter_or_its_reset(void **state)
{
    (void)state;
    struct replay replay;
    play(&replay, (struct target){0},
         "+10 =0 +10 (2 +200000000 p2 +200000000 ~9 )2 +90 (4 +700 z +30 )4 +90 (6 +700 z +30 ~9 )6",
         (struct pipeline_options){0});
    expect_call(&replay, 2, (double[]){1, 1, 4e8, 4e8, 4e8}, FIGURE_EXACT);
    expect_call(&replay, 4, (double[]){1, 1, 730, 730, 730}, FIGURE_EXACT);
    expect_call(&replay, 6, (double[]){1, 0, 0, 0, 0}, FIGURE_UNKNOWN);
    replay_free(&replay);
}

/* The entry and the return that are left belong to two calls. */
static void trace_that_vanishes_with_no_mark_joins_no_calls(void **state)
{
    (void)state;
    struct replay replay;
    play(&replay, (struct target){0}, "+10 =0 +10 (2 +30 )2 +10 (2 +50 v900 )2 +10 [1 +50 v900 ]1",
         (struct pipeline_options){0});
    expect_call(&replay, 2, (double[]){2, 1, 30, 30, 30}, FIGURE_AT_LEAST);
    assert_int_equal(replay.total->measurements.spans[0].measured, 0);
    assert_int_equal(replay.total->measurements.spans[0].operations.certainty, FIGURE_AT_LEAST);
    replay_free(&replay);

    /* Whole calls may have vanished. */
    play(&replay, (struct target){0}, "+10 =0 +10 (2 +30 )2 +10 v900 (2 +50 )2 +10",
         (struct pipeline_options){0});
    expect_call(&replay, 2, (double[]){2, 2, 80, 80, 50}, FIGURE_AT_LEAST);
    assert_int_equal(called(&replay, 2).calls.certainty, FIGURE_AT_LEAST);
    replay_free(&replay);
}

static void with_no_source_of_tasks_a_call_includes_no_other_tasks(void **state)
{
    (void)state;
    struct replay replay;
    play(
        &replay, (struct target){0},
        "+10 =0 +10 (2 +30 )2 +10 (2 +10 >14 +10 <14 +10 =0 +10 (4 +300 )4 +10 >14 +10 <14 +10 =0 +10 )2 +10",
        (struct pipeline_options){0});
    expect_call(&replay, 2, (double[]){2, 1, 30, 30, 30}, FIGURE_AT_LEAST);
    expect_call(&replay, 4, (double[]){1, 1, 300, 300, 300}, FIGURE_EXACT);
    replay_free(&replay);
}

static void recursion_counts_once_and_a_longjmp_measures_nothing(void **state)
{
    (void)state;
    struct replay replay;
    play(&replay, (struct target){0}, "+10 =0 +10 (2 +10 (2 +20 )2 +10 )2 +10 (4 +10 (6 +10 )4 +10 )8",
         (struct pipeline_options){0});
    expect_call(&replay, 2, (double[]){2, 2, 40, 40, 40}, FIGURE_EXACT);
    expect_call(&replay, 4, (double[]){1, 0, 0, 0, 0}, FIGURE_UNKNOWN);
    expect_call(&replay, 8, (double[]){0, 0, 0, 0, 0}, FIGURE_UNKNOWN);
    replay_free(&replay);
}

static void without_timestamps_durations_are_estimates(void **state)
{
    (void)state;
    struct replay replay;
    play(&replay, (struct target){.orbstat = true, .untimed = true}, "(2 +500 (4 +20 )4 +30 )2",
         (struct pipeline_options){0});
    expect_call(&replay, 2, (double[]){1, 1, 530, 550, 550}, FIGURE_ESTIMATE);
    replay_free(&replay);
}

static size_t packet_start(const struct bytes *bytes, size_t index)
{
    size_t at = 0;
    while (index-- && at < bytes->size)
        at += packet_parse(bytes->data + at, bytes->size - at).length;
    return at;
}

/* Every stretch of packets in turn gives way to an overflow, or a single write vanishes with no mark. */
static void loss_in_a_record_makes_no_false_call_or_span(void **state)
{
    (void)state;
    for (size_t round = 0; round < 1200; round += case_step()) {
        struct target target = {.orbstat = round & 1};
        struct replay replay;
        for (int i = 0; i < 4; i++)
            act(&target, "+10 >15 +10 <15 +10 =0 +10 (2 +100 [1 +10 (4 +50 )4 +10 r5 +10 ]1 +100 )2");
        const size_t first = 40 + round / 2 % 50, count = round / 100;
        const size_t from = packet_start(&target.bytes, first),
                     to = packet_start(&target.bytes, first + MAX_OF(count, 1));
        if (count || packet_parse(target.bytes.data + from, to - from).kind == PACKET_STIMULUS) {
            bytes_remove(&target.bytes, from + (count > 0), to - from - (count > 0));
            target.bytes.data[from] = count ? 0x70 : target.bytes.data[from];
        }
        replay_file(&replay, &target.bytes, (struct pipeline_options){0}, 0);
        const struct measurements *got = &replay.total->measurements;
        for (const struct call_figures *row = got->calls; row < got->calls + got->call_count; row++) {
            assert_true(row->address == 2 || row->address == 4);
            assert_float_equal(row->inclusive.cycles, (double)row->measured * (row->address == 2 ? 280 : 50),
                               0);
        }
        assert_true(got->call_count && got->span_count == 1 && got->span_counter_count == 1);
        assert_true(got->spans[0].mean.cycles == 80 && got->spans[0].longest.cycles == 80);
        assert_true(got->span_counters[0].ratio.value == 0.05);
        bytes_free(&target.bytes);
        replay_free(&replay);
    }
}

static void spans_overlap_within_a_unit_and_across_windows(void **state)
{
    (void)state;
    struct replay replay;
    play(
        &replay, (struct target){0},
        "+100 [1 +100 [1001 +100 [2 +100 ]1 +50 r30 +50 ]1001 +50 r45 +50 ]2 +100 p2 +100 [2 +100 p2 +100 p2",
        (struct pipeline_options){.interval = 250e-6});
    const struct measurements *got = &replay.total->measurements;
    assert_int_equal(got->span_count, 2);
    assert_string_equal(got->spans[0].name, "0x00000001");
    assert_true(got->spans[0].operations.value == 2 && got->spans[0].busy.cycles == 400);
    assert_true(got->spans[0].longest.cycles == 300 && got->spans[0].busy.certainty == FIGURE_EXACT);
    assert_true(got->spans[1].busy.cycles == 500 && got->spans[1].measured == 1);
    assert_float_equal(got->spans[1].share.value, 0.5, 1e-9);
    assert_true(got->all_idle.cycles == 300 && got->all_idle.certainty == FIGURE_EXACT);
    assert_true(got->span_counters[0].amount == 75 && got->span_counters[0].whole == 200);
    double busy = 0;
    for (size_t i = 0; i < replay.window_count; i++)
        busy += replay.windows[i]->window.measurements.spans[0].busy.cycles;
    assert_true(replay.window_count > 3 && busy == 400);
    replay_free(&replay);
}

static void spans_that_all_went_untimed_leave_no_sure_idle_time(void **state)
{
    (void)state;
    struct replay replay;
    play(&replay, (struct target){0}, "+100 [1 +100 ! +300 ]1 +100 [1 +100 ! +300 ]1 +100 p2 +100 p2",
         (struct pipeline_options){0});
    const struct measurements *got = &replay.total->measurements;
    assert_true(got->span_count == 1 && got->spans[0].measured == 0);
    assert_true(got->all_idle.certainty == FIGURE_ESTIMATE && got->all_idle.error >= got->all_idle.cycles);
    replay_free(&replay);
}

static void other_uses_of_the_ports_are_no_calls(void **state)
{
    (void)state;
    struct replay replay;
    struct bytes bytes = {0};
    for (uint64_t seed = 1, i = 0; i < 20000; i++) {
        encode_stimulus(&bytes, i % 2 ? 28 : 30, (uint32_t)random_next(&seed), 4);
        encode_timestamp(&bytes, 100, 0);
    }
    replay_file(&replay, &bytes, (struct pipeline_options){0}, 0);
    assert_int_equal(replay.total->measurements.call_count + replay.total->measurements.span_count, 0);
    bytes_free(&bytes);
    replay_free(&replay);
}

static void take_for_graph(void *graph, const struct step *steps, size_t count)
{
    graph_take(graph, steps, count);
}

/* From the duration on, with the marks of switches as "=>". */
static void expect_graph(const char *script, struct graph_options options, const char *want)
{
    char *text = NULL, brief[1024] = "", *rest;
    size_t size;
    struct error error;
    struct replay replay;
    struct step_namer namer;
    struct image_store *store = image_store_open(&error);
    FILE *to = open_memstream(&text, &size);
    const struct selection everything = {0};
    struct graph *graph = graph_new(to, &options, &everything, &namer);
    play(&replay, (struct target){0}, script,
         (struct pipeline_options){.step_sink = {take_for_graph, graph}, .namer = &namer, .store = store});
    fclose(to);
    strtok_r(text, "\n", &rest);
    for (const char *line; (line = strtok_r(NULL, "\n", &rest));) {
        const char *part = strchr(line, '|') ? line + 36 + strspn(line + 36, " ") : line + strspn(line, " -");
        if (*part)
            snprintf(brief + strlen(brief), sizeof brief - strlen(brief), "%s\n", part);
    }
    assert_string_equal(brief, want);
    free(text);
    graph_free(graph);
    replay_free(&replay);
    image_store_close(store);
}

static void the_graph_nests_and_marks_switches(void **state)
{
    (void)state;
    expect_graph(two_tasks, (struct graph_options){0},
                 "|  0x00000002() {\n"
                 "|    0x00000004() {\n"
                 "task 1 => IRQ 4\n"
                 "20.000 us  |  0x00000006();\n"
                 "IRQ 4 => task 1\n"
                 "140.000 us  |    } /* 0x00000004 */\n"
                 "task 1 => task 2\n"
                 "300.000 us  |  0x00000004();\n"
                 "task 2 => task 1\n"
                 "640.000 us  |  } /* 0x00000002 */\n");
}

static void the_graph_is_cut_by_function_depth_and_duration(void **state)
{
    (void)state;
    static const char script[] = "+10 =0 +10 (2 +10 (4 +10 (6 +10 )6 +10 )4 +10 (6 +90 )6 +10 )2";
    expect_graph(script, (struct graph_options){.under = "0x00000004"},
                 "|  0x00000004() {\n10.000 us  |    0x00000006();\n30.000 us  |  }\n");
    expect_graph(script, (struct graph_options){.depth = 2, .tail = true},
                 "|  0x00000002() {\n30.000 us  |    0x00000004();\n90.000 us  |    0x00000006();\n"
                 "150.000 us  |  } /* 0x00000002 */\n");
    expect_graph(script, (struct graph_options){.shortest = {90e-6, false}},
                 "|  0x00000002() {\n90.000 us  |    0x00000006();\n150.000 us  |  }\n");
}

static void loss_closes_open_calls_as_unknown(void **state)
{
    (void)state;
    expect_graph(
        "+10 =0 +10 (2 +10 (4 +10 ! +10 =0 +10 )4 +10 (6 +10 )6", (struct graph_options){0},
        "|  0x00000002() {\nunknown  |    0x00000004();\nunknown  |  } /* 0x00000002 */\n"
        "# trace lost: overflow in the chip\nunknown  |  } /* 0x00000004 */\n10.000 us  |  0x00000006();\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_and_interrupt_has_its_own_stack),
        cmocka_unit_test(a_rough_clock_makes_calls_and_spans_estimates),
        cmocka_unit_test(late_timestamps_change_no_duration),
        cmocka_unit_test(a_call_may_outlast_the_counter_or_its_reset),
        cmocka_unit_test(trace_that_vanishes_with_no_mark_joins_no_calls),
        cmocka_unit_test(with_no_source_of_tasks_a_call_includes_no_other_tasks),
        cmocka_unit_test(recursion_counts_once_and_a_longjmp_measures_nothing),
        cmocka_unit_test(without_timestamps_durations_are_estimates),
        cmocka_unit_test(loss_in_a_record_makes_no_false_call_or_span),
        cmocka_unit_test(spans_overlap_within_a_unit_and_across_windows),
        cmocka_unit_test(spans_that_all_went_untimed_leave_no_sure_idle_time),
        cmocka_unit_test(other_uses_of_the_ports_are_no_calls),
        cmocka_unit_test(the_graph_nests_and_marks_switches),
        cmocka_unit_test(the_graph_is_cut_by_function_depth_and_duration),
        cmocka_unit_test(loss_closes_open_calls_as_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

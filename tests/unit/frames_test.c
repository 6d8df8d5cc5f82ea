/* Detection of framing, streams and alignment, and recovery from damage. */
#include "probe/base/memory.h"
#include "tests/support/replay.h"
#include "tests/support/scenario.h"
#include "tests/support/unit.h"

#include <string.h>

enum wrapping {
    PLAIN,
    TPIU_DENSE,
    TPIU_SPARSE,
    TPIU_SYNCED,
    OFLOW_SHORT,
    OFLOW_LONG,
    WRAPPING_COUNT
};

static const struct pipeline_options defaults;

static struct bytes wrapped_scenario(enum wrapping wrapping, uint8_t id, struct scenario scenario,
                                     struct truth *truth)
{
    struct bytes trace = scenario_run(&scenario, truth), out;
    const struct tpiu_style style = {.syncs = wrapping == TPIU_SYNCED,
                                     .idleness = wrapping == TPIU_DENSE ? 0 : 40};
    if (wrapping == PLAIN)
        return trace;
    if (wrapping >= OFLOW_SHORT)
        out = encode_oflow(&trace, id, wrapping == OFLOW_SHORT ? 64 : 4094, scenario.seed);
    else
        out = encode_tpiu(&trace, &id, 1, style, scenario.seed);
    bytes_free(&trace);
    return out;
}

static void assert_found(const struct replay *replay, enum wrapping wrapping, uint8_t id)
{
    assert_true(replay->succeeded);
    assert_int_equal(replay->latest->settings.value[SETTING_FRAMING], wrapping == PLAIN ? FRAMING_ITM
                                                                      : wrapping >= OFLOW_SHORT
                                                                          ? FRAMING_OFLOW
                                                                          : FRAMING_TPIU);
    assert_int_equal(replay->latest->settings.value[SETTING_STREAM], wrapping == PLAIN ? 0 : id);
}

static void assert_nothing_invented(const struct figures *figures, const struct truth *truth)
{
    assert_int_equal(figures->interrupt_count, ACTOR_CONTROL);
    for (unsigned actor = 0; actor < ACTOR_CONTROL; actor++) {
        const struct interrupt_figures *row = figures_interrupt(figures, (uint16_t)scenario_ids[actor]);
        const struct actor_truth *real = &truth->actors[actor];
        assert_in_range(row->entries, 1, real->runs);
        assert_in_range((uint64_t)row->self.min.cycles, real->self_min, real->self_max);
        assert_in_range((uint64_t)row->self.max.cycles, real->self_min, real->self_max);
    }
}

static void every_framing_and_id_gives_the_truth(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        const enum wrapping wrapping = seed % WRAPPING_COUNT;
        const uint8_t id = (uint8_t)(1 + seed * 37 % 111);
        struct truth truth;
        struct replay replay;
        struct bytes bytes = wrapped_scenario(
            wrapping, id, (struct scenario){.seed = seed, .cycles = 5000U << seed % 11}, &truth);
        replay_file(&replay, &bytes, defaults, 0);
        assert_found(&replay, wrapping, id);
        assert_int_equal(replay.total->cycles, truth.cycles);
        assert_int_equal(replay.total->losses.events, 0);
        assert_int_equal(measured_runs(replay.total), true_runs(&truth));
        replay_free(&replay);
        bytes_free(&bytes);
    }
}

static void an_oflow_file_may_have_a_signature(void **state)
{
    (void)state;
    struct truth truth;
    struct replay replay;
    struct bytes file = {0},
                 frames = wrapped_scenario(OFLOW_LONG, 1, (struct scenario){.cycles = 200000}, &truth);
    bytes_append(&file, (const uint8_t *)"%%ORBFLOW1.0.0%%", 16);
    bytes_append(&file, frames.data, frames.size);
    replay_file(&replay, &file, defaults, 0);
    assert_found(&replay, OFLOW_LONG, 1);
    assert_int_equal(replay.total->cycles, truth.cycles);
    replay_free(&replay);
    bytes_free(&file);
    bytes_free(&frames);
}

static void a_capture_may_start_at_any_byte(void **state)
{
    (void)state;
    for (enum wrapping wrapping = PLAIN; wrapping < WRAPPING_COUNT; wrapping++) {
        struct truth truth;
        struct bytes bytes =
            wrapped_scenario(wrapping, 1, (struct scenario){.seed = 7, .cycles = 5000000}, &truth);
        /* Lost at the start: the rest of an OFLOW frame, or of the ten TPIU frames between two ids. */
        const uint64_t allowed = wrapping == PLAIN ? 6 : wrapping == OFLOW_LONG ? 200 : 14;
        for (int start = 1; start <= 48; start++) {
            struct replay replay;
            bytes_remove(&bytes, 0, 1);
            replay_file(&replay, &bytes, defaults, 0);
            assert_found(&replay, wrapping, 1);
            assert_int_equal(replay.total->losses.events, 0);
            assert_in_range(measured_runs(replay.total), true_runs(&truth) - allowed, true_runs(&truth));
            assert_nothing_invented(replay.total, &truth);
            replay_free(&replay);
        }
        bytes_free(&bytes);
    }
}

static void damage(struct bytes *bytes, uint64_t *seed, int times)
{
    while (times--) {
        const size_t at = random_between(seed, 0, (uint32_t)bytes->size - 4000);
        const size_t noise = random_between(seed, 0, 3) ? 0 : random_between(seed, 1, 3000);
        for (size_t i = 0; i < noise; i++)
            bytes->data[at + i] = (uint8_t)random_next(seed);
        bytes_remove(bytes, at, random_between(seed, 1, 40));
    }
}

static void events_do_not_depend_on_how_the_input_is_cut(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 36; round++) {
        uint64_t seed = round;
        struct truth truth;
        struct replay whole, cut;
        const struct scenario scenario = {
            .seed = round, .cycles = 8000000, .lost = 3, .delayed = 5, .no_timestamps = round % 7 == 6};
        struct bytes bytes = wrapped_scenario(round % WRAPPING_COUNT, 1, scenario, &truth);
        damage(&bytes, &seed, (int)(round / WRAPPING_COUNT));
        replay_file(&whole, &bytes, defaults, 0);
        assert_true(whole.event_count > 3000);
        for (uint64_t cutting = 14; cutting < 28; cutting += 3) {
            replay_file(&cut, &bytes, defaults, cutting + 14 * round);
            assert_int_equal(cut.event_count, whole.event_count);
            assert_memory_equal(cut.events, whole.events, whole.event_count * sizeof(struct event));
            assert_memory_equal(cut.total->packets, whole.total->packets, sizeof cut.total->packets);
            assert_memory_equal(cut.total->packet_bytes, whole.total->packet_bytes,
                                sizeof cut.total->packet_bytes);
            assert_int_equal(cut.total->late_timestamps, whole.total->late_timestamps);
            assert_int_equal(cut.total->thread_cycles, whole.total->thread_cycles);
            assert_int_equal(cut.total->unknown_cycles, whole.total->unknown_cycles);
            assert_int_equal(measured_runs(cut.total), measured_runs(whole.total));
            replay_free(&cut);
        }
        replay_free(&whole);
        bytes_free(&bytes);
    }
}

static void alignment_is_regained_after_lost_bytes_with_no_sync(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 96; round++) {
        const enum wrapping wrapping = round % WRAPPING_COUNT;
        uint64_t seed = round;
        struct truth truth;
        struct replay replay;
        struct bytes bytes =
            wrapped_scenario(wrapping, 1, (struct scenario){.seed = round, .cycles = 12000000}, &truth);
        bytes_remove(&bytes, random_between(&seed, 3000, 50000), 1 + (size_t)round / WRAPPING_COUNT);
        replay_file(&replay, &bytes, defaults, 0);
        assert_found(&replay, wrapping, 1);
        const uint64_t allowed = wrapping == PLAIN ? 6 : wrapping == OFLOW_LONG ? 320 : 70;
        assert_in_range(measured_runs(replay.total), true_runs(&truth) - allowed, true_runs(&truth));
        replay_free(&replay);
        bytes_free(&bytes);
    }
}

static void the_debris_after_a_gap_names_no_new_interrupt_or_task(void **state)
{
    (void)state;
    /* The ends of an entry to exception 14 and of a PC sample, each with the bytes that came after it. */
    static const struct {
        uint8_t bytes[5];
        size_t size;
    } debris[] = {{{0x0e, 0x10, 0x10}, 3}, {{0x8f, 0x00, 0x08, 0xc0, 0x7c}, 5}};
    static const size_t sizes[] = {150, 300, 3000}; /* of what follows: a slow link brings little */
    struct truth truth;
    struct bytes trace = wrapped_scenario(PLAIN, 1, (struct scenario){.seed = 5, .cycles = 4000000}, &truth);
    for (size_t i = 0; i < COUNT_OF(debris) * COUNT_OF(sizes); i++) {
        for (size_t cut = 9000 + i % case_step(); cut < 9200; cut += case_step()) {
            struct replay replay;
            replay_start(&replay, defaults, TIMING_NONE);
            replay_bytes(&replay, trace.data, 8000);
            replay_note(&replay, RECORD_GAP, GAP_PROBE, 0, NULL);
            replay_bytes(&replay, debris[i % COUNT_OF(debris)].bytes, debris[i % COUNT_OF(debris)].size);
            replay_bytes(&replay, trace.data + cut, sizes[i / COUNT_OF(debris)]);
            replay_end(&replay);
            assert_int_equal(replay.total->interrupt_count, ACTOR_CONTROL);
            assert_int_equal(replay.total->task_count, 3);
            replay_free(&replay);
        }
    }
    bytes_free(&trace);
}

static void slipped_frames_hardly_ever_invent_a_packet(void **state)
{
    (void)state;
    int inventions = 0;
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        struct truth truth;
        struct replay replay;
        struct bytes bytes = wrapped_scenario(TPIU_DENSE + round % 3, 1,
                                              (struct scenario){.seed = round, .cycles = 4000000}, &truth);
        bytes_remove(&bytes, random_between(&seed, 17000, 20000), 1 + (size_t)round % 15);
        replay_file(&replay, &bytes, defaults, 0);
        inventions += replay.total->interrupt_count != ACTOR_CONTROL || replay.total->task_count != 3 ||
                      replay.total->cycles > truth.cycles;
        replay_free(&replay);
        bytes_free(&bytes);
    }
    /* With no checksum, a slip near the end of a frame can leave a few packets that nothing gives away. */
    assert_in_range(inventions, 0, 4);
}

static void a_stray_byte_between_packets_costs_no_packet(void **state)
{
    (void)state;
    struct bytes bytes = {0};
    for (unsigned i = 0; i < 600; i++) {
        if (i == 300)
            bytes_add(&bytes, 0x04);
        encode_exception(&bytes, 1 + i % 3, i % 3 == 2 ? 0 : 15);
        encode_timestamp(&bytes, 99, 0);
    }
    struct replay replay;
    replay_file(&replay, &bytes, defaults, 0);
    assert_int_equal(replay.total->packets[PACKETS_INVALID], 1);
    assert_int_equal(replay.total->cycles, 60000);
    assert_int_equal(measured_runs(replay.total), 200);
    replay_free(&replay);
    bytes_free(&bytes);
}

static void a_noisy_start_is_discarded_and_the_trace_after_it_kept(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 36; round++) {
        const enum wrapping wrapping = round % WRAPPING_COUNT;
        uint64_t seed = round;
        struct truth truth;
        struct replay replay;
        struct bytes bytes = {0},
                     trace = wrapped_scenario(wrapping, 1,
                                              (struct scenario){.seed = round, .cycles = 6000000}, &truth);
        for (uint32_t noise = random_between(&seed, 100, 200U << round / WRAPPING_COUNT * 8 / 5); noise;
             noise--)
            bytes_add(&bytes, (uint8_t)random_next(&seed));
        bytes_add(&bytes, wrapping >= OFLOW_SHORT ? 0 : 0x04);
        bytes_append(&bytes, trace.data, trace.size);
        replay_file(&replay, &bytes, defaults, 0);
        assert_found(&replay, wrapping, 1);
        assert_nothing_invented(replay.total, &truth);
        assert_in_range(measured_runs(replay.total), true_runs(&truth) - 14, true_runs(&truth));
        assert_in_range(replay.total->cycles, truth.cycles - 100000, truth.cycles);
        replay_free(&replay);
        bytes_free(&trace);
        bytes_free(&bytes);
    }
}

static void a_wrong_baud_rate_is_refused_by_name(void **state)
{
    (void)state;
    static const double stretches[] = {0.125, 0.25, 0.33, 0.5, 0.67, 0.8, 0.89, 1.125,
                                       1.25,  1.5,  2,    3,   4,    8,   17.4};
    for (size_t i = 0; i < 4 * COUNT_OF(stretches); i++) {
        struct truth truth;
        struct replay replay;
        const struct scenario scenario = {
            .seed = i, .cycles = 3000000, .no_timestamps = i % 4 == 1, .no_exceptions = i % 4 == 2};
        struct bytes sent = wrapped_scenario(i % 4 == 3 ? TPIU_SPARSE : PLAIN, 1, scenario, &truth);
        struct bytes received = receive_at_wrong_baud(&sent, stretches[i / 4], i);
        replay_file(&replay, &received, defaults, 0);
        if (replay.succeeded || !strstr(replay.error.message, "baud"))
            fail_msg("stretch %g, case %zu: %s", stretches[i / 4], i % 4, replay.error.message);
        replay_free(&replay);
        bytes_free(&sent);
        bytes_free(&received);
    }
}

static void the_itm_is_found_beside_other_streams(void **state)
{
    (void)state;
    uint64_t seed = 5;
    struct truth first, second;
    struct bytes streams[3] = {{0},
                               scenario_run(&(struct scenario){.seed = 1, .cycles = 4000000}, &first),
                               scenario_run(&(struct scenario){.seed = 2, .cycles = 3000000}, &second)};
    for (int i = 0; i < 30000; i++)
        bytes_add(&streams[0], (uint8_t)random_next(&seed));
    struct bytes bytes =
        encode_tpiu(streams, (const uint8_t[]){2, 5, 9}, 3, (struct tpiu_style){.idleness = 5}, seed);
    struct pipeline_options options = {0};
    struct replay replay;

    replay_file(&replay, &bytes, options, 0);
    assert_int_equal(replay.total->cycles, first.cycles);
    assert_non_null(strstr(figures_diagnostic(replay.total, "several-streams")->message, "streams 5 and 9"));
    replay_free(&replay);

    settings_set(&options.overrides, SETTING_STREAM, 9);
    replay_file(&replay, &bytes, options, 0);
    assert_int_equal(replay.total->cycles, second.cycles);
    assert_null(figures_diagnostic(replay.total, "several-streams"));
    replay_free(&replay);

    settings_set(&options.overrides, SETTING_STREAM, 2);
    replay_file(&replay, &bytes, options, 0);
    assert_false(replay.succeeded);
    assert_non_null(strstr(replay.error.message, "no ITM trace on stream 2, but it has on streams 5 and 9"));
    replay_free(&replay);

    for (size_t i = 0; i < COUNT_OF(streams); i++)
        bytes_free(&streams[i]);
    bytes_free(&bytes);
}

static void a_change_of_framing_is_followed(void **state)
{
    (void)state;
    static const enum wrapping pairs[][2] = {{PLAIN, TPIU_SPARSE}, {TPIU_DENSE, PLAIN}, {OFLOW_SHORT, PLAIN}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct truth truth;
        struct replay replay;
        struct bytes bytes = wrapped_scenario(pairs[i][0], 1, (struct scenario){.cycles = 5000000}, &truth);
        struct bytes later = wrapped_scenario(pairs[i][1], 1, (struct scenario){.cycles = 20000000}, &truth);
        bytes_append(&bytes, later.data, later.size);
        replay_file(&replay, &bytes, defaults, 0);
        assert_found(&replay, pairs[i][1], 1);
        assert_true(measured_runs(replay.total) > true_runs(&truth));
        replay_free(&replay);
        bytes_free(&bytes);
        bytes_free(&later);
    }
}

static void a_slow_link_is_decoded_without_waiting_for_more(void **state)
{
    (void)state;
    for (enum wrapping wrapping = PLAIN; wrapping < WRAPPING_COUNT; wrapping++) {
        struct truth truth;
        struct replay replay;
        struct bytes bytes = wrapped_scenario(wrapping, 1, (struct scenario){.cycles = 30000}, &truth);
        replay_start(&replay, (struct pipeline_options){.interval = 1}, TIMING_LOOSE);
        replay_bytes(&replay, bytes.data, bytes.size);
        for (uint64_t tick = 1; tick <= 10; tick++)
            replay_note(&replay, RECORD_HOST_TIME, 0, tick * 100000000, NULL);
        assert_int_equal(replay.latest->state, CAPTURE_LIVE);
        assert_int_equal(replay.total->cycles, truth.cycles);
        replay_free(&replay);
        bytes_free(&bytes);
    }
}

static void feed_with_a_pause(struct replay *replay, const struct bytes *bytes, size_t first, uint64_t ticks)
{
    replay_start(replay, defaults, TIMING_LOOSE);
    replay_bytes(replay, bytes->data, first);
    for (uint64_t tick = 1; tick <= ticks; tick++)
        replay_note(replay, RECORD_HOST_TIME, 0, tick * 100000000, NULL);
    for (size_t at = first; at < bytes->size; at += 512)
        replay_bytes(replay, bytes->data + at, MIN_OF(bytes->size - at, 512));
    replay_end(replay);
}

static void a_pause_after_the_first_bytes_does_not_fix_a_wrong_framing(void **state)
{
    (void)state;
    for (enum wrapping wrapping = PLAIN; wrapping < WRAPPING_COUNT; wrapping++) {
        struct truth truth;
        struct bytes bytes =
            wrapped_scenario(wrapping, 1, (struct scenario){.seed = 3, .cycles = 3000000}, &truth);
        for (size_t first = 1; first < 64; first += 2 * case_step()) {
            struct replay replay;
            feed_with_a_pause(&replay, &bytes, first, 6);
            assert_found(&replay, wrapping, 1);
            assert_int_equal(replay.total->cycles, truth.cycles);
            replay_free(&replay);

            feed_with_a_pause(&replay, &bytes, first, 30);
            assert_found(&replay, wrapping, 1);
            const uint64_t allowed = wrapping == OFLOW_LONG ? 200 : 14;
            assert_in_range(measured_runs(replay.total), true_runs(&truth) - allowed, true_runs(&truth));
            replay_free(&replay);
        }
        bytes_free(&bytes);
    }
}

static void text_on_any_stimulus_port_is_trace(void **state)
{
    (void)state;
    static const char line[] = "tick 12, all is well\n";
    struct bytes text = {0};
    struct replay replay;
    for (int i = 0; i < 40; i++)
        bytes_append(&text, (const uint8_t *)line, sizeof line - 1);
    for (unsigned port = 0; port < 32; port++) {
        struct bytes forms[2] = {{0}};
        for (size_t i = 0; i < text.size; i++)
            encode_stimulus(&forms[0], port, text.data[i], 1);
        forms[1] = encode_oflow(&forms[0], 1, 4094, port);
        for (size_t form = 0; form < COUNT_OF(forms); form++) {
            replay_file(&replay, &forms[form], defaults, 0);
            assert_found(&replay, form ? OFLOW_LONG : PLAIN, 1);
            assert_int_equal(replay.total->packets[PACKETS_INSTRUMENTATION], text.size);
            replay_free(&replay);
            bytes_free(&forms[form]);
        }
    }
    replay_file(&replay, &text, defaults, 0);
    assert_non_null(strstr(replay.error.message, "plain text"));
    replay_free(&replay);
    bytes_free(&text);
}

static void one_run_in_tpiu_frames_is_not_read_as_plain_packets(void **state)
{
    (void)state;
    static const uint8_t frames[] = {0x03, 0x0e, 0x0e, 0x10, 0xc0, 0xe8, 0x06, 0x0e, 0x0e, 0x20, 0xc0,
                                     0xc8, 0x00, 0x0e, 0x00, 0x5a, 0x03, 0x30, 0xc0, 0x08, 0x01, 0x00,
                                     0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00};
    struct bytes bytes = {0};
    struct replay replay;
    bytes_append(&bytes, frames, sizeof frames);
    replay_file(&replay, &bytes, defaults, 0);
    assert_found(&replay, TPIU_SPARSE, 1);
    assert_int_equal(replay.total->cycles, 1211);
    assert_int_equal(figures_interrupt(replay.total, 15)->wall.total_cycles, 201);
    replay_free(&replay);
    bytes_free(&bytes);
}

static void one_damaged_id_is_no_second_core(void **state)
{
    (void)state;
    struct truth truth;
    struct bytes bytes = wrapped_scenario(TPIU_DENSE, 1, (struct scenario){.cycles = 5000000}, &truth);
    unsigned tried = 0;
    for (size_t at = 4096; at < bytes.size && tried < 20; at += 2) {
        if (bytes.data[at] != (1 << 1 | 1))
            continue;
        struct replay replay;
        bytes.data[at] = 85 << 1 | 1;
        replay_file(&replay, &bytes, defaults, 0);
        assert_null(figures_diagnostic(replay.total, "several-streams"));
        replay_free(&replay);
        bytes.data[at] = 1 << 1 | 1;
        tried++;
    }
    assert_int_equal(tried, 20);
    bytes_free(&bytes);
}

static bool follow_every_core(void *context, uint8_t stream, struct step_sink *steps)
{
    (void)context;
    (void)stream;
    return steps;
}

/* The file is read on for the second core, whose trace ends within the range. */
static void a_disconnection_after_a_cores_range_is_not_marked_in_it(void **state)
{
    (void)state;
    struct truth truth;
    struct bytes streams[] = {scenario_run(&(struct scenario){.seed = 1, .cycles = 20000000}, &truth),
                              scenario_run(&(struct scenario){.seed = 2, .cycles = 500000}, &truth)};
    struct bytes bytes = encode_tpiu(streams, (const uint8_t[]){1, 2}, 2, (struct tpiu_style){0}, 1);
    struct pipeline_options options = {.to = {.amount = 1000000, .in_cycles = true},
                                       .other_cores.follow = follow_every_core};
    struct replay replay;
    settings_set(&options.overrides, SETTING_STREAM, 1);
    replay_start(&replay, options, TIMING_NONE);
    replay_bytes(&replay, bytes.data, bytes.size);
    assert_true(replay.going);
    replay_note(&replay, RECORD_LINK, LINK_DOWN, 0, "unplugged");
    replay_end(&replay);
    assert_int_equal(replay.latest->mark_count, 0);
    assert_int_equal(replay.latest->other_cores[0]->mark_count, 1);
    replay_free(&replay);
    bytes_free(&bytes);
    bytes_free(&streams[0]);
    bytes_free(&streams[1]);
}

static void another_core_is_decoded_after_a_gap_while_the_picked_one_is_silent(void **state)
{
    (void)state;
    struct truth truth;
    struct bytes trace = scenario_run(&(struct scenario){.seed = 1, .cycles = 2000000}, &truth);
    struct replay replay;
    replay_start(&replay, (struct pipeline_options){.other_cores.follow = follow_every_core}, TIMING_NONE);
    for (uint8_t id = 1; id <= 2; id++) {
        struct bytes bytes = encode_tpiu(&trace, &id, 1, (struct tpiu_style){.syncs = true}, 1);
        replay_bytes(&replay, bytes.data, bytes.size);
        replay_note(&replay, RECORD_GAP, GAP_LINK, 0, NULL);
        bytes_free(&bytes);
    }
    replay_end(&replay);
    assert_non_null(replay.latest->other_cores[0]);
    assert_int_equal(measured_runs(&replay.latest->other_cores[0]->total), measured_runs(replay.total));
    replay_free(&replay);
    bytes_free(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_framing_and_id_gives_the_truth),
        cmocka_unit_test(an_oflow_file_may_have_a_signature),
        cmocka_unit_test(a_capture_may_start_at_any_byte),
        cmocka_unit_test(events_do_not_depend_on_how_the_input_is_cut),
        cmocka_unit_test(alignment_is_regained_after_lost_bytes_with_no_sync),
        cmocka_unit_test(the_debris_after_a_gap_names_no_new_interrupt_or_task),
        cmocka_unit_test(slipped_frames_hardly_ever_invent_a_packet),
        cmocka_unit_test(a_stray_byte_between_packets_costs_no_packet),
        cmocka_unit_test(a_noisy_start_is_discarded_and_the_trace_after_it_kept),
        cmocka_unit_test(a_wrong_baud_rate_is_refused_by_name),
        cmocka_unit_test(the_itm_is_found_beside_other_streams),
        cmocka_unit_test(a_change_of_framing_is_followed),
        cmocka_unit_test(a_slow_link_is_decoded_without_waiting_for_more),
        cmocka_unit_test(a_pause_after_the_first_bytes_does_not_fix_a_wrong_framing),
        cmocka_unit_test(text_on_any_stimulus_port_is_trace),
        cmocka_unit_test(one_run_in_tpiu_frames_is_not_read_as_plain_packets),
        cmocka_unit_test(one_damaged_id_is_no_second_core),
        cmocka_unit_test(a_disconnection_after_a_cores_range_is_not_marked_in_it),
        cmocka_unit_test(another_core_is_decoded_after_a_gap_while_the_picked_one_is_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

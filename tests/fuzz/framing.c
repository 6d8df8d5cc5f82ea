/*
 * Bytes off the link, through detection, frames, the profile and the instruments to reports. The figures must
 * add up, and must not depend on how the bytes are cut, or on the decoder's fast path.
 *
 * Input: two bytes of options, one for the cuts, and the capture.
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reports.h"
#include "tests/support/replay.h"

#include <stdlib.h>

static struct pipeline_options take_options(struct input *input)
{
    const uint8_t first = take_byte(input), second = take_byte(input);
    struct pipeline_options options = {.interval = first & 4 ? 0.01 : 0, .keeps_history = first & 8};
    struct settings *given = &options.overrides;
    settings_set(given, SETTING_FRAMING, first & 3);
    if (first & 16)
        settings_set(given, SETTING_CLOCK_HZ, 72000000);
    if (first & 32) {
        settings_set(given, SETTING_TASK_SOURCE, TASKS_PORT);
        settings_set(given, SETTING_TASK_INDEX, 1);
    }
    settings_set(given, SETTING_NULL_TASK, (first >> 6U) % 3U);
    settings_set(given, SETTING_STREAM, second & 3);
    settings_set(given, SETTING_PRESCALER, second & 4 ? 64 : 1);
    settings_set(given, SETTING_WANTED_CORE, second >> 3 & 1);
    if (second & 16)
        settings_set(given, SETTING_COUNTERS, ALL_EVENT_COUNTERS);
    options.from = (struct time_span){second & 32 ? 20000 : 0, true};
    options.to = (struct time_span){second & 64 ? 200000 : 0, true};
    return options;
}

static void require_sums(const struct figures *figures)
{
    uint64_t cycles = figures->thread_cycles + figures->unknown_cycles, task_cycles = 0, samples = 0;
    for (size_t i = 0; i < figures->interrupt_count; i++) {
        const struct interrupt_figures *row = &figures->interrupts[i];
        cycles += row->cycles;
        REQUIRE(row->self.total_cycles <= row->wall.total_cycles);
    }
    for (size_t i = 0; i < figures->task_count; i++)
        task_cycles += figures->tasks[i].cycles;
    for (size_t i = 0; i < figures->sample_rows; i++)
        samples += figures->samples[i].count;
    REQUIRE(cycles == figures->cycles);
    REQUIRE(task_cycles <= figures->thread_cycles);
    REQUIRE(samples == figures->sample_total);
}

/* Returns the JSON report or the refusal, to be freed. */
static char *run(struct input capture, struct pipeline_options options, uint64_t cuts)
{
    static struct image_store *store;
    struct replay replay;
    store = store ? store : image_store_open(&replay.error);
    struct bytes bytes = {must_copy(capture.bytes, capture.size, 1), capture.size, capture.size};
    replay_file(&replay, &bytes, options, cuts);
    REQUIRE(replay.latest->state == CAPTURE_ENDED);
    REQUIRE(replay.succeeded || replay.error.message[0]);
    require_sums(replay.total);
    if (replay.succeeded && !cuts)
        report_as_text(replay.latest, store);
    char *result =
        replay.succeeded ? report_as_json(replay.latest, store) : must_strdup(replay.error.message);
    replay_free(&replay);
    bytes_free(&bytes);
    return result;
}

void fuzz_one(struct input input)
{
    struct pipeline_options options = take_options(&input);
    const uint8_t cuts = take_byte(&input);
    char *whole = run(input, options, 0);
    options.sink.every_packet = cuts & 0x80;
    char *in_parts = run(input, options, cuts + 1U);
    require_same_text(whole, in_parts);
    free(whole);
    free(in_parts);
}

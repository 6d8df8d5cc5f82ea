#include "tests/support/replay.h"

#include "probe/base/memory.h"
#include "tests/support/random.h"

#include <stdlib.h>

static void keep_snapshot(void *context, const struct snapshot *snapshot, double due)
{
    struct replay *replay = context;
    (void)due;
    snapshot_release(replay->latest);
    replay->latest = snapshot;
    replay->total = &snapshot->total;
    if (snapshot->windows == replay->window_count)
        return;
    replay->windows =
        must_reserve(replay->windows, &replay->window_capacity, replay->window_count + 1, sizeof(void *));
    replay->windows[replay->window_count++] = snapshot_retain(snapshot);
}

static void keep_events(void *context, const struct event_batch *batch)
{
    struct replay *replay = context;
    replay->events = must_reserve(replay->events, &replay->event_capacity, replay->event_count + batch->count,
                                  sizeof(struct event));
    for (size_t i = 0; batch->in_range && i < batch->count; i++) {
        if (batch->events[i].kind == PACKET_TIMESTAMP)
            continue;
        replay->events[replay->event_count] = batch->events[i];
        replay->events[replay->event_count++].lengths = 0;
    }
}

void replay_record(struct replay *replay, struct record record)
{
    union message_storage storage;
    const struct message message = message_decode(&record, &storage);
    if (replay->going)
        replay->going = pipeline_feed(replay->pipeline, &message);
}

void replay_setting(struct replay *replay, enum setting key, uint64_t value)
{
    struct settings settings = {0};
    uint8_t payload[SETTINGS_MAX_SIZE];
    settings_set(&settings, key, value);
    replay_record(replay,
                  (struct record){RECORD_SETTINGS, (uint32_t)settings_encode(payload, &settings), payload});
}

void replay_start(struct replay *replay, struct pipeline_options options, enum source_timing timing)
{
    *replay = (struct replay){.going = true};
    options.sink.take = keep_events;
    options.sink.context = replay;
    replay->pipeline =
        pipeline_new(&options, (struct pipeline_output){.publish = keep_snapshot, .context = replay});
    replay_setting(replay, SETTING_TIMING, timing);
    replay_setting(replay, SETTING_TASK_SOURCE, TASKS_COMPARATOR);
}

void replay_bytes(struct replay *replay, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += RECORD_MAX_SIZE)
        replay_record(
            replay, (struct record){RECORD_TRACE, (uint32_t)MIN_OF(size - at, RECORD_MAX_SIZE), bytes + at});
}

void replay_note(struct replay *replay, enum record_type type, uint32_t what, uint64_t value,
                 const char *text)
{
    uint8_t payload[NOTE_MAX_SIZE];
    replay_record(replay, note_record(payload, type, what, value, text));
}

void replay_end(struct replay *replay)
{
    replay_note(replay, RECORD_END, 0, 0, NULL);
    replay->succeeded = pipeline_succeeded(replay->pipeline, &replay->error);
}

void replay_free(struct replay *replay)
{
    for (size_t i = 0; i < replay->window_count; i++)
        snapshot_release(replay->windows[i]);
    snapshot_release(replay->latest);
    pipeline_free(replay->pipeline);
    free(replay->windows);
    free(replay->events);
}

void replay_file(struct replay *replay, const struct bytes *bytes, struct pipeline_options options,
                 uint64_t cut_seed)
{
    const uint32_t longest = cut_seed ? 1U << cut_seed % 14 : 0;
    replay_start(replay, options, TIMING_NONE);
    for (size_t at = 0; at < bytes->size;) {
        const size_t option = longest ? random_between(&cut_seed, 1, longest) : SIZE_MAX,
                     part = MIN_OF(option, bytes->size - at);
        replay_bytes(replay, bytes->data + at, part);
        at += part;
    }
    replay_end(replay);
}

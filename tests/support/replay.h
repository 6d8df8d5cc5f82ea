/* Runs bytes through the pipeline, with no thread, and keeps what comes out. */
#ifndef ITMTOP_TESTS_SUPPORT_REPLAY_H
#define ITMTOP_TESTS_SUPPORT_REPLAY_H

#include "src/pipeline/pipeline.h"
#include "tests/support/encoder.h"
#include "tests/support/note.h"

struct replay {
    struct pipeline *pipeline;
    bool going;
    const struct snapshot **windows; /* one for each that closed */
    size_t window_count, window_capacity;
    const struct snapshot *latest;
    const struct figures *total; /* the latest's */
    struct event *events;        /* all in the range but for local timestamps, with no lengths */
    size_t event_count, event_capacity;
    bool succeeded;
    struct error error;
};

/* Tasks come from comparator 0, unless the options say otherwise. */
void replay_start(struct replay *replay, struct pipeline_options options, enum source_timing timing);
void replay_record(struct replay *replay, struct record record);
void replay_bytes(struct replay *replay, const uint8_t *bytes, size_t size);
void replay_note(struct replay *replay, enum record_type type, uint32_t what, uint64_t value,
                 const char *text);
void replay_setting(struct replay *replay, enum setting key, uint64_t value);
void replay_end(struct replay *replay);
void replay_free(struct replay *replay);

/* Start, bytes and end in one. With a seed, the bytes are cut at random; without, only as records must be. */
void replay_file(struct replay *replay, const struct bytes *bytes, struct pipeline_options options,
                 uint64_t cut_seed);

static inline uint64_t measured_runs(const struct figures *figures)
{
    uint64_t runs = 0;
    for (size_t i = 0; i < figures->interrupt_count; i++)
        runs += figures->interrupts[i].measured;
    return runs;
}

#endif

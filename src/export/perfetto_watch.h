/* The Perfetto export's counter tracks for watched variables and event counters. */
#ifndef ITMTOP_SRC_EXPORT_PERFETTO_WATCH_H
#define ITMTOP_SRC_EXPORT_PERFETTO_WATCH_H

#include "src/export/export.h"
#include "src/export/trace_events.h"

/* Zero all but the first two. */
struct watch_tracks {
    struct export_job *job;
    const struct trace_events *out;
    struct wrap_track {
        uint64_t wraps, written_wraps, written_at;
        struct instant last;
    } counters[EVENT_COUNTER_COUNT + PMU_COUNTER_COUNT];
};

/* False if the step is not for them. */
bool watch_tracks_take(struct watch_tracks *tracks, const struct moment *moment);
/* Writes the last totals. */
void watch_tracks_finish(struct watch_tracks *tracks);

#endif

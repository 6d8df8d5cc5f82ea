/* The Perfetto export's tracks for instrumented firmware. */
#ifndef ITMTOP_SRC_EXPORT_PERFETTO_INSTRUMENTS_H
#define ITMTOP_SRC_EXPORT_PERFETTO_INSTRUMENTS_H

#include "src/export/export.h"
#include "src/export/trace_events.h"

/* The tracks from this number on are theirs. */
#define TRACK_INSTRUMENTS 10000

struct instrument_tracks;

struct instrument_tracks *instrument_tracks_new(struct export_job *job, const struct trace_events *out);
/* After the last step. */
void instrument_tracks_finish(struct instrument_tracks *tracks);
void instrument_tracks_free(struct instrument_tracks *tracks);
/* False if the step is no instrument's. */
bool instrument_tracks_take(struct instrument_tracks *tracks, const struct moment *moment);

#endif

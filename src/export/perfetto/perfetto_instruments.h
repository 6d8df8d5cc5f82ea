/* The Perfetto export's tracks for the instruments: calls, spans, event counters and watched variables. */
#ifndef ITMTOP_SRC_EXPORT_PERFETTO_PERFETTO_INSTRUMENTS_H
#define ITMTOP_SRC_EXPORT_PERFETTO_PERFETTO_INSTRUMENTS_H

#include "src/export/export.h"
#include "src/export/perfetto/trace_events.h"

/* The tracks from this number on are theirs. */
#define TRACK_INSTRUMENTS 10000

struct instrument_tracks;

struct instrument_tracks *instrument_tracks_new(struct export_job *job, struct trace_events *events);
/* After the last step: writes the last totals, and frees the tracks. */
void instrument_tracks_finish(struct instrument_tracks *tracks);
/* False if the step is no instrument's. */
bool instrument_tracks_take(struct instrument_tracks *tracks, const struct moment *moment);

#endif

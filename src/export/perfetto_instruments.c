#include "src/export/perfetto_instruments.h"

#include "probe/base/memory.h"
#include "src/export/perfetto_watch.h"
#include "src/query/call_summary.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ID_COUNT = 256,
    TRACK_CALLS = TRACK_INSTRUMENTS,
    TRACK_SPANS = TRACK_CALLS + CONTEXT_COUNT,
};

struct open_calls {
    size_t depth;
    struct instant entered[CALL_DEPTH_LIMIT];
};

struct instrument_tracks {
    struct export_job *job;
    const struct export_core *core;
    const struct trace_events *out;
    struct open_calls *calls[CONTEXT_COUNT]; /* once it has a track */
    struct operation {
        bool has_track;
        struct instant began;
    } operations[SPAN_UNIT_LIMIT][ID_COUNT];
    uint64_t amounts[SPAN_COUNTER_LIMIT], wholes[SPAN_COUNTER_LIMIT];
    struct watch_tracks watch;
};

struct instrument_tracks *instrument_tracks_new(struct export_job *job, const struct trace_events *out)
{
    struct instrument_tracks *tracks = must_calloc(1, sizeof *tracks);
    tracks->job = job;
    tracks->core = job->cores;
    tracks->out = out;
    tracks->watch = (struct watch_tracks){.job = job, .out = out};
    return tracks;
}

void instrument_tracks_finish(struct instrument_tracks *tracks)
{
    watch_tracks_finish(&tracks->watch);
}

void instrument_tracks_free(struct instrument_tracks *tracks)
{
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        free(tracks->calls[context]);
    free(tracks);
}

static struct instant when(const struct moment *moment)
{
    const uint64_t time = moment->step.time - moment->figures[FIGURE_LATENESS];
    return instant_of(time, epoch_seconds(moment->epoch, time));
}

/* What has no true duration gets none. The event is left open. */
static void write_stretch(struct instrument_tracks *tracks, const struct moment *moment, unsigned track,
                          const char *category, const char *raw_name, struct instant from)
{
    char *name = json_quote(raw_name);
    if (moment->step.detail & STEP_MEASURED) {
        trace_events_slice(tracks->out, track, category, name, from, when(moment));
        fprintf(tracks->out->to, ",\"args\":{\"wall_cycles\":%" PRIu64, moment->figures[FIGURE_WALL]);
    } else {
        trace_events_instant(tracks->out, track, "unmeasured", name, from);
        fputs(",\"args\":{\"measured\":false", tracks->out->to);
    }
    tracks->job->written++;
    free(name);
}

static struct open_calls *calls_of(struct instrument_tracks *tracks, uint16_t context)
{
    if (tracks->calls[context])
        return tracks->calls[context];
    struct name_buffer buffer;
    char name[sizeof buffer.text + 16];
    snprintf(name, sizeof name, "Calls in %s",
             name_context(tracks->core->names, &tracks->core->snapshot->total, context, &buffer));
    trace_events_name_track(tracks->out, TRACK_CALLS + context, name);
    return tracks->calls[context] = must_calloc(1, sizeof(struct open_calls));
}

static void take_call(struct instrument_tracks *tracks, const struct moment *moment)
{
    const struct step *step = &moment->step;
    if (!tracks->core->selected.contexts[step->context]) {
        tracks->job->skipped += step->kind == STEP_RETURN;
        return;
    }
    struct open_calls *calls = calls_of(tracks, step->context);
    if (step->kind == STEP_CALL) {
        if (calls->depth < CALL_DEPTH_LIMIT)
            calls->entered[calls->depth++] = when(moment);
        return;
    }
    struct name_buffer buffer;
    const struct hot_function code =
        called_code(tracks->core->store, moment->build, step->value, moment->build);
    const bool has_entry = calls->depth && !(step->detail & STEP_ORPHAN);
    write_stretch(tracks, moment, TRACK_CALLS + step->context, "call", name_function(&code, &buffer),
                  has_entry ? calls->entered[--calls->depth] : when(moment));
    if (step->detail & STEP_MEASURED)
        fprintf(tracks->out->to, ",\"own_cycles\":%" PRIu64, moment->figures[FIGURE_OWN]);
    fputc('}', tracks->out->to);
    trace_events_end(tracks->out);
}

/* Operations that overlap need a track each. */
static void take_span(struct instrument_tracks *tracks, const struct moment *moment)
{
    const struct step *step = &moment->step;
    const char *unit = tracks->core->snapshot->total.measurements.spans[step->context].name;
    const unsigned track = TRACK_SPANS + (unsigned)step->context * ID_COUNT + step->value;
    struct operation *operation = &tracks->operations[step->context][step->value];
    if (!operation->has_track) {
        char name[SPAN_NAME_SIZE + 16];
        snprintf(name, sizeof name, step->value ? "%s #%" PRIu32 : "%s", unit, step->value);
        trace_events_name_track(tracks->out, track, name);
    }
    if (step->kind == STEP_SPAN_BEGIN || step->detail & STEP_ORPHAN || !operation->has_track)
        *operation = (struct operation){true, when(moment)};
    if (step->kind == STEP_SPAN_BEGIN)
        return;
    write_stretch(tracks, moment, track, "span", unit, operation->began);
    fputc('}', tracks->out->to);
    trace_events_end(tracks->out);
}

static void write_total(struct instrument_tracks *tracks, const struct moment *moment, const char *unit,
                        const char *counter, uint64_t total)
{
    char raw[2 * SPAN_NAME_SIZE + 4];
    snprintf(raw, sizeof raw, "%s: %s", unit, counter);
    char *name = json_quote(raw);
    trace_events_counter(tracks->out, name, when(moment), (double)total);
    free(name);
}

static void take_count(struct instrument_tracks *tracks, const struct moment *moment)
{
    const struct measurements *measured = &tracks->core->snapshot->total.measurements;
    const uint16_t row = moment->step.context;
    const struct span_counter *counter = &measured->span_counters[row];
    const char *unit = measured->spans[counter->unit].name;
    write_total(tracks, moment, unit, counter->name, tracks->amounts[row] += moment->step.value);
    if (counter->whole_name[0])
        write_total(tracks, moment, unit, counter->whole_name,
                    tracks->wholes[row] += moment->figures[FIGURE_WHOLE]);
    tracks->job->written++;
}

bool instrument_tracks_take(struct instrument_tracks *tracks, const struct moment *moment)
{
    switch (moment->step.kind) {
    case STEP_CALL:
    case STEP_RETURN:
        take_call(tracks, moment);
        return true;
    case STEP_SPAN_BEGIN:
    case STEP_SPAN_END:
        take_span(tracks, moment);
        return true;
    case STEP_SPAN_COUNT:
        take_count(tracks, moment);
        return true;
    default:
        return watch_tracks_take(&tracks->watch, moment);
    }
}

#include "src/export/perfetto/perfetto_instruments.h"

#include "probe/base/memory.h"
#include "src/format/watch_words.h"
#include "src/query/call_summary.h"
#include "src/query/names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    ID_COUNT = 256,
    MOST_POINTS = 2000, /* of an event counter, which may wrap every 256 cycles */
    TRACK_CALLS = TRACK_INSTRUMENTS,
    TRACK_SPANS = TRACK_CALLS + CONTEXT_COUNT,
};

struct open_calls {
    size_t depth;
    struct instant entered[CALL_DEPTH_LIMIT];
};

struct instrument_tracks {
    struct export_job *job;
    struct trace_events *events;
    const struct export_core *core;
    struct open_calls *calls[CONTEXT_COUNT]; /* once it has a track */
    struct operation {
        bool has_track;
        struct instant began;
    } operations[SPAN_UNIT_LIMIT][ID_COUNT];
    uint64_t amounts[SPAN_COUNTER_LIMIT], wholes[SPAN_COUNTER_LIMIT];
    struct wrap_track {
        uint64_t wraps, written_wraps, written_at;
        struct instant last;
    } counters[EVENT_COUNTER_COUNT + PMU_COUNTER_COUNT];
};

struct instrument_tracks *instrument_tracks_new(struct export_job *job, struct trace_events *events)
{
    struct instrument_tracks *tracks = must_calloc(1, sizeof *tracks);
    tracks->job = job;
    tracks->events = events;
    tracks->core = job->cores;
    return tracks;
}

static struct instant when(const struct moment *moment)
{
    const uint64_t time = moment->step.time - moment->figures[FIGURE_LATENESS];
    return instant_of(time, epoch_seconds(moment->epoch, time));
}

/* What has no true duration gets none. */
static void write_stretch(struct instrument_tracks *tracks, const struct moment *moment, unsigned track,
                          const char *category, const char *name, struct instant from, struct event_arg more)
{
    if (moment->step.detail & STEP_MEASURED)
        trace_events_slice(tracks->events, track, category, name, from, when(moment),
                           EVENT_ARGS(arg_number("wall_cycles", moment->figures[FIGURE_WALL]), more));
    else
        trace_events_instant(tracks->events, track, "unmeasured", name, from,
                             EVENT_ARGS(arg_flag("measured", false), more));
    tracks->job->written++;
}

static struct open_calls *calls_of(struct instrument_tracks *tracks, uint16_t context)
{
    if (tracks->calls[context])
        return tracks->calls[context];
    struct name_buffer buffer;
    char name[sizeof buffer.text + 16];
    snprintf(name, sizeof name, "Calls in %s",
             name_context(tracks->core->names, &tracks->core->snapshot->total, context, &buffer));
    trace_events_name_track(tracks->events, TRACK_CALLS + context, name);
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
        const struct instant at =
            calls->depth ? trace_events_inside(tracks->events, when(moment), calls->entered[calls->depth - 1])
                         : when(moment);
        if (calls->depth < CALL_DEPTH_LIMIT)
            calls->entered[calls->depth++] = at;
        return;
    }
    struct name_buffer buffer;
    const struct hot_function code =
        called_code(tracks->core->store, moment->build, step->value, moment->build);
    const bool has_entry = calls->depth && !(step->detail & STEP_ORPHAN);
    const bool is_late = step->detail & STEP_MATCHED && step->detail & STEP_LATE;
    write_stretch(tracks, moment, TRACK_CALLS + step->context, "call", name_function(&code, &buffer),
                  has_entry ? calls->entered[--calls->depth] : when(moment),
                  arg_number_if(is_late || step->detail & STEP_MEASURED ? "own_cycles" : NULL, !is_late,
                                moment->figures[FIGURE_OWN]));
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
        trace_events_name_track(tracks->events, track, name);
    }
    if (step->kind == STEP_SPAN_BEGIN || step->detail & STEP_ORPHAN || !operation->has_track)
        *operation = (struct operation){true, when(moment)};
    if (step->kind == STEP_SPAN_BEGIN)
        return;
    write_stretch(tracks, moment, track, "span", unit, operation->began, (struct event_arg){0});
}

static void write_total(struct instrument_tracks *tracks, const struct moment *moment, const char *unit,
                        const char *counter, uint64_t total)
{
    char name[2 * SPAN_NAME_SIZE + 4];
    snprintf(name, sizeof name, "%s: %s", unit, counter);
    trace_events_counter(tracks->events, name, when(moment), (double)total);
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

static void write_wraps(struct instrument_tracks *tracks, size_t index)
{
    struct wrap_track *track = &tracks->counters[index];
    const bool is_pmu = index >= EVENT_COUNTER_COUNT;
    char name[64];
    if (is_pmu)
        snprintf(name, sizeof name, "PMU counter %zu, overflows", index - EVENT_COUNTER_COUNT);
    else
        snprintf(name, sizeof name, "%s, counted", event_counter_meaning((enum event_counter)index));
    trace_events_counter(tracks->events, name, track->last,
                         (double)track->wraps * (is_pmu ? 1 : COUNTS_IN_A_WRAP));
    track->written_wraps = track->wraps;
    track->written_at = track->last.cycle;
    tracks->job->written++;
}

static bool take_wraps(struct instrument_tracks *tracks, uint32_t wrapped, struct instant now)
{
    const struct cycle_range range = step_spool_range(tracks->core->spool);
    for (size_t i = 0; i < COUNT_OF(tracks->counters); i++) {
        struct wrap_track *track = &tracks->counters[i];
        if (!(wrapped >> i & 1))
            continue;
        track->last = now;
        if (!track->wraps++ || now.cycle - track->written_at > (range.to - range.from) / MOST_POINTS)
            write_wraps(tracks, i);
    }
    return wrapped;
}

/* The format has no NaN and no infinity. */
static bool take_value(struct instrument_tracks *tracks, const struct moment *moment)
{
    const struct measurements *measured = &tracks->core->snapshot->total.measurements;
    const uint64_t row = moment->figures[FIGURE_VARIABLE];
    if (!row || row > measured->variable_count)
        return false;
    const struct variable_figures *variable = &measured->variables[row - 1];
    const double number = value_number(variable->form, moment->step.value);
    if (!isfinite(number))
        return false;
    trace_events_counter(tracks->events, variable->name, when(moment), number);
    tracks->job->written++;
    return true;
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
    case STEP_COUNTER:
        return take_wraps(tracks, moment->step.value & ALL_EVENT_COUNTERS, when(moment));
    case STEP_PMU:
        return take_wraps(tracks, moment->step.value << EVENT_COUNTER_COUNT, when(moment));
    default:
        return moment->step.kind == STEP_DATA && take_value(tracks, moment);
    }
}

void instrument_tracks_finish(struct instrument_tracks *tracks)
{
    for (size_t i = 0; i < COUNT_OF(tracks->counters); i++)
        if (tracks->counters[i].wraps != tracks->counters[i].written_wraps)
            write_wraps(tracks, i);
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        free(tracks->calls[context]);
    free(tracks);
}

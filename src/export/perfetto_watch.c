#include "src/export/perfetto_watch.h"

#include "probe/base/memory.h"
#include "src/format/watch_words.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_POINTS = 2000 /* of a counter, which may wrap every 256 cycles */
};

static void write_wraps(struct watch_tracks *tracks, size_t index)
{
    struct wrap_track *track = &tracks->counters[index];
    const bool is_pmu = index >= EVENT_COUNTER_COUNT;
    char name[64];
    if (is_pmu)
        snprintf(name, sizeof name, "\"PMU counter %zu, overflows\"", index - EVENT_COUNTER_COUNT);
    else
        snprintf(name, sizeof name, "\"%s, counted\"", event_counter_meaning((enum event_counter)index));
    trace_events_counter(tracks->out, name, track->last,
                         (double)track->wraps * (is_pmu ? 1 : COUNTS_IN_A_WRAP));
    track->written_wraps = track->wraps;
    track->written_at = track->last.cycle;
    tracks->job->written++;
}

static void take_wraps(struct watch_tracks *tracks, uint32_t wrapped, struct instant now)
{
    const struct cycle_range range = step_spool_range(tracks->job->cores->spool);
    for (size_t i = 0; i < COUNT_OF(tracks->counters); i++) {
        struct wrap_track *track = &tracks->counters[i];
        if (!(wrapped >> i & 1))
            continue;
        track->last = now;
        if (!track->wraps++ || now.cycle - track->written_at > (range.to - range.from) / MOST_POINTS)
            write_wraps(tracks, i);
    }
}

/* The format has no NaN and no infinity. */
static bool take_value(struct watch_tracks *tracks, const struct moment *moment, struct instant now)
{
    const struct measurements *measured = &tracks->job->cores->snapshot->total.measurements;
    const uint64_t row = moment->figures[FIGURE_VARIABLE];
    if (!row || row > measured->variable_count)
        return false;
    const struct variable_figures *variable = &measured->variables[row - 1];
    const double number = value_number(variable->form, moment->step.value);
    if (!isfinite(number))
        return false;
    char *name = json_quote(variable->name);
    trace_events_counter(tracks->out, name, now, number);
    free(name);
    tracks->job->written++;
    return true;
}

bool watch_tracks_take(struct watch_tracks *tracks, const struct moment *moment)
{
    const struct step *step = &moment->step;
    const struct instant now = instant_of(step->time, epoch_seconds(moment->epoch, step->time));
    const uint32_t wrapped = step->kind == STEP_COUNTER ? step->value & ALL_EVENT_COUNTERS
                             : step->kind == STEP_PMU   ? step->value << EVENT_COUNTER_COUNT
                                                        : 0;
    if (wrapped)
        take_wraps(tracks, wrapped, now);
    return wrapped || (step->kind == STEP_DATA && take_value(tracks, moment, now));
}

void watch_tracks_finish(struct watch_tracks *tracks)
{
    for (size_t i = 0; i < COUNT_OF(tracks->counters); i++)
        if (tracks->counters[i].wraps != tracks->counters[i].written_wraps)
            write_wraps(tracks, i);
}

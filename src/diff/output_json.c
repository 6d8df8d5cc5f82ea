#include "src/diff/difference.h"

#include "src/diff/caller_changes.h"
#include "src/diff/state_changes.h"
#include "src/format/json_fields.h"
#include "src/query/fault_json.h"
#include "src/query/kernel_json.h"

#include <math.h>

enum {
    DIFF_FORMAT = 1
};

static json_t *finish_change(json_t *object, const struct change *change)
{
    const bool tested =
        change->significance == CHANGE_WITHIN_NOISE || change->significance == CHANGE_BEYOND_NOISE;
    put(object, "noise", tested ? real(change->noise) : json_null());
    put(object, "within_noise",
        tested ? json_boolean(change->significance == CHANGE_WITHIN_NOISE) : json_null());
    return object;
}

static json_t *real_change(const struct change *change)
{
    json_t *object = json_object();
    put_figure(object, "a", change->before);
    put_figure(object, "b", change->after);
    put_figure(object, "change", change->difference);
    return finish_change(object, change);
}

static json_t *whole_change(const struct change *change)
{
    const long long before = llround(change->before.value), after = llround(change->after.value);
    json_t *object = json_object();
    put_with_error(object, "a", json_integer(before), change->before.certainty, ceil(change->before.error));
    put_with_error(object, "b", json_integer(after), change->after.certainty, ceil(change->after.error));
    put_with_error(object, "change", json_integer(after - before), change->difference.certainty,
                   ceil(change->difference.error));
    return finish_change(object, change);
}

/* The key of a duration in seconds is that in cycles, with "_seconds" for "_cycles". */
static void put_change(json_t *row, struct measure measure, const struct change *change)
{
    const char *key = measure.metric->json, *unit = strstr(key, "_cycles");
    char renamed[64];
    if (measure.in_seconds) {
        snprintf(renamed, sizeof renamed, "%.*s_seconds%s", (int)(unit - key), key, unit + strlen("_cycles"));
        key = renamed;
    }
    const bool is_whole = (measure.metric->unit == METRIC_DURATION && !measure.in_seconds) ||
                          measure.metric->unit == METRIC_COUNT;
    json_t *holder = json_holder(row, &key, true);
    put(holder, key, is_whole ? whole_change(change) : real_change(change));
}

static json_t *rows_of(const struct difference *difference, enum section section)
{
    static const char *const presences[] = {[PRESENCE_BOTH] = "both",
                                            [PRESENCE_NEW] = "new",
                                            [PRESENCE_GONE] = "gone",
                                            [PRESENCE_UNKNOWN] = NULL};
    const struct changed_rows *rows = &difference->sections[section];
    json_t *array = json_array();
    for (const struct changed_row *changed = rows->rows; changed < rows->rows + rows->count; changed++) {
        json_t *row = add_row(array);
        put(row, "name", text(changed->name));
        put(row, "presence", text(presences[changed->presence]));
        put(row, "parts",
            json_pack("{s:o,s:o}", "a", whole(changed->parts[0]), "b", whole(changed->parts[1])));
        if (section == SECTION_FUNCTIONS)
            put(row, "share", real_change(&changed->changes[MEASURE_LOAD]));
        for (size_t i = 0; section != SECTION_FUNCTIONS && i < rows->measures.count; i++)
            put_change(row, rows->measures.items[i], &changed->changes[i]);
    }
    return array;
}

static json_t *side(const struct snapshot *snapshot, struct image_store *store)
{
    const struct figures *total = &snapshot->total;
    const uint64_t clock = snapshot_clock(snapshot);
    json_t *object = json_object();
    put(object, "name", text(snapshot->source));
    put(object, "clock_hz", whole_if(clock, clock));
    put(object, "cycles", whole_if(total->timed, total->cycles));
    put_length(object, "seconds", total);
    put(object, "samples", whole(total->sample_total));
    put(object, "fault_count", whole(snapshot_faults_in_all(snapshot)));
    put(object, "faults", faults_json(snapshot, store));
    kernel_json_put(object, snapshot, store);
    put(object, "diagnostics", diagnostics(total));
    return object;
}

void diff_print_json(FILE *to, const struct difference *difference)
{
    json_t *report = json_object(), *load = json_object();
    put(load, "cpu", real_change(&difference->cpu_load));
    put(load, "interrupts", real_change(&difference->interrupt_load));
    put(load, "sleep", real_change(&difference->sleep_load));
    put(report, "format", whole(DIFF_FORMAT));
    put(report, "a", side(difference->sides[0].snapshot, difference->sides[0].store));
    put(report, "b", side(difference->sides[1].snapshot, difference->sides[1].store));
    put(report, "confidence", real(CONFIDENCE));
    put(report, "load", load);
    put(report, "switch_rate_hz", real_change(&difference->switch_rate));
    put(report, "interrupts", rows_of(difference, SECTION_INTERRUPTS));
    put(report, "tasks", rows_of(difference, SECTION_TASKS));
    put(report, "functions", rows_of(difference, SECTION_FUNCTIONS));
    put(report, "timed_functions", rows_of(difference, SECTION_TIMED));
    put(report, "callers", caller_changes_json(difference->sides));
    state_changes_put(report, difference->sides);
    put(report, "diagnostics",
        diagnostics(&(struct figures){.diagnostics = difference->diagnostics.items,
                                      .diagnostic_count = difference->diagnostics.count}));
    print_json(to, report);
}

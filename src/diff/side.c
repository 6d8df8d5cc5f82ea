#include "src/diff/side.h"

#include "probe/base/memory.h"
#include "src/diff/apportion.h"
#include "src/diff/timed_noise.h"
#include "src/elf/demangle.h"
#include "src/query/derived.h"
#include "src/query/names.h"
#include "src/snapshot/timed_function.h"
#include "src/symbols/image_store.h"

#include <stdlib.h>
#include <string.h>

/* Each takes a pass over all samples, and the rest have under half a percent each. */
#define APPORTIONED_FUNCTIONS 200
/* How the names of the monitor's routines begin, whose time is no change of the firmware. */
#define MONITOR_FUNCTIONS "itmtop_monitor_"

static struct measures measures_of(enum section section)
{
    const struct metric_table *table = section == SECTION_TASKS   ? &task_metrics
                                       : section == SECTION_TIMED ? &timed_metrics
                                                                  : &interrupt_metrics;
    struct measures measures = {section == SECTION_FUNCTIONS ? NULL : table,
                                {{metric_named(table, section == SECTION_TIMED ? "rate" : "load"), false}},
                                1};
    for (const struct metric *metric = table->metrics;
         measures.table && metric < table->metrics + table->count; metric++) {
        if (metric->is_judged && metric != measures.items[MEASURE_LOAD].metric)
            measures.items[measures.count++] = (struct measure){metric, false};
        if (metric->is_judged && metric->unit == METRIC_DURATION)
            measures.items[measures.count++] = (struct measure){metric, true};
    }
    return measures;
}

static struct entry *add_entry(struct entries *entries, char *name)
{
    entries->rows[entries->count] = (struct entry){
        .name = name, .parts = 1, .readings = must_calloc(entries->measures.count, sizeof(struct reading))};
    return &entries->rows[entries->count++];
}

static struct reading in_seconds(struct reading cycles, struct duration duration)
{
    const double scale = duration.cycles > 0 ? duration.seconds / duration.cycles : 0;
    if (duration.seconds < 0 || !duration.certainty)
        return (struct reading){0};
    return (struct reading){duration_in_seconds(duration),
                            cycles.margin * scale,
                            cycles.down * scale,
                            cycles.up * scale,
                            cycles.unbounded,
                            cycles.has_few_runs};
}

/* `data` is the struct of an interrupt's, a task's or a timed function's figures. */
static void read_row(const struct entries *entries, const struct noise *noise, const void *data,
                     uint16_t context, struct reading *readings)
{
    const struct metric_table *table = entries->measures.table;
    const struct metric_row row = {&(struct metric_source){.figures = noise->figures}, 0, data, context};
    for (size_t i = 0; i < entries->measures.count; i++) {
        const struct measure *measure = &entries->measures.items[i];
        readings[i] =
            measure->in_seconds
                ? in_seconds(readings[i - 1], metric_duration(metric_get(table, measure->metric, &row)))
            : measure->metric->of_wakes.size ? timed_noise_read_wakes(noise, measure->metric, &row)
            : table == &timed_metrics        ? timed_noise_read(noise, measure->metric, &row)
                                             : noise_read_metric(noise, table, measure->metric, &row);
    }
}

static struct figure nothing_like(struct figure figure)
{
    return (struct figure){0, figure.certainty, figure.error};
}

static void collect_interrupts(struct entries *entries, const struct side *side, const struct noise *noise)
{
    const struct figures *total = noise->figures;
    const struct firmware *firmware = image_store_names(side->store, side->snapshot->build);
    entries->rows = must_calloc(total->interrupt_count + 1, sizeof *entries->rows);
    for (const struct interrupt_figures *row = total->interrupts;
         row < total->interrupts + total->interrupt_count; row++) {
        if (!side->selected.contexts[row->number] || row->is_monitor)
            continue;
        struct name_buffer buffer;
        const char *name = name_interrupt_row(firmware, row, &buffer);
        struct entry *entry = add_entry(entries, without_clone_suffix(name));
        entry->number = row->number;
        entry->named = firmware_handler(firmware, row->number, &row->vector.handlers).names[0];
        read_row(entries, noise, row, row->number, entry->readings);
    }
    const struct interrupt_figures absent = derived_absent_interrupt(total);
    read_row(entries, noise, &absent, CONTEXT_UNKNOWN, entries->absent.readings);
}

static void collect_tasks(struct entries *entries, const struct side *side, const struct noise *noise)
{
    const struct figures *total = noise->figures;
    const struct firmware *firmware = image_store_names(side->store, side->snapshot->build);
    entries->rows = must_calloc(total->task_count + 1, sizeof *entries->rows);
    for (const struct task_figures *row = total->tasks; row < total->tasks + total->task_count; row++) {
        struct name_buffer buffer;
        if (side->selected.contexts[row->context])
            read_row(entries, noise, row, row->context,
                     add_entry(entries, must_strdup(name_context(firmware, total, row->context, &buffer)))
                         ->readings);
    }
    if (total->task_count)
        read_row(entries, noise,
                 &(struct task_figures){.load = nothing_like(total->tasks[0].load),
                                        .switch_rate = nothing_like(total->switch_rate),
                                        .switches = nothing_like(total->switches)},
                 CONTEXT_UNKNOWN, entries->absent.readings);
}

/* Neither a copy's suffix nor the label of a file or an earlier build means the same in another capture. */
static void collect_functions(struct entries *entries, const struct side *side, const struct noise *noise)
{
    struct hot_functions hot = selection_functions(&side->selected, noise->figures, side->store);
    const struct firmware *firmware = image_store_names(side->store, side->snapshot->build);
    const struct context_weights weights = apportion_weigh(noise->figures, &hot);
    entries->rows = must_calloc(hot.count + 1, sizeof *entries->rows);
    for (struct hot_function *row = hot.rows; row < hot.rows + hot.count; row++) {
        if (!row->function && (row->address == ADDRESS_SLEEP || row->address == ADDRESS_PROHIBITED))
            continue;
        if (row->function && strncmp(row->function->name, MONITOR_FUNCTIONS, strlen(MONITOR_FUNCTIONS)) == 0)
            continue;
        struct name_buffer buffer;
        row->outdated = false;
        struct entry *entry = add_entry(
            entries, without_clone_suffix(row->function ? row->function->name : name_function(row, &buffer)));
        entry->named = row->function;
        entry->readings[MEASURE_LOAD] = noise_read_function(noise, row, side->selected.all);
        if (side->selected.all && entries->count <= APPORTIONED_FUNCTIONS) {
            entry->apportioned = apportion_share(noise, &weights, &hot, row);
            entry->context_load = noise_read_context(noise, row->context);
            entry->context = must_strdup(name_context(firmware, noise->figures, row->context, &buffer));
        }
    }
    entries->absent.readings[MEASURE_LOAD] =
        noise_read_function(noise, &(struct hot_function){.address = ADDRESS_OTHER}, side->selected.all);
    hot_functions_free(&hot);
}

static void collect_timed(struct entries *entries, const struct side *side, const struct noise *noise)
{
    const struct measurements *measured = &noise->figures->measurements;
    entries->rows = must_calloc(measured->timed_count + 1, sizeof *entries->rows);
    for (size_t i = 0; i < measured->timed_count && side->selected.all; i++)
        read_row(entries, noise, &measured->timed[i], CONTEXT_ANY,
                 add_entry(entries, without_clone_suffix(measured->timed[i].name))->readings);
}

static int by_name(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    const int order = strcmp(a->name, b->name);
    return order ? order : a->number - b->number;
}

/* Namesakes often run together, so their margins add up in full. Their durations do not add up. */
static void absorb(const struct measures *measures, struct entry *sum, const struct entry *part)
{
    for (size_t measure = 0; measure < measures->count; measure++) {
        struct reading *into = &sum->readings[measure];
        const struct reading *from = &part->readings[measure];
        into->figure = derived_sum(into->figure, from->figure);
        into->margin += from->margin;
        into->unbounded |= from->unbounded;
        into->down += from->down;
        into->up += from->up;
        if (measures->items[measure].metric->unit == METRIC_DURATION)
            *into = (struct reading){0};
    }
    sum->apportioned = (struct reading){0};
    sum->parts++;
    free(part->context);
    free(part->name);
    free(part->readings);
}

struct entries side_collect(const struct side *side, const struct noise *noise, enum section section)
{
    struct entries entries = {.measures = measures_of(section)};
    entries.absent.readings = must_calloc(entries.measures.count, sizeof(struct reading));
    if (section == SECTION_INTERRUPTS)
        collect_interrupts(&entries, side, noise);
    else if (section == SECTION_TASKS)
        collect_tasks(&entries, side, noise);
    else if (section == SECTION_TIMED)
        collect_timed(&entries, side, noise);
    else
        collect_functions(&entries, side, noise);
    qsort(entries.rows, entries.count, sizeof *entries.rows, by_name);
    /* Percentiles cannot be added up, so interrupts stay apart. */
    if (section == SECTION_INTERRUPTS)
        return entries;
    size_t kept = 0;
    for (size_t i = 0; i < entries.count; i++) {
        if (kept && strcmp(entries.rows[kept - 1].name, entries.rows[i].name) == 0)
            absorb(&entries.measures, &entries.rows[kept - 1], &entries.rows[i]);
        else
            entries.rows[kept++] = entries.rows[i];
    }
    entries.count = kept;
    return entries;
}

void entries_free(const struct entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        free(entries->rows[i].name);
        free(entries->rows[i].context);
        free(entries->rows[i].readings);
    }
    free(entries->absent.readings);
    free(entries->rows);
}

bool sides_select(const struct selection *selection, struct side sides[2], struct error *error)
{
    for (size_t i = 0; i < 2 && !selection->count; i++)
        selection_resolve(selection, sides[i].snapshot, sides[i].store, &sides[i].selected, error);
    for (size_t i = 0; i < selection->count; i++) {
        const char *name = selection->names[i];
        if (!(selection_find(name, sides[0].snapshot, sides[0].store, &sides[0].selected) +
              selection_find(name, sides[1].snapshot, sides[1].store, &sides[1].selected)))
            return error_set(error,
                             "--only names %.300s, but no interrupt or task of that name has run in either "
                             "input. itmtop report lists those that have.",
                             name);
    }
    /* A side with no ELF file knows an interrupt only by its number. */
    for (size_t i = 0; i < 2; i++)
        if (!image_store_firmware(sides[i].store, sides[i].snapshot->build))
            for (size_t number = 0; number < EXCEPTION_COUNT; number++)
                sides[i].selected.contexts[number] |= sides[!i].selected.contexts[number];
    return true;
}

#include "src/export/perfetto/perfetto_sweeps.h"

#include "probe/base/memory.h"
#include "src/export/perfetto/perfetto_instruments.h"
#include "src/query/names.h"

#include <stdlib.h>
#include <string.h>

/* The tracks before these are the contexts' own. */
#define TRACK_WORST_RUNS (TRACK_INSTRUMENTS - EXCEPTION_COUNT)

struct writer {
    struct export_job *job;
    struct trace_events *events;
    const struct export_core *core;
    const struct placed_sweep *placed;
    bool has_track[EXCEPTION_COUNT];
    /* By the rows of the figures. One name may have several addresses, and so several rows in a sweep. */
    uint64_t amounts[SPAN_COUNTER_LIMIT], wholes[SPAN_COUNTER_LIMIT];
    bool is_summed[SPAN_UNIT_LIMIT];
};

/* `cycles` are from the sweep's start. */
static struct instant instant_in(const struct writer *writer, uint64_t cycles)
{
    const uint64_t time = writer->placed->start + cycles;
    return instant_of(time, epoch_seconds(writer->placed->epoch, time));
}

static void write_counter(const struct writer *writer, const char *subject, const char *figure, double value)
{
    char name[sizeof(struct name_buffer) + 2 * SPAN_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", subject, figure);
    trace_events_counter(writer->events, name, instant_in(writer, 0), value);
    writer->job->written++;
}

static double percent_of(const struct writer *writer, uint64_t cycles)
{
    return 100 * (double)cycles / (double)writer->placed->sweep->head.cycles;
}

static void write_worst_run(struct writer *writer, const struct summed_interrupt *row, const char *name)
{
    const unsigned track = TRACK_WORST_RUNS + (unsigned)row->number;
    if (!writer->has_track[row->number]) {
        char title[sizeof(struct name_buffer) + 32];
        snprintf(title, sizeof title, "%s, worst of each sweep", name);
        trace_events_name_track(writer->events, track, title);
    }
    writer->has_track[row->number] = true;
    trace_events_slice(writer->events, track, "worst", name, instant_in(writer, row->worst_entry),
                       instant_in(writer, row->worst_entry + row->worst_wall),
                       EVENT_ARGS(arg_number("wall_cycles", row->worst_wall),
                                  arg_number("self_cycles", row->self.max),
                                  arg_number("worst_of", row->self.count)));
    writer->job->written++;
}

static void write_interrupts(struct writer *writer)
{
    const struct sweep *sweep = writer->placed->sweep;
    const struct figures *total = &writer->core->snapshot->total;
    const struct summed_interrupt *rows[EXCEPTION_COUNT] = {0};
    uint64_t cycles = 0;
    for (size_t i = 0; i < sweep->interrupt_count; i++)
        rows[sweep->interrupts[i].number] = &sweep->interrupts[i];
    for (const struct interrupt_figures *known = total->interrupts;
         known < total->interrupts + total->interrupt_count; known++) {
        const struct summed_interrupt *row = rows[known->number];
        const bool is_wanted = writer->core->selected.contexts[known->number];
        struct name_buffer buffer;
        writer->job->skipped += row && !is_wanted;
        if (!is_wanted || known->timed_by != TIMED_BY_MONITOR || (row && row->kind != HANDLER_ORDINARY))
            continue;
        const char *name = name_interrupt_row(writer->core->names, known, &buffer);
        const uint64_t self = row ? row->self.total : 0;
        write_counter(writer, name, ", %",
                      percent_of(writer, known->is_monitor ? sweep->head.own_cycles : self));
        cycles += self;
        if (row && row->self.count)
            write_worst_run(writer, row, name);
    }
    write_counter(writer, "monitored interrupts", ", %", percent_of(writer, cycles));
}

static bool is_named(const struct writer *writer, const char *name, uint64_t address)
{
    char text[SPAN_NAME_SIZE] = "";
    if (address)
        name_string(image_store_names(writer->core->store, writer->placed->build), (uint32_t)address, text,
                    sizeof text);
    return strcmp(name, text) == 0;
}

static void write_span_counters(struct writer *writer, size_t unit, const struct summed_span *row)
{
    const struct measurements *measured = &writer->core->snapshot->total.measurements;
    for (size_t i = 0; i < measured->span_counter_count; i++) {
        const struct span_counter *counter = &measured->span_counters[i];
        char subject[SPAN_NAME_SIZE + 16];
        if (counter->unit != unit || !is_named(writer, counter->name, row->name) ||
            !is_named(writer, counter->whole_name, row->whole_name))
            continue;
        snprintf(subject, sizeof subject, "%s, summed: ", measured->spans[unit].name);
        write_counter(writer, subject, counter->name, (double)(writer->amounts[i] += row->amount));
        if (row->whole_name)
            write_counter(writer, subject, counter->whole_name, (double)(writer->wholes[i] += row->whole));
    }
}

static void write_unit(struct writer *writer, size_t unit)
{
    const struct sweep *sweep = writer->placed->sweep;
    const char *name = writer->core->snapshot->total.measurements.spans[unit].name;
    struct summed_span sum = {0};
    for (const struct summed_span *row = sweep->spans; row < sweep->spans + sweep->span_count; row++) {
        if (!row->unit || !is_named(writer, name, row->unit))
            continue;
        writer->is_summed[unit] = true;
        if (row->name) {
            write_span_counters(writer, unit, row);
            continue;
        }
        sum.busy += row->busy;
        sum.begun += row->begun;
        sum.longest = MAX_OF(sum.longest, row->longest);
    }
    if (!writer->is_summed[unit])
        return;
    write_counter(writer, name, ", % busy", percent_of(writer, sum.busy));
    write_counter(writer, name, ", operations in a sweep", (double)sum.begun);
    write_counter(writer, name, ", cycles of the longest", (double)sum.longest);
}

void perfetto_write_sweeps(struct export_job *job, struct trace_events *events)
{
    struct writer *writer = must_calloc(1, sizeof *writer);
    writer->job = job;
    writer->events = events;
    writer->core = job->cores;
    while ((writer->placed = sweep_spool_next(job->sweeps))) {
        if (!writer->placed->sweep->head.cycles)
            continue;
        write_interrupts(writer);
        for (size_t unit = 0; unit < writer->core->snapshot->total.measurements.span_count; unit++)
            write_unit(writer, unit);
    }
    free(writer);
}

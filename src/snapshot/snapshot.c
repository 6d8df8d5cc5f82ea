#include "src/snapshot/snapshot.h"

#include "probe/base/memory.h"
#include "src/snapshot/console.h"

#include <stdlib.h>
#include <string.h>

struct counted_snapshot {
    struct snapshot snapshot;
    atomic_size_t reference_count;
};

/* Readers add a list's count to its start, which C allows of no null pointer. */
static const void *never_null(const void *list)
{
    return list ? list : must_calloc(1, 1);
}

static void allocate_empty_lists(struct figures *figures)
{
    figures->interrupts = never_null(figures->interrupts);
    figures->preemptions = never_null(figures->preemptions);
    figures->late_sums = never_null(figures->late_sums);
    figures->tasks = never_null(figures->tasks);
    figures->samples = never_null(figures->samples);
    figures->diagnostics = never_null(figures->diagnostics);
}

struct snapshot *snapshot_adopt(const struct snapshot *loose)
{
    struct counted_snapshot *counted = must_calloc(1, sizeof *counted);
    atomic_init(&counted->reference_count, 1);
    counted->snapshot = *loose;
    counted->snapshot.marks = never_null(loose->marks);
    counted->snapshot.faults = never_null(loose->faults);
    allocate_empty_lists(&counted->snapshot.window);
    allocate_empty_lists(&counted->snapshot.total);
    return &counted->snapshot;
}

static atomic_size_t *references_to(const struct snapshot *snapshot)
{
    return &((struct counted_snapshot *)snapshot)->reference_count;
}

const struct snapshot *snapshot_retain(const struct snapshot *snapshot)
{
    atomic_fetch_add_explicit(references_to(snapshot), 1, memory_order_relaxed);
    return snapshot;
}

void figures_free(const struct figures *figures)
{
    free((void *)figures->interrupts);
    free((void *)figures->preemptions);
    free((void *)figures->late_sums);
    free((void *)figures->tasks);
    free((void *)figures->samples);
    free((void *)figures->diagnostics);
    free((void *)figures->measurements.calls);
    free((void *)figures->measurements.spans);
    free((void *)figures->measurements.span_counters);
    free((void *)figures->measurements.variables);
    free((void *)figures->measurements.timed);
    free((void *)figures->measurements.wakes);
    free((void *)figures->measurements.stacks.rows);
    free((void *)figures->measurements.waits.rows);
}

// NOLINTNEXTLINE(misc-no-recursion): the snapshots of other cores hold no further ones
void snapshot_release(const struct snapshot *snapshot)
{
    if (!snapshot || atomic_fetch_sub_explicit(references_to(snapshot), 1, memory_order_acq_rel) != 1)
        return;
    figures_free(&snapshot->window);
    figures_free(&snapshot->total);
    for (size_t i = 0; i < OTHER_CORE_LIMIT; i++)
        snapshot_release(snapshot->other_cores[i]);
    snapshot_release(snapshot->second_core);
    timeline_free(snapshot->timeline);
    console_release(snapshot->console);
    free((void *)snapshot->instructions.steps);
    free((void *)snapshot->slowest_call.steps);
    free((void *)snapshot->marks);
    free((void *)snapshot->faults);
    free((void *)snapshot->kernel.heaps);
    free((void *)snapshot->kernel.deadlocks);
    free((void *)snapshot->kernel.inversions);
    free((void *)snapshot);
}

const struct interrupt_figures *figures_interrupt(const struct figures *figures, uint16_t number)
{
    for (size_t i = 0; i < figures->interrupt_count; i++)
        if (figures->interrupts[i].number == number)
            return &figures->interrupts[i];
    return NULL;
}

const struct interrupt_figures *figures_monitor(const struct figures *figures)
{
    const struct interrupt_figures *row = figures_interrupt(figures, EXCEPTION_OF_MONITOR);
    return row && row->is_monitor ? row : NULL;
}

struct figures figures_of_trace(const struct figures *figures)
{
    struct figures traced = *figures;
    if (!figures->monitored || !figures->cycles)
        return traced;
    const double scale = (double)figures->traced_cycles / (double)figures->cycles;
    traced.cycles = figures->traced_cycles;
    traced.length.cycles *= scale;
    traced.length.seconds *= traced.length.seconds > 0 ? scale : 1;
    return traced;
}

const struct task_figures *figures_task(const struct figures *figures, uint16_t context)
{
    for (size_t i = 0; i < figures->task_count; i++)
        if (figures->tasks[i].context == context)
            return &figures->tasks[i];
    return NULL;
}

const struct diagnostic *figures_diagnostic(const struct figures *figures, const char *code)
{
    for (size_t i = 0; i < figures->diagnostic_count; i++)
        if (strcmp(figures->diagnostics[i].code, code) == 0)
            return &figures->diagnostics[i];
    return NULL;
}

const struct mark_style *mark_style(enum mark_kind kind)
{
    static const struct mark_style styles[MARK_KIND_COUNT] = {
        [MARK_HALT] = {'H', "halt", "the core halted"},
        [MARK_RESUME] = {0, "resume", "the core ran on"},
        [MARK_RESET] = {'R', "reset", "the target was reset"},
        [MARK_CLOCK] = {'C', "clock", "the core clock changed"},
        [MARK_REARM] = {'A', "rearm", "trace was overwritten, and set up again"},
        [MARK_RELOAD] = {'E', "reload", "a rebuilt ELF file took over"},
        [MARK_DISCONNECT] = {'X', "disconnect", "the link broke"},
        [MARK_RECONNECT] = {'+', "reconnect", "the link came back"},
    };
    return &styles[kind];
}

const char *packet_class_name(enum packet_class kind)
{
    static const char *const names[PACKET_CLASS_COUNT] = {
        [PACKETS_SYNC] = "sync",
        [PACKETS_OVERFLOW] = "overflow",
        [PACKETS_LOCAL_TIMESTAMP] = "local_timestamp",
        [PACKETS_GLOBAL_TIMESTAMP] = "global_timestamp",
        [PACKETS_EXTENSION] = "extension",
        [PACKETS_INSTRUMENTATION] = "instrumentation",
        [PACKETS_EVENT_COUNTER] = "event_counter",
        [PACKETS_EXCEPTION] = "exception",
        [PACKETS_PC_SAMPLE] = "pc_sample",
        [PACKETS_SLEEP_SAMPLE] = "sleep_sample",
        [PACKETS_DATA_TRACE] = "data_trace",
        [PACKETS_INVALID] = "invalid",
        [PACKETS_PROHIBITED_SAMPLE] = "prohibited_sample",
        [PACKETS_PMU_OVERFLOW] = "pmu_overflow",
    };
    return names[kind];
}

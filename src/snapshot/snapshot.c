#include "src/snapshot/snapshot.h"

#include "probe/base/memory.h"
#include "src/snapshot/console.h"
#include "src/snapshot/owned_snapshot.h"

#include <stdlib.h>
#include <string.h>

/* Readers add a list's count to its start, which C allows of no null pointer. */
static void *never_null(const void *list)
{
    return list ? (void *)list : must_calloc(1, 1);
}

static struct figure_rows adopt_rows(struct figures *figures, struct diagnostic_list *list)
{
    figures->interrupts = never_null(figures->interrupts);
    figures->preemptions = never_null(figures->preemptions);
    figures->tasks = never_null(figures->tasks);
    figures->samples = never_null(figures->samples);
    for (; list->count < figures->diagnostic_count; list->count++)
        list->items[list->count] = figures->diagnostics[list->count];
    free((void *)figures->diagnostics);
    figures->diagnostics = list->items;
    return (struct figure_rows){(void *)figures->interrupts, (void *)figures->preemptions,
                                (void *)figures->tasks, (void *)figures->samples};
}

const struct snapshot *snapshot_adopt(const struct snapshot *loose)
{
    struct owned_snapshot *owned = must_calloc(1, sizeof *owned);
    atomic_init(&owned->reference_count, 1);
    owned->snapshot = *loose;
    owned->snapshot.marks = owned->marks = never_null(loose->marks);
    owned->window_rows = adopt_rows(&owned->snapshot.window, &owned->window_diagnostics);
    owned->total_rows = adopt_rows(&owned->snapshot.total, &owned->total_diagnostics);
    return &owned->snapshot;
}

static struct owned_snapshot *owner_of(const struct snapshot *snapshot)
{
    return (struct owned_snapshot *)snapshot;
}

const struct snapshot *snapshot_retain(const struct snapshot *snapshot)
{
    atomic_fetch_add_explicit(&owner_of(snapshot)->reference_count, 1, memory_order_relaxed);
    return snapshot;
}

void figure_rows_free(const struct figure_rows *rows)
{
    free(rows->interrupts);
    free(rows->preemptions);
    free(rows->tasks);
    free(rows->samples);
}

void snapshot_release(const struct snapshot *snapshot)
{
    struct owned_snapshot *owned = owner_of(snapshot);
    if (!owned || atomic_fetch_sub_explicit(&owned->reference_count, 1, memory_order_acq_rel) != 1)
        return;
    figure_rows_free(&owned->window_rows);
    figure_rows_free(&owned->total_rows);
    measurements_free(&snapshot->window.measurements);
    measurements_free(&snapshot->total.measurements);
    for (size_t i = 0; i < OTHER_CORE_LIMIT; i++)
        snapshot_release(snapshot->other_cores[i]);
    timeline_free(snapshot->timeline);
    console_release(snapshot->console);
    free(owned->marks);
    free(owned);
}

const struct interrupt_figures *figures_interrupt(const struct figures *figures, uint16_t number)
{
    for (size_t i = 0; i < figures->interrupt_count; i++)
        if (figures->interrupts[i].number == number)
            return &figures->interrupts[i];
    return NULL;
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

#include "src/profile/snapshot_builder.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/profile/figures.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct snapshot_builder {
    uint64_t windows; /* that are in the histories */
    struct history overall;
    char letter; /* of the most important mark in the open window */
    struct history_mark *marks;
    size_t mark_count, mark_capacity;
    uint64_t forgotten_marks;
    struct history *by_context[CONTEXT_COUNT];
    struct {
        uint32_t handler;
        int16_t priority;
    } vectors[EXCEPTION_COUNT];
    struct former_name {
        char text[NAME_SIZE];
        uint64_t sightings; /* the name holds until the exception is seen again */
    } former_names[EXCEPTION_COUNT];
};

static void blank_history(struct history *history)
{
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        history->load[i] = -1;
}

struct snapshot_builder *snapshot_builder_new(void)
{
    struct snapshot_builder *builder = must_calloc(1, sizeof *builder);
    blank_history(&builder->overall);
    return builder;
}

void snapshot_builder_free(struct snapshot_builder *builder)
{
    for (size_t context = 0; builder && context < CONTEXT_COUNT; context++)
        free(builder->by_context[context]);
    if (builder)
        free(builder->marks);
    free(builder);
}

static void extend_history(struct history *history, struct figure load)
{
    memmove(history->load, history->load + 1, sizeof history->load - sizeof history->load[0]);
    memmove(history->mark, history->mark + 1, sizeof history->mark - 1);
    history->mark[HISTORY_LENGTH - 1] = 0;
    history->load[HISTORY_LENGTH - 1] = load.certainty ? (float)load.value : -1;
}

static struct history history_of(struct snapshot_builder *builder, uint16_t context,
                                 const struct figure *new_load)
{
    struct history **history = &builder->by_context[context];
    if (!*history) {
        *history = must_calloc(1, sizeof **history);
        blank_history(*history);
    }
    if (new_load)
        extend_history(*history, *new_load);
    return **history;
}

static void add_histories(struct snapshot_builder *builder, struct owned_snapshot *owned)
{
    const struct figures *window = &owned->snapshot.window;
    const bool fresh = owned->snapshot.windows != builder->windows;
    builder->windows = owned->snapshot.windows;
    if (fresh && window->cpu_load.certainty)
        extend_history(&builder->overall, window->cpu_load);
    else if (fresh)
        extend_history(&builder->overall, window->interrupt_load);
    if (fresh) {
        builder->overall.mark[HISTORY_LENGTH - 1] = builder->letter;
        builder->letter = 0;
    }
    owned->snapshot.history = builder->overall;

    for (size_t i = 0; i < window->interrupt_count; i++) {
        struct interrupt_figures *row = &owned->window_rows.interrupts[i];
        row->history = history_of(builder, row->number, fresh ? &row->load : NULL);
        owned->total_rows.interrupts[i].history = row->history;
    }
    for (size_t i = 0; i < window->task_count; i++) {
        struct task_figures *row = &owned->window_rows.tasks[i];
        row->history = history_of(builder, row->context, fresh ? &row->load : NULL);
        owned->total_rows.tasks[i].history = row->history;
    }
}

void snapshot_builder_note_mark(struct snapshot_builder *builder, struct history_mark mark)
{
    if (builder->mark_count == MARK_LIMIT) {
        builder->mark_count = MARK_LIMIT / 2;
        builder->forgotten_marks += MARK_LIMIT / 2;
        memmove(builder->marks, builder->marks + MARK_LIMIT / 2, builder->mark_count * sizeof mark);
    }
    builder->marks =
        must_reserve(builder->marks, &builder->mark_capacity, builder->mark_count + 1, sizeof mark);
    builder->marks[builder->mark_count++] = mark;
    /* A reset brings halts and changes of clock with it, and a reload a reset. */
    if (mark_style(mark.kind)->letter &&
        (!builder->letter || mark.kind == MARK_RESET || mark.kind == MARK_RELOAD))
        builder->letter = mark_style(mark.kind)->letter;
}

void snapshot_builder_note_vector(struct snapshot_builder *builder, uint32_t exception, uint32_t handler,
                                  int16_t priority)
{
    if (exception < EXCEPTION_COUNT) {
        builder->vectors[exception].handler = handler;
        builder->vectors[exception].priority = priority;
    }
}

uint32_t snapshot_builder_handler(const struct snapshot_builder *builder, uint16_t exception)
{
    return builder->vectors[exception].handler;
}

void snapshot_builder_retire_vector(struct snapshot_builder *builder, const struct profile *profile,
                                    uint16_t exception, const char *name)
{
    struct former_name *former = &builder->former_names[exception];
    const uint64_t sightings = profile_sightings(profile, exception);
    if (!former->text[0] || former->sightings != sightings)
        text_copy(former->text, sizeof former->text, name);
    former->sightings = sightings;
    builder->vectors[exception].handler = 0;
}

static void add_vectors(const struct snapshot_builder *builder, const struct profile *profile,
                        struct interrupt_figures *rows, size_t count)
{
    for (struct interrupt_figures *row = rows; row < rows + count; row++) {
        row->handler = builder->vectors[row->number].handler;
        row->priority = builder->vectors[row->number].priority;
        row->has_priority = row->handler;
        const struct former_name *former = &builder->former_names[row->number];
        if (former->sightings == profile_sightings(profile, row->number))
            memcpy(row->former_name, former->text, sizeof row->former_name);
    }
}

static void add_diagnostics(const struct snapshot *snapshot, struct figures *figures,
                            const struct tally *total, struct diagnostic_list *list)
{
    diagnostics_examine(list, figures, &snapshot->total, &total->facts, &snapshot->settings);
    figures->diagnostics = list->items;
    figures->diagnostic_count = list->count;
}

struct snapshot *snapshot_builder_make(struct snapshot_builder *builder, const struct snapshot *header,
                                       struct profile *profile, const struct diagnostic_list *notices)
{
    struct owned_snapshot *owned = must_calloc(1, sizeof *owned);
    struct snapshot *snapshot = &owned->snapshot;
    const struct tally *window = profile_window(profile), *total = profile_total(profile);
    const struct task_roster *roster = profile_tasks(profile);
    atomic_init(&owned->reference_count, 1);

    *snapshot = *header;
    owned->window_rows = figures_compute(&snapshot->window, window, total, roster, &snapshot->settings);
    owned->total_rows = figures_compute(&snapshot->total, total, total, roster, &snapshot->settings);
    if (profile_scaled_total(profile))
        figures_retime(&snapshot->total, &owned->total_rows, profile_scaled_total(profile), roster,
                       &snapshot->settings);
    if (snapshot->total.host_clock_hz > 0)
        settings_set(&snapshot->settings, SETTING_CLOCK_HZ, 0);
    for (size_t i = 0; i < snapshot->total.interrupt_count; i++)
        owned->window_rows.interrupts[i].worst = owned->total_rows.interrupts[i].worst;
    snapshot->marks = owned->marks = must_copy(builder->marks, builder->mark_count, sizeof *owned->marks);
    snapshot->window.build = snapshot->total.build = header->build;
    snapshot->mark_count = builder->mark_count;
    add_histories(builder, owned);
    add_vectors(builder, profile, owned->window_rows.interrupts, snapshot->window.interrupt_count);
    add_vectors(builder, profile, owned->total_rows.interrupts, snapshot->total.interrupt_count);
    owned->window_diagnostics = owned->total_diagnostics = *notices;
    if (builder->forgotten_marks)
        diagnostics_set(&owned->total_diagnostics, "many-marks", SEVERITY_NOTE,
                        "The list of marks lacks the oldest %" PRIu64 ". The counts of losses are whole.",
                        builder->forgotten_marks);
    add_diagnostics(snapshot, &snapshot->window, total, &owned->window_diagnostics);
    add_diagnostics(snapshot, &snapshot->total, total, &owned->total_diagnostics);
    return snapshot;
}

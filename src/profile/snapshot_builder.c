#include "src/profile/snapshot_builder.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/profile/figures.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct snapshot_builder {
    uint64_t windows; /* that are in the histories */
    task_reviser *revise;
    void *revise_context;
    struct history overall, in_interrupts;
    char letter; /* of the most important mark in the open window */
    struct history_mark *marks;
    size_t mark_count, mark_capacity;
    uint64_t forgotten_marks;
    struct history *by_context[CONTEXT_COUNT];
    struct {
        struct live_vector live;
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
    blank_history(&builder->in_interrupts);
    return builder;
}

void snapshot_builder_free(struct snapshot_builder *builder)
{
    for (size_t context = 0; context < CONTEXT_COUNT; context++)
        free(builder->by_context[context]);
    free(builder->marks);
    free(builder);
}

void snapshot_builder_revise_tasks(struct snapshot_builder *builder, task_reviser *revise, void *context)
{
    builder->revise = revise;
    builder->revise_context = context;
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

static void add_histories(struct snapshot_builder *builder, struct snapshot *snapshot,
                          struct figure_rows window_rows, struct figure_rows total_rows)
{
    const struct figures *window = &snapshot->window;
    const bool fresh = snapshot->windows != builder->windows;
    builder->windows = snapshot->windows;
    if (fresh) {
        extend_history(&builder->overall,
                       window->cpu_load.certainty ? window->cpu_load : window->interrupt_load);
        extend_history(&builder->in_interrupts, window->interrupt_load);
        builder->overall.mark[HISTORY_LENGTH - 1] = builder->letter;
        builder->letter = 0;
    }
    snapshot->history = builder->overall;
    snapshot->interrupt_history = builder->in_interrupts;

    for (size_t i = 0; i < window->interrupt_count; i++) {
        struct interrupt_figures *row = &window_rows.interrupts[i];
        row->history = history_of(builder, row->number, fresh ? &row->load : NULL);
        total_rows.interrupts[i].history = row->history;
    }
    for (size_t i = 0; i < window->task_count; i++) {
        struct task_figures *row = &window_rows.tasks[i];
        row->history = history_of(builder, row->context, fresh ? &row->load : NULL);
        total_rows.tasks[i].history = row->history;
    }
}

void snapshot_builder_note_mark(struct snapshot_builder *builder, struct history_mark mark)
{
    if (builder->mark_count == MARK_LIMIT) {
        builder->mark_count = MARK_LIMIT / 2;
        builder->forgotten_marks += MARK_LIMIT / 2;
        memmove(builder->marks, builder->marks + MARK_LIMIT / 2, builder->mark_count * sizeof mark);
    }
    APPEND(builder->marks, builder->mark_count, builder->mark_capacity, mark);
    /* A reset brings halts and changes of clock with it, and a reload a reset. */
    if (mark_style(mark.kind)->letter &&
        (!builder->letter || mark.kind == MARK_RESET || mark.kind == MARK_RELOAD))
        builder->letter = mark_style(mark.kind)->letter;
}

void snapshot_builder_forget_marks(struct snapshot_builder *builder)
{
    builder->mark_count = 0;
    builder->letter = 0;
}

static bool is_shared(const struct snapshot_builder *builder, size_t exception)
{
    const struct handlers *own = &builder->vectors[exception].live.handlers;
    for (size_t other = 0; own->at[0] && other < EXCEPTION_COUNT; other++)
        if (other != exception && memcmp(&builder->vectors[other].live.handlers, own, sizeof *own) == 0)
            return true;
    return false;
}

void snapshot_builder_note_vector(struct snapshot_builder *builder, uint32_t exception,
                                  struct handlers handlers, int16_t priority)
{
    if (exception >= EXCEPTION_COUNT)
        return;
    const uint32_t former = builder->vectors[exception].live.handlers.at[0];
    builder->vectors[exception].live.handlers = handlers;
    builder->vectors[exception].priority = priority;
    for (size_t i = 0; i < EXCEPTION_COUNT; i++) {
        struct live_vector *live = &builder->vectors[i].live;
        if (live->handlers.at[0] == former || live->handlers.at[0] == handlers.at[0])
            live->is_shared = is_shared(builder, i);
    }
}

struct live_vector snapshot_builder_vector(const struct snapshot_builder *builder, uint16_t exception)
{
    return exception < EXCEPTION_COUNT ? builder->vectors[exception].live : (struct live_vector){0};
}

void snapshot_builder_retire_vector(struct snapshot_builder *builder, const struct profile *profile,
                                    uint16_t exception, const char *name)
{
    struct former_name *former = &builder->former_names[exception];
    const uint64_t sightings = profile_sightings(profile, exception);
    if (!former->text[0] || former->sightings != sightings)
        text_copy(former->text, sizeof former->text, name);
    former->sightings = sightings;
    builder->vectors[exception].live = (struct live_vector){0};
}

static void add_vectors(const struct snapshot_builder *builder, const struct profile *profile,
                        struct interrupt_figures *rows, size_t count)
{
    for (struct interrupt_figures *row = rows; row < rows + count; row++) {
        row->vector = builder->vectors[row->number].live;
        row->priority = builder->vectors[row->number].priority;
        row->has_priority = row->vector.handlers.at[0] && !row->is_monitor;
        const struct former_name *former = &builder->former_names[row->number];
        if (former->sightings == profile_sightings(profile, row->number))
            memcpy(row->former_name, former->text, sizeof row->former_name);
    }
}

static void add_diagnostics(const struct snapshot *snapshot, struct figures *figures,
                            const struct tally *total, struct diagnostic_list *list)
{
    diagnostics_examine(list, figures, &snapshot->total, &total->facts, &snapshot->settings);
    figures->diagnostics = must_copy(list->items, list->count, sizeof *list->items);
    figures->diagnostic_count = list->count;
}

struct snapshot *snapshot_builder_make(struct snapshot_builder *builder, const struct snapshot *header,
                                       struct profile *profile, const struct diagnostic_list *notices)
{
    struct snapshot made = *header;
    const struct tally *window = profile_window(profile), *total = profile_total(profile);
    const struct task_roster *roster = profile_tasks(profile);

    const struct figure_rows window_rows =
        figures_compute(&made.window, window, total, roster, &made.settings);
    struct figure_rows total_rows = figures_compute(&made.total, total, total, roster, &made.settings);
    if (profile_scaled_total(profile))
        total_rows = figures_retime(&made.total, profile_scaled_total(profile), roster, &made.settings);
    if (made.total.host_clock_hz > 0)
        settings_set(&made.settings, SETTING_CLOCK_HZ, 0);
    for (size_t i = 0; i < made.total.interrupt_count; i++) {
        window_rows.interrupts[i].worst = total_rows.interrupts[i].worst;
        window_rows.interrupts[i].worst_late = total_rows.interrupts[i].worst_late;
    }
    made.marks = must_copy(builder->marks, builder->mark_count, sizeof *builder->marks);
    made.window.build = made.total.build = header->build;
    made.mark_count = builder->mark_count;
    if (builder->revise) {
        builder->revise(builder->revise_context, &made.window, window_rows.tasks);
        builder->revise(builder->revise_context, &made.total, total_rows.tasks);
    }
    add_histories(builder, &made, window_rows, total_rows);
    add_vectors(builder, profile, window_rows.interrupts, made.window.interrupt_count);
    add_vectors(builder, profile, total_rows.interrupts, made.total.interrupt_count);
    struct diagnostic_list window_diagnostics = *notices, total_diagnostics = *notices;
    if (builder->forgotten_marks)
        diagnostics_set(&total_diagnostics, "many-marks", SEVERITY_NOTE,
                        "The list of marks lacks the oldest %" PRIu64 ". The counts of losses are whole.",
                        builder->forgotten_marks);
    add_diagnostics(&made, &made.window, total, &window_diagnostics);
    add_diagnostics(&made, &made.total, total, &total_diagnostics);
    return snapshot_adopt(&made);
}

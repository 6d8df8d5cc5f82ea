/* Gives the tasks of Embassy and RTIC their rows, and their loads from the PC samples. */
#include "src/elf/async_calls.h"
#include "src/pipeline/core_pipeline.h"
#include "src/symbols/image_store.h"

#include <stdlib.h>
#include <string.h>

/* The samples of one task. */
struct sampled {
    uint64_t count, weight;
    uint64_t shared; /* the weight in code that it may have called, and that others run too */
    bool is_found;
    uint16_t context; /* in which it ran; CONTEXT_UNKNOWN if none is known, and CONTEXT_ANY for several */
};

static const struct async_tasks *tasks_of(const struct core_pipeline *core, uint16_t build)
{
    const bool is_off = settings_has(&core->options.overrides, SETTING_TASK_SOURCE);
    return core->options.store && !core->index && !is_off
               ? firmware_async_tasks(image_store_names(core->options.store, build))
               : NULL;
}

static bool is_called(const char *kept, const struct async_task *task)
{
    return kept[0] && strncmp(kept, task->name, NAME_SIZE - 1) == 0;
}

/* The index of the task's row; `count` if it has none. */
static size_t find_row(const struct task_figures *rows, size_t count, const struct async_task *task)
{
    size_t index = 0;
    while (index < count && !is_called(rows[index].name, task))
        index++;
    return index;
}

static bool has_address(const struct sample_count *sample, uint16_t build)
{
    return sample->build == build && sample->address != ADDRESS_SLEEP;
}

static struct async_callers callers_of(const struct async_tasks *found, const struct sample_count *sample)
{
    struct async_callers all = {.owner = NO_ASYNC_TASK};
    memset(&all.callers, 0xff, sizeof all.callers);
    return sample->address == ADDRESS_OTHER ? all : async_calls_at(found, sample->address);
}

/* Code that several tasks call may have run for any of them. `rows` has each task's. */
static void weigh_shared(const struct async_tasks *found, uint16_t build, const struct figures *figures,
                         const size_t *rows, struct sampled *sums)
{
    for (const struct sample_count *it = figures->samples; it < figures->samples + figures->sample_rows;
         it++) {
        const struct async_callers at =
            has_address(it, build) ? callers_of(found, it) : (struct async_callers){0};
        for (size_t task = 0; at.owner == NO_ASYNC_TASK && task < found->count; task++) {
            struct sampled *sum = &sums[rows[task]];
            const bool is_elsewhere = sum->context < EXCEPTION_COUNT && it->context < EXCEPTION_COUNT &&
                                      it->context != sum->context;
            sum->shared += task_set_has(&at.callers, task) && !is_elsewhere ? it->weight : 0;
        }
    }
}

/* `sums` has an element for each row, and one more. A sample in thread mode becomes its task's. */
static void weigh_build(const struct async_tasks *found, uint16_t build, const struct figures *figures,
                        struct sampled *sums)
{
    struct sample_count *const samples = (struct sample_count *)figures->samples;
    size_t rows[ASYNC_TASK_LIMIT] = {0};
    for (size_t task = 0; task < found->count; task++) {
        rows[task] = find_row(figures->tasks, figures->task_count, &found->tasks[task]);
        sums[rows[task]].is_found |= found->tasks[task].entry != 0;
    }
    for (struct sample_count *it = samples; it < samples + figures->sample_rows; it++) {
        const uint16_t owner = has_address(it, build) ? callers_of(found, it).owner : NO_ASYNC_TASK;
        if (owner == NO_ASYNC_TASK || rows[owner] == figures->task_count)
            continue;
        struct sampled *sum = &sums[rows[owner]];
        sum->count += it->count;
        sum->weight += it->weight;
        if (it->context != CONTEXT_UNKNOWN)
            sum->context =
                sum->context == CONTEXT_UNKNOWN || sum->context == it->context ? it->context : CONTEXT_ANY;
        if (it->context == CONTEXT_THREAD)
            it->context = figures->tasks[rows[owner]].context;
    }
    weigh_shared(found, build, figures, rows, sums);
}

static void clear_switches(struct task_figures *row)
{
    const struct duration none = {.seconds = -1};
    row->is_async = true;
    row->is_idle = false;
    row->cycles = row->samples = 0;
    row->load = row->switches = row->switch_rate = (struct figure){0};
    row->away = row->mean_away = none;
    row->slice = (struct spread){0, 0, none, none, none, none, none};
}

static bool is_in_pool(const struct async_tasks *found, uint32_t id)
{
    for (const struct async_task *task = found->tasks; task < found->tasks + found->count; task++)
        if (id - task->first_slot < task->slot_count * task->slot_size)
            return true;
    return false;
}

static void load_tasks(void *pipeline, struct figures *figures, struct task_figures *rows)
{
    const struct core_pipeline *core = pipeline;
    const struct async_tasks *current = tasks_of(core, core->header.build);
    struct sampled *sums = must_calloc(figures->task_count + 1, sizeof *sums);
    for (size_t i = 0; i <= figures->task_count; i++)
        sums[i].context = CONTEXT_UNKNOWN;
    uint16_t first_build = core->header.build, last_build = first_build;
    for (size_t i = 0; i < figures->sample_rows; i++) {
        first_build = MIN_OF(first_build, figures->samples[i].build);
        last_build = MAX_OF(last_build, figures->samples[i].build);
    }
    for (unsigned build = first_build; build <= last_build; build++)
        if (tasks_of(core, (uint16_t)build))
            weigh_build(tasks_of(core, (uint16_t)build), (uint16_t)build, figures, sums);
    /* With no kernel, every row is an async task's, also one whose ELF file has proved to be another's. */
    const bool has_kernel = settings_has(&core->settings, SETTING_NULL_TASK) ||
                            settings_has(&core->settings, SETTING_TASK_SOURCE);
    for (size_t i = 0; i < figures->task_count; i++) {
        if (!has_kernel || sums[i].is_found || (current && is_in_pool(current, rows[i].id)))
            clear_switches(&rows[i]);
        if (!sums[i].is_found)
            continue;
        rows[i].samples = sums[i].count;
        rows[i].load = figures_partial_load(figures, sums[i].weight, sums[i].shared);
    }
    if (!has_kernel)
        figures->taskless_load = figures->switches = figures->switch_rate = (struct figure){0};
    free(sums);
}

void core_enrol_async_tasks(struct core_pipeline *core, bool is_rebuilt)
{
    const struct async_tasks *found = tasks_of(core, core->header.build);
    struct task_roster *roster = profile_tasks(core->profile);
    if (found)
        snapshot_builder_revise_tasks(core->snapshot_builder, load_tasks, core);
    /* A task keeps its row, wherever it lies in this build. */
    for (size_t i = 0; found && is_rebuilt && i < found->count; i++) {
        for (size_t row = 0; row < roster->count; row++) {
            if (!is_called(roster->names[row], &found->tasks[i]))
                continue;
            roster->ids[row] = async_task_id(&found->tasks[i]);
            roster->statuses[row] = TASK_EXPECTED;
        }
    }
    for (size_t i = 0; found && i < found->count; i++)
        if (async_task_id(&found->tasks[i]))
            task_roster_name(roster, async_task_id(&found->tasks[i]), found->tasks[i].name);
}

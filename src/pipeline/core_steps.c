/* Passes the profile's steps through the instruments, and on to the screen's history and the step sink. */
#include "src/pipeline/core_pipeline.h"
#include "src/symbols/image_store.h"

#include <string.h>

void core_hand_out(const struct core_pipeline *core, const struct step *steps, size_t count)
{
    const struct step_sink sink = core->options.step_sink;
    screen_history_take(core->screen_history, steps, count);
    if (sink.take && count)
        sink.take(sink.context, steps, count);
}

static void take_steps(void *context, const struct step *steps, size_t count)
{
    instrument_set_take(((struct core_pipeline *)context)->instruments, steps, count);
}

static void wake_instruments(void *context, const struct profile_waking *waking)
{
    struct core_pipeline *core = context;
    instrument_set_wake(core->instruments, waking);
    profile_report_steps(core->profile, (struct step_sink){take_steps, core});
}

static const struct firmware *names_of(const struct core_pipeline *core)
{
    struct image_store *store = core->options.store;
    return store ? image_store_names(store, core->header.build) : NULL;
}

const char *core_name_so_far(const void *pipeline, uint16_t whom, struct name_buffer *buffer)
{
    const struct core_pipeline *core = pipeline;
    const struct task_roster *roster = profile_tasks(core->profile);
    struct interrupt_figures interrupt = {.number = whom};
    struct task_figures task = {.context = whom};
    struct figures figures = {
        .interrupts = &interrupt, .interrupt_count = 1, .tasks = &task, .task_count = roster->count > 0};
    if (whom < EXCEPTION_COUNT)
        interrupt.vector = snapshot_builder_vector(core->snapshot_builder, whom);
    if (whom >= CONTEXT_FIRST_TASK) {
        task.id = roster->ids[whom - CONTEXT_FIRST_TASK];
        memcpy(task.name, roster->names[whom - CONTEXT_FIRST_TASK], sizeof task.name);
    }
    const char *name = name_context(names_of(core), &figures, whom, buffer);
    return name == task.name ? memcpy(buffer->text, name, sizeof task.name) : name;
}

static bool fits_so_far(const void *context, const char *text, uint16_t whom)
{
    const struct core_pipeline *core = context;
    struct name_buffer buffer;
    if (whom == CONTEXT_THREAD || whom >= EXCEPTION_COUNT)
        return strcmp(text, core_name_so_far(core, whom, &buffer)) == 0;
    const struct interrupt_figures row = {.number = whom,
                                          .vector = snapshot_builder_vector(core->snapshot_builder, whom)};
    return name_fits_interrupt(text, names_of(core), &row);
}

void core_connect_steps(struct core_pipeline *core)
{
    const struct pipeline_options *options = &core->options;
    core->instruments =
        instrument_set_new(&core->settings, &core->notices, (struct step_sink){core_pass_steps, core});
    if (options->keeps_history)
        core->screen_history =
            screen_history_new(&options->triggers, core->profile, instrument_set_findings(core->instruments));
    if (options->keeps_history || options->step_sink.take)
        profile_report_steps(core->profile, (struct step_sink){take_steps, core});
    if (options->namer)
        *options->namer = (struct step_namer){core_name_so_far, fits_so_far, core, options->store};
    profile_await_instruments(core->profile, wake_instruments, core);
    core_rebase_steps(core);
}

static void add_step(struct core_pipeline *core, struct step step)
{
    take_steps(core, &step, 1);
}

void core_add_mark(struct core_pipeline *core, enum mark_kind kind, uint64_t time, uint64_t clock_hz)
{
    const double seconds = timing_of(core) == TIMING_LIVE ? (double)core->link->host_now / 1e9
                                                          : (double)time / pacing_clock_of(core);
    if (core->kernel_log && kind == MARK_RESET)
        kernel_log_note_reset(core->kernel_log, false);
    else if (core->kernel_log && kind != MARK_CLOCK && kind != MARK_REARM)
        kernel_log_pause(core->kernel_log);
    snapshot_builder_note_mark(core->snapshot_builder, (struct history_mark){kind, seconds, clock_hz});
    add_step(core, (struct step){.time = core->now, .value = kind, .kind = STEP_MARK});
}

void core_rebase_steps(struct core_pipeline *core)
{
    const uint64_t clock_hz = (uint64_t)clock_of(core);
    const uint16_t build = core->header.build;
    core->epoch = epoch_after(core->epoch, core->now, clock_hz);
    profile_faults(core->profile)->epoch = core->epoch;
    profile_faults(core->profile)->build = build;
    instrument_set_rebase(core->instruments, core->epoch, build, names_of(core));
    struct step clock = step_of_clock(core->now, clock_hz);
    clock.detail = settings_clock_is_rough(&core->settings) ? STEP_CLOCK_IS_ROUGH : 0;
    add_step(core, clock);
    add_step(core, (struct step){.time = core->now, .context = build, .kind = STEP_BUILD});
    screen_history_rebase(core->screen_history, core->now, build,
                          (struct trigger_basis){names_of(core), core->snapshot_builder, clock_hz});
}

void core_alert_instruments(struct core_pipeline *core)
{
    core_take_all(core);
    profile_wake_instruments(core->profile);
    core_rebase_steps(core);
}

void core_add_monitor_step(struct core_pipeline *core, bool is_awake)
{
    add_step(core, (struct step){.time = core->now, .context = is_awake, .kind = STEP_MONITOR});
}

void core_start_range(struct core_pipeline *core)
{
    profile_faults(core->profile)->is_muted = false;
    screen_history_start(core->screen_history, core->now);
    add_step(core, (struct step){.time = core->now, .kind = STEP_START});
}

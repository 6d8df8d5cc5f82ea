/* Leads the accountant's steps through the instruments, and on to whoever wants them. */
#include "src/pipeline/core_pipeline.h"
#include "src/symbols/chip_names.h"

#include <string.h>

static void hand_out(void *context, const struct step *steps, size_t count)
{
    const struct pipeline *pipeline = context;
    const struct step_sink sink = pipeline->options.step_sink;
    screen_history_take(pipeline->screen_history, steps, count);
    if (sink.take)
        sink.take(sink.context, steps, count);
}

static void take_steps(void *context, const struct step *steps, size_t count)
{
    instrument_set_take(((struct pipeline *)context)->instruments, steps, count);
}

static void wake_instruments(void *context, const struct profile_waking *waking)
{
    struct pipeline *pipeline = context;
    instrument_set_wake(pipeline->instruments, waking);
    profile_report_steps(pipeline->profile, (struct step_sink){take_steps, pipeline});
}

static const struct firmware *names_of(const struct pipeline *pipeline)
{
    struct image_store *store = pipeline->options.store;
    return store ? chip_names_firmware(store, pipeline->header.image) : NULL;
}

static const char *name_so_far(const void *context, uint16_t whom, struct name_buffer *buffer)
{
    const struct pipeline *pipeline = context;
    const struct task_roster *roster = profile_tasks(pipeline->profile);
    struct interrupt_figures interrupt = {.number = whom};
    struct task_figures task = {.context = whom};
    struct figures figures = {
        .interrupts = &interrupt, .interrupt_count = 1, .tasks = &task, .task_count = roster->count > 0};
    if (whom < EXCEPTION_COUNT)
        interrupt.handler = snapshot_builder_handler(pipeline->snapshot_builder, whom);
    if (whom >= CONTEXT_FIRST_TASK) {
        task.id = roster->ids[whom - CONTEXT_FIRST_TASK];
        memcpy(task.name, roster->names[whom - CONTEXT_FIRST_TASK], sizeof task.name);
    }
    const char *name = name_context(names_of(pipeline), &figures, whom, buffer);
    return name == task.name ? memcpy(buffer->text, name, sizeof task.name) : name;
}

static bool fits_so_far(const void *context, const char *text, uint16_t whom)
{
    const struct pipeline *pipeline = context;
    struct name_buffer buffer;
    if (whom == CONTEXT_THREAD || whom >= EXCEPTION_COUNT)
        return strcmp(text, name_so_far(pipeline, whom, &buffer)) == 0;
    const struct interrupt_figures row = {
        .number = whom, .handler = snapshot_builder_handler(pipeline->snapshot_builder, whom)};
    return name_fits_interrupt(text, names_of(pipeline), &row);
}

void pipeline_connect_steps(struct pipeline *pipeline)
{
    const struct pipeline_options *options = &pipeline->options;
    pipeline->instruments =
        instrument_set_new(&pipeline->settings, &pipeline->notices, (struct step_sink){hand_out, pipeline});
    if (options->chronicled)
        pipeline->screen_history = screen_history_new(&options->triggers, pipeline->profile);
    if (options->chronicled || options->step_sink.take)
        profile_report_steps(pipeline->profile, (struct step_sink){take_steps, pipeline});
    if (options->namer)
        *options->namer = (struct step_namer){name_so_far, fits_so_far, pipeline, options->store};
    profile_await_instruments(pipeline->profile, wake_instruments, pipeline);
    pipeline_rebase_steps(pipeline);
}

void pipeline_add_step(struct pipeline *pipeline, struct step step)
{
    take_steps(pipeline, &step, 1);
}

void pipeline_add_mark(struct pipeline *pipeline, enum mark_kind kind, uint64_t time, uint64_t clock_hz)
{
    const double seconds = timing_of(pipeline) == TIMING_LIVE ? (double)pipeline->host_now / 1e9
                                                              : (double)time / pacing_clock_of(pipeline);
    snapshot_builder_note_mark(pipeline->snapshot_builder, (struct history_mark){kind, seconds, clock_hz});
    pipeline_add_step(pipeline, (struct step){.time = pipeline->now, .value = kind, .kind = STEP_MARK});
}

void pipeline_rebase_steps(struct pipeline *pipeline)
{
    const uint64_t clock_hz = (uint64_t)clock_of(pipeline);
    const uint16_t image = pipeline->header.image;
    pipeline->epoch = epoch_after(pipeline->epoch, pipeline->now, clock_hz);
    instrument_set_rebase(pipeline->instruments, pipeline->now, clock_hz, image, names_of(pipeline));
    struct step clock = step_of_clock(pipeline->now, clock_hz);
    clock.detail = settings_clock_is_rough(&pipeline->settings) ? STEP_CLOCK_IS_ROUGH : 0;
    pipeline_add_step(pipeline, clock);
    pipeline_add_step(pipeline, (struct step){.time = pipeline->now, .context = image, .kind = STEP_IMAGE});
    screen_history_rebase(pipeline->screen_history, pipeline->now, image,
                          (struct trigger_basis){names_of(pipeline), pipeline->snapshot_builder, clock_hz});
}

void pipeline_alert_instruments(struct pipeline *pipeline)
{
    pipeline_take_all(pipeline);
    profile_wake_instruments(pipeline->profile);
    pipeline_rebase_steps(pipeline);
}

void pipeline_start_range(struct pipeline *pipeline)
{
    screen_history_start(pipeline->screen_history, pipeline->now);
    pipeline_add_step(pipeline, (struct step){.time = pipeline->now, .kind = STEP_START});
}

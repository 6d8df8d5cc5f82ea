/* Leads the accountant's steps through the instruments, and on to whoever wants them. */
#include "src/pipeline/pipeline_state.h"
#include "src/symbols/chip_names.h"

#include <string.h>

static void hand_out(void *context, const struct step *steps, size_t count)
{
    const struct pipeline *pipeline = context;
    const struct step_sink sink = pipeline->options.step_sink;
    chronicle_take(pipeline->chronicle, steps, count);
    if (sink.take)
        sink.take(sink.context, steps, count);
}

static void take_steps(void *context, const struct step *steps, size_t count)
{
    bench_take(((struct pipeline *)context)->bench, steps, count);
}

static void wake_bench(void *context, const struct profile_waking *waking)
{
    struct pipeline *pipeline = context;
    bench_wake(pipeline->bench, waking);
    profile_report_steps(pipeline->profile, (struct step_sink){take_steps, pipeline});
}

static const struct firmware *names_of(const struct pipeline *pipeline)
{
    struct catalog *catalog = pipeline->options.catalog;
    return catalog ? chip_names_firmware(catalog, pipeline->heading.image) : NULL;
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
        interrupt.handler = publisher_handler(pipeline->publisher, whom);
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
    const struct interrupt_figures row = {.number = whom,
                                          .handler = publisher_handler(pipeline->publisher, whom)};
    return name_fits_interrupt(text, names_of(pipeline), &row);
}

void pipeline_connect_steps(struct pipeline *pipeline)
{
    const struct pipeline_options *options = &pipeline->options;
    pipeline->bench =
        bench_new(&pipeline->settings, &pipeline->notices, (struct step_sink){hand_out, pipeline});
    if (options->chronicled)
        pipeline->chronicle = chronicle_new(&options->triggers, pipeline->profile);
    if (options->chronicled || options->step_sink.take)
        profile_report_steps(pipeline->profile, (struct step_sink){take_steps, pipeline});
    if (options->namer)
        *options->namer = (struct step_namer){name_so_far, fits_so_far, pipeline, options->catalog};
    profile_await_instruments(pipeline->profile, wake_bench, pipeline);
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
    publisher_note_mark(pipeline->publisher, (struct history_mark){kind, seconds, clock_hz});
    pipeline_add_step(pipeline, (struct step){.time = pipeline->now, .value = kind, .kind = STEP_MARK});
}

void pipeline_rebase_steps(struct pipeline *pipeline)
{
    const uint64_t clock_hz = (uint64_t)clock_of(pipeline);
    const uint16_t image = pipeline->heading.image;
    pipeline->epoch = epoch_after(pipeline->epoch, pipeline->now, clock_hz);
    bench_rebase(pipeline->bench, pipeline->now, clock_hz, image, names_of(pipeline));
    struct step clock = step_of_clock(pipeline->now, clock_hz);
    clock.detail = settings_clock_is_rough(&pipeline->settings) ? STEP_CLOCK_IS_ROUGH : 0;
    pipeline_add_step(pipeline, clock);
    pipeline_add_step(pipeline, (struct step){.time = pipeline->now, .context = image, .kind = STEP_IMAGE});
    chronicle_rebase(pipeline->chronicle, pipeline->now, image,
                     (struct trigger_basis){names_of(pipeline), pipeline->publisher, clock_hz});
}

void pipeline_alert_instruments(struct pipeline *pipeline)
{
    pipeline_take_all(pipeline);
    profile_wake_instruments(pipeline->profile);
    pipeline_rebase_steps(pipeline);
}

void pipeline_start_range(struct pipeline *pipeline)
{
    chronicle_start(pipeline->chronicle, pipeline->now);
    pipeline_add_step(pipeline, (struct step){.time = pipeline->now, .kind = STEP_START});
}

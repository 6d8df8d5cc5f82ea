/* Counts the stacks that were sampled, and those in which tasks were found waiting. */
#include "src/pipeline/core_pipeline.h"

void core_take_stack(struct core_pipeline *core, const struct stack_sample *sample)
{
    if (sample->pause_ns && core->kernel_log)
        kernel_log_pause(core->kernel_log);
    core_fix_host_end(core);
    if (!core->in_range || core->past_range || core->options.without_stacks)
        return;
    struct task_roster *roster = profile_tasks(core->profile);
    const uint16_t context = !sample->backtrace.count ? CONTEXT_UNKNOWN
                             : sample->exception || !sample->task || roster->is_doubted
                                 ? (uint16_t)sample->exception
                                 : task_roster_context(roster, sample->task);
    stack_log_add(&core->stacks, sample, context, core->header.build);
}

static void add_wait(void *context, uint16_t task, const struct backtrace *backtrace)
{
    struct core_pipeline *core = context;
    stack_log_add(&core->waits, &(struct stack_sample){.backtrace = *backtrace}, task, core->header.build);
}

void core_note_waits(struct core_pipeline *core)
{
    if (!core->options.without_stacks)
        kernel_log_visit_waits(core->kernel_log, add_wait, core);
}

void core_share_stacks(const struct core_pipeline *core, struct snapshot *snapshot)
{
    struct measurements *window = &snapshot->window.measurements, *total = &snapshot->total.measurements;
    stack_log_share(&core->stacks, &window->stacks, &total->stacks);
    if (!profile_tasks(core->profile)->is_doubted)
        stack_log_share(&core->waits, &window->waits, &total->waits);
    window->without_stacks = total->without_stacks = core->options.without_stacks;
}

/* Gives the reading of instruction trace its turns among the jobs. */
#include "probe/inspect/target_jobs.h"

static uint64_t due(const void *state, const struct job_context *context)
{
    (void)state;
    return context->is_running && context->instructions ? instruction_tracer_due(context->instructions)
                                                        : JOB_NEVER_DUE;
}

static void step(void *state, struct job_context *context)
{
    (void)state;
    instruction_tracer_step(context->instructions, context->step_deadline, context->feed);
}

const struct target_job instruction_job = {.due = due, .step = step};

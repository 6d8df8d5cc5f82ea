/* Finds the task that --wakes names, and tells the instruments whose state a comparator traces. */
#include "src/pipeline/core_pipeline.h"

#include <string.h>

void core_ask_for_wakes(struct core_pipeline *core)
{
    const struct task_roster *roster = profile_tasks(core->profile);
    const struct pipeline_output *output = &core->link->output;
    if (!core->options.waking_task || core->index || !output->request)
        return;
    for (size_t i = 0; i < roster->count; i++) {
        struct name_buffer buffer;
        if (roster->statuses[i] != TASK_PRESENT ||
            strcmp(core_name_so_far(core, (uint16_t)(CONTEXT_FIRST_TASK + i), &buffer),
                   core->options.waking_task) != 0)
            continue;
        output->request(output->context, &(struct request){.kind = REQUEST_NAMED_WAKES,
                                                           .subject = roster->ids[i],
                                                           .build = core->header.build});
        return;
    }
}

void core_take_wakes(struct core_pipeline *core, const struct wake_trace *trace)
{
    /* A recording repeats it in each chunk. */
    if (instrument_set_traces_wakes(core->instruments, trace))
        return;
    core_take_all(core);
    instrument_set_trace_wakes(
        core->instruments, trace,
        trace->rule.size ? task_roster_context(profile_tasks(core->profile), trace->task) : CONTEXT_THREAD);
    core_alert_instruments(core);
}

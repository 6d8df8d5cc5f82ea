#include "probe/swo/flood.h"

#define REPORTS_TO_ACT 2
#define BYTES_FOR_AN_OVERFLOW 32 /* at the most, in a flood */
#define RELIEF 4                 /* by which factor overflows fall when its cause is off */

static bool may_be_tasks(const struct flood *flood, const struct trace_health *health,
                         const struct target *target)
{
    /* Elsewhere, true switches are outnumbered by the packets of their exceptions. */
    const bool is_prone =
        target->info->null_task == NULL_TASK_IDLES_IN_PENDSV || target->core.architecture == ARMV7M_EARLY;
    return !flood->tried_tasks && target->comparator != NO_COMPARATOR &&
           (is_prone || health->data_writes > health->exceptions);
}

/* Their writes are what the user asked for, but their reads are not. */
static bool may_be_variables(const struct flood *flood, const struct trace_health *health,
                             const struct target *target)
{
    return !flood->tried_variables && target->core.architecture == ARMV7M_EARLY &&
           target_traces_variables(target) && health->data_reads >= health->data_writes;
}

static enum flood_status judge(struct flood *flood, const struct trace_health *health,
                               struct task_tracer *tasks, struct variable_tracer *variables,
                               struct target *target, struct feed *feed)
{
    const enum flood_suspect suspect = flood->suspect;
    const bool has_ended = health->overflows * RELIEF < flood->overflows;
    if (++flood->reports < REPORTS_TO_ACT) /* the first has trace that waited in the probe */
        return FLOOD_PENDING;
    flood->suspect = SUSPECT_NONE;
    flood->reports = 0;
    if (suspect == SUSPECT_TASKS && has_ended)
        task_tracer_blame(target, feed);
    else if (suspect == SUSPECT_TASKS)
        task_tracer_resume(tasks, target, feed);
    else
        variables->floods = has_ended;
    return FLOOD_ACTED;
}

enum flood_status flood_review(struct flood *flood, const struct trace_health *health,
                               struct task_tracer *tasks, struct variable_tracer *variables,
                               struct target *target, struct feed *feed)
{
    if (flood->suspect)
        return judge(flood, health, tasks, variables, target, feed);
    if (!health->overflows)
        *flood = (struct flood){0};
    const bool by_tasks = may_be_tasks(flood, health, target);
    if (target->options.no_setup || health->overflows * BYTES_FOR_AN_OVERFLOW < health->bytes ||
        (!by_tasks && !may_be_variables(flood, health, target))) {
        flood->reports = 0;
        return FLOOD_NONE;
    }
    if (++flood->reports < REPORTS_TO_ACT)
        return FLOOD_PENDING;
    flood->reports = 0;
    flood->overflows = health->overflows;
    flood->suspect = by_tasks ? SUSPECT_TASKS : SUSPECT_VARIABLES;
    if (by_tasks) {
        flood->tried_tasks = true;
        task_tracer_give_up(target, feed);
    } else {
        flood->tried_variables = variables->floods = true;
        variable_tracer_stop(variables, target, feed);
    }
    return FLOOD_ACTED;
}

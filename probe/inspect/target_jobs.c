#include "probe/inspect/target_jobs.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <stdlib.h>

#define LEAST_IDLE_NS (2 * NS_PER_MS)

/* RTT is the first. */
static const struct target_job *const table[] = {
    &rtt_job,    &flash_job, &names_job, &poller_job,      &fault_status_job, &monitor_job,
    &kernel_job, &async_job, &stack_job, &instruction_job, &variable_job,
};

struct target_jobs {
    struct job_context *context;
    void *states[COUNT_OF(table)];
    size_t next; /* the job whose turn it is */
};

struct target_jobs *target_jobs_new(struct job_context *context)
{
    struct target_jobs *jobs = must_calloc(1, sizeof *jobs);
    jobs->context = context;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        jobs->states[i] = table[i]->state_size ? must_calloc(1, table[i]->state_size) : NULL;
    return jobs;
}

void target_jobs_free(struct target_jobs *jobs)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (table[i]->stop)
            table[i]->stop(jobs->states[i]);
        free(jobs->states[i]);
    }
    free(jobs);
}

void target_jobs_start(struct target_jobs *jobs)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i]->start)
            table[i]->start(jobs->states[i], jobs->context);
}

void target_jobs_take_request(struct target_jobs *jobs, const struct request *request)
{
    /* A request about an earlier build may still have been in the queue. */
    for (size_t i = 0; i < COUNT_OF(table) && request->build == jobs->context->build; i++)
        if (table[i]->take_request)
            table[i]->take_request(jobs->states[i], request);
}

bool target_jobs_idle(struct target_jobs *jobs)
{
    struct job_context *context = jobs->context;
    const uint64_t now = host_now_ns();
    bool was_used = false;
    if (context->rtt_is_busy && context->is_running && !context->needs_polls &&
        context->target->turn == TURN_TIMED)
        return rtt_job.idle(jobs->states[0], context);
    /* A job that is due waits only for the least idling that is of use. */
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const uint64_t due = table[i]->due ? table[i]->due(jobs->states[i], context) : JOB_NEVER_DUE;
        context->idle_ns = MIN_OF(context->idle_ns, MAX_OF(due, now + LEAST_IDLE_NS) - now);
    }
    for (size_t i = 0; i < COUNT_OF(table); i++)
        was_used |= table[i]->idle && table[i]->idle(jobs->states[i], jobs->context);
    return was_used;
}

void target_jobs_pass_on(struct target_jobs *jobs)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i]->pass_on)
            table[i]->pass_on(jobs->states[i], jobs->context);
}

void target_jobs_drop_held(struct target_jobs *jobs)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i]->drop_held)
            table[i]->drop_held(jobs->states[i]);
}

void target_jobs_run(struct target_jobs *jobs, uint64_t budget_ns)
{
    const uint64_t began = host_now_ns();
    jobs->context->step_deadline = began + budget_ns;
    for (size_t turn = 0; turn < COUNT_OF(table); turn++) {
        const size_t i = jobs->next;
        jobs->next = (i + 1) % COUNT_OF(table);
        if (!table[i]->due || table[i]->due(jobs->states[i], jobs->context) > began)
            continue;
        table[i]->step(jobs->states[i], jobs->context);
        if (host_now_ns() - began >= budget_ns)
            return;
    }
}

/* Has the monitor sample stacks at random moments, within a share of the probe's time and of the core's. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/target_jobs.h"

#define LEAST_PERIOD_NS UINT64_C(3600000) /* on average */
#define MOST_BACKLOG_NS (50 * NS_PER_MS)
#define MOST_CATCHING_UP_NS (30 * NS_PER_MS)
#define SLOW_STEP_NS (4 * NS_PER_MS) /* with which 200 a second are out of reach anyway */
#define RUN_CYCLES 500
#define MOST_LOAD 0.01  /* of the core, which a slow clock reaches */
#define MOST_SHARE 0.75 /* of the probe's time */
#define MOST_SLOW_SHARE 0.3
#define HELD_LIMIT 64

struct stack_job {
    void (*close)(struct stack_unwinder *unwinder);
    struct stack_unwinder *unwinder;
    uint64_t due, step_ns; /* the second is what steps have lately taken */
    size_t held_count;
    struct stack_sample held[HELD_LIMIT];
    uint32_t told_exception;
    const char *told_obstacle;
    bool has_told_delay;
};

static void stop(void *state)
{
    struct stack_job *job = state;
    if (job->unwinder)
        job->close(job->unwinder);
    job->unwinder = NULL;
}

static void start(void *state, struct job_context *context)
{
    struct stack_job *job = state;
    const struct firmware_info *info = context->target->info;
    stop(job);
    if (info->monitor.sampler && context->target->options.stacks == STACKS_AUTO) {
        job->unwinder = info->stacks.open(info->firmware);
        job->close = info->stacks.close;
    }
}

static uint64_t due(const void *state, const struct job_context *context)
{
    const struct stack_job *job = state;
    return job->unwinder && context->monitor && context->is_running && job->held_count < HELD_LIMIT &&
                   !context->target->options.stacks_are_unseen && monitor_may_sample(context->monitor)
               ? job->due
               : JOB_NEVER_DUE;
}

static uint64_t choose_period(const struct stack_job *job, const struct job_context *context)
{
    const uint32_t clock_hz = monitor_clock_hz(context->monitor);
    const uint64_t by_load = clock_hz ? (uint64_t)(RUN_CYCLES / MOST_LOAD / clock_hz * 1e9) : 0;
    const uint64_t by_share =
        (uint64_t)((double)job->step_ns / (job->step_ns > SLOW_STEP_NS ? MOST_SLOW_SHARE : MOST_SHARE));
    return MIN_OF(MAX_OF(MAX_OF(LEAST_PERIOD_NS, by_load), by_share), NS_PER_SECOND);
}

static void sample(void *state, struct job_context *context)
{
    struct stack_job *job = state;
    struct dither *dither = &context->target->bus.adapter->dither;
    /* Also between two in a row, whose spacing might otherwise be a multiple of the tick. */
    dither_wait_frame(dither);
    const uint64_t began = host_now_ns();
    const uint32_t exception = monitor_sampler_exception(context->monitor);
    /* Before its first run is in the trace. */
    if (exception && exception != job->told_exception)
        feed_setting(context->feed, SETTING_SAMPLER, job->told_exception = exception);
    job->held_count += monitor_sample_stack(context->monitor, job->unwinder, &job->held[job->held_count]);
    const uint64_t now = host_now_ns();
    job->step_ns = (7 * job->step_ns + (now - began)) / 8;
    /* A step that came late is made up for, but not a long wait. */
    job->due = MAX_OF(job->due, now - MOST_BACKLOG_NS) +
               dither_below(dither, 2 * (uint32_t)choose_period(job, context));
}

/* The probe's trace buffer bounds how many it may take in a row. */
static void step(void *state, struct job_context *context)
{
    const struct stack_job *job = state;
    const uint64_t end = host_now_ns() + MIN_OF(context->spare_ns, MOST_CATCHING_UP_NS);
    do
        sample(state, context);
    while (due(state, context) <= host_now_ns() && host_now_ns() + job->step_ns / 2 < end);
}

/* The turns of the jobs come too seldom. */
static bool step_if_due(void *state, struct job_context *context)
{
    if (due(state, context) <= host_now_ns() && context->spare_ns > ((struct stack_job *)state)->step_ns &&
        !context->needs_polls)
        step(state, context);
    return false;
}

static void drop_held(void *state)
{
    ((struct stack_job *)state)->held_count = 0;
}

static void pass_on(void *state, struct job_context *context)
{
    struct stack_job *job = state;
    for (size_t i = 0; i < job->held_count; i++)
        feed_send(context->feed, &(struct message){MESSAGE_STACK, .stack = &job->held[i]});
    job->held_count = 0;
    if (job->told_exception && !job->has_told_delay)
        feed_notice(context->feed, "sampler-delays", false,
                    "Each sample of a stack holds interrupts back for up to 500 cycles, which shows in their "
                    "jitter and "
                    "lateness, and wakes a sleeping core. To measure without that, give --stacks off.");
    job->has_told_delay = job->told_exception;
    const char *obstacle =
        job->unwinder && context->monitor ? monitor_sampling_obstacle(context->monitor) : NULL;
    if (obstacle && obstacle != job->told_obstacle)
        feed_notice(context->feed, "no-stacks", false, "The monitor samples no stacks: %s", obstacle);
    else if (!obstacle && job->told_obstacle)
        feed_withdraw(context->feed, "no-stacks");
    job->told_obstacle = obstacle;
}

const struct target_job stack_job = {
    .state_size = sizeof(struct stack_job),
    .start = start,
    .stop = stop,
    .due = due,
    .step = step,
    .idle = step_if_due,
    .pass_on = pass_on,
    .drop_held = drop_held,
};

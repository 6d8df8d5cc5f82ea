/* Gives the kernel's watch its share of the probe's time, and sends what it finds. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/kernel_watch.h"
#include "probe/inspect/target_jobs.h"

#include <inttypes.h>

#define ROUND_NS (200 * NS_PER_MS) /* at least, from the start of one round to that of the next */
#define LONGEST_STEP_NS (15 * NS_PER_MS)
#define SLOW_TRANSFER_NS (5 * NS_PER_MS)
/* A step that seemed to take longer was held up by the host. */
#define LONGEST_REST_NS (250 * NS_PER_MS)

/* The job takes at most one part in so many of the time. */
enum {
    NAMING_SHARE = 2,
    FIRST_ROUND_SHARE = 3,
    SLEEPING_SHARE = 4, /* where RAM reads as zeros most of the time */
    USUAL_SHARE = 6,
    LEAN_SHARE = 8, /* where figures rest on polls */
};

struct kernel_job {
    struct kernel_reader *reader; /* NULL if there is nothing to read */
    uint16_t build;
    bool is_open;
    struct kernel_watch *watch;
    struct logged_memory memory;
    uint64_t due, round_began; /* host times, in ns; the second is 0 between rounds */
    bool awaits_passing_on;    /* a round has ended, and the next must not mix with it */
    struct kernel_gaps told;
    bool has_advised, has_told_slowness;
};

static void tell_advice(struct kernel_job *job, struct feed *feed, bool holds)
{
    const struct kernel_advice *advice = job->reader ? job->reader->advice : NULL;
    for (size_t i = 0; advice && holds != job->has_advised && i < KERNEL_ADVICE_LIMIT && advice[i].code; i++)
        if (holds)
            feed_notice(feed, advice[i].code, false, "%s", advice[i].text);
        else
            feed_withdraw(feed, advice[i].code);
    job->has_advised = holds;
}

static void tell_gaps(struct kernel_job *job, struct feed *feed, struct kernel_gaps gaps)
{
    gaps.has_no_fill = gaps.has_no_fill && job->reader->fill_option;
    gaps.has_no_size = gaps.has_no_size && job->reader->size_option;
    if (gaps.has_no_fill && !job->told.has_no_fill)
        feed_notice(feed, "no-stack-fill", false,
                    "Stacks that are not filled with a pattern have no high-water mark. Build with %s.",
                    job->reader->fill_option);
    else if (!gaps.has_no_fill && job->told.has_no_fill)
        feed_withdraw(feed, "no-stack-fill");
    if (gaps.has_no_size && !job->told.has_no_size)
        feed_notice(feed, "no-stack-size", false, "The size of some stacks is unknown. Build with %s.",
                    job->reader->size_option);
    else if (!gaps.has_no_size && job->told.has_no_size)
        feed_withdraw(feed, "no-stack-size");
    if (gaps.unfound_tasks && gaps.unfound_tasks != job->told.unfound_tasks)
        feed_notice(feed, "tasks-not-found", true,
                    "The kernel counts %" PRIu32 " more tasks than were found. Only %d are read, and only in "
                    "RAM that the ELF file shows. Give their memory a section in the linker script.",
                    gaps.unfound_tasks, KERNEL_TASK_LIMIT);
    else if (!gaps.unfound_tasks && job->told.unfound_tasks)
        feed_withdraw(feed, "tasks-not-found");
    job->told = gaps;
}

static void tell_slowness(struct kernel_job *job, struct feed *feed, bool is_slow)
{
    if (is_slow && !job->has_told_slowness)
        feed_notice(
            feed, "slow-states", false,
            "This chip's RAM cannot be read while it sleeps, so states, stacks and heaps come slowly. An "
            "ISB after each WFI and WFE, or --sleep-debug at the risk of a crash, would cure that.");
    else if (!is_slow && job->has_told_slowness)
        feed_withdraw(feed, "slow-states");
    job->has_told_slowness = is_slow;
}

static void close_reader(struct kernel_job *job)
{
    kernel_watch_free(job->watch);
    job->watch = NULL;
    if (job->reader)
        job->reader->close(job->reader);
    job->reader = NULL;
}

/* The ELF files are read here, before any trace can pile up. */
static void start(void *state, struct job_context *context)
{
    struct kernel_job *job = state;
    const struct firmware_info *info = context->target->info;
    tell_gaps(job, context->feed, (struct kernel_gaps){0});
    if (!job->is_open || job->build != context->build) {
        tell_advice(job, context->feed, false);
        close_reader(job);
        job->reader = info->open_kernel ? info->open_kernel(info) : NULL;
        job->build = context->build;
        job->is_open = true;
    }
    kernel_watch_free(job->watch);
    job->watch = job->reader ? kernel_watch_new(job->reader, !info->has_kernel_elsewhere) : NULL;
    logged_memory_forget(&job->memory);
    job->due = job->round_began = 0;
    job->awaits_passing_on = context->kernel_is_naming = false;
}

static void stop(void *state)
{
    struct kernel_job *job = state;
    close_reader(job);
    logged_memory_free(&job->memory);
}

static void take_request(void *state, const struct request *request)
{
    const struct kernel_job *job = state;
    if (job->watch && request->kind == REQUEST_TASK_NAME)
        kernel_watch_suggest(job->watch, request->subject);
}

static uint64_t due(const void *state, const struct job_context *context)
{
    const struct kernel_job *job = state;
    return job->watch && context->is_running && !context->target->info->is_stale && !job->awaits_passing_on
               ? job->due
               : JOB_NEVER_DUE;
}

static bool may_read_zeros(const struct target *target)
{
    return target->chip->sleep_debug.name && !target->clock_runs_in_sleep &&
           (target->info->waits != WAITS_NONE || target->bus.sleeping_polls);
}

/* As over a network, where hurrying would leave too few polls for any figure. */
static bool is_too_slow(const struct kernel_job *job, const struct job_context *context)
{
    return context->needs_polls && job->memory.quickest_ns > SLOW_TRANSFER_NS;
}

static unsigned choose_share(const struct kernel_job *job, const struct job_context *context)
{
    if (kernel_watch_is_new(job->watch))
        return kernel_watch_is_naming(job->watch) ? NAMING_SHARE : FIRST_ROUND_SHARE;
    if (job->memory.is_mostly_asleep)
        return SLEEPING_SHARE;
    return context->needs_polls ? LEAN_SHARE : USUAL_SHARE;
}

static void step(void *state, struct job_context *context)
{
    struct kernel_job *job = state;
    const uint64_t began = host_now_ns();
    const unsigned share = choose_share(job, context);
    job->round_began = job->round_began ? job->round_began : began;
    const uint64_t budget = !job->memory.quickest_ns || is_too_slow(job, context) ? 0 /* one transfer */
                            : share == NAMING_SHARE                               ? context->spare_ns
                                                                                  : context->spare_ns / 2;
    logged_memory_begin_step(&job->memory, &context->target->bus, began + MIN_OF(budget, LONGEST_STEP_NS),
                             may_read_zeros(context->target));
    job->awaits_passing_on = kernel_watch_advance(job->watch, &job->memory);
    context->kernel_is_naming = kernel_watch_is_new(job->watch) && kernel_watch_is_naming(job->watch);
    const uint64_t now = host_now_ns();
    job->due = now + MIN_OF((is_too_slow(job, context) ? LEAN_SHARE - 1 : share - 1) * (now - began),
                            LONGEST_REST_NS);
    if (job->awaits_passing_on) {
        /* At a steady pace, each round would find a periodic task at the same point. */
        const uint64_t pause = ROUND_NS + dither_below(&context->target->bus.adapter->dither, ROUND_NS / 2);
        job->due = MAX_OF(job->due, job->round_began + pause);
        job->round_began = 0;
    }
}

/* Through a slow probe, the turns of the jobs come too seldom. */
static bool step_if_due(void *state, struct job_context *context)
{
    if (context->spare_ns >= LONGEST_STEP_NS && due(state, context) <= host_now_ns())
        step(state, context);
    return false;
}

static void send_name(void *context, uint32_t task, const struct task_reading *reading)
{
    names_adopt(context, task, reading);
}

static void send_task(void *state, const struct task_status *status, uint64_t read_at)
{
    const struct job_context *context = state;
    struct task_status aged = *status;
    aged.age_ms = read_at && context->spare_ns
                      ? (uint32_t)MIN_OF((host_now_ns() - read_at) / NS_PER_MS + 1, UINT32_MAX)
                      : 0;
    feed_send(context->feed, &(struct message){MESSAGE_TASK_STATUS, .task_status = &aged});
}

static void send_heap(void *context, const struct heap_status *status)
{
    feed_send(((struct job_context *)context)->feed,
              &(struct message){MESSAGE_HEAP_STATUS, .heap_status = status});
}

static void send_round(void *context)
{
    feed_send(((struct job_context *)context)->feed, &(struct message){.type = MESSAGE_KERNEL_ROUND});
}

/* Only a reset or another build spoils what was read, and start() has then forgotten it. */
static void pass_on(void *state, struct job_context *context)
{
    struct kernel_job *job = state;
    const bool is_stale = context->target->info->is_stale;
    /* Until the flash is checked, the ELF file may be another firmware's. */
    if (!job->watch || context->flash.check.result == FLASH_DIFFERS || is_stale) {
        context->kernel_is_naming = false;
        return;
    }
    kernel_watch_tell(job->watch,
                      &(struct kernel_news){send_name, send_task, send_heap, send_round, context});
    tell_advice(job, context->feed, true);
    tell_slowness(job, context->feed, job->memory.is_mostly_asleep && job->reader->list_tasks);
    tell_gaps(job, context->feed, kernel_watch_gaps(job->watch));
    job->awaits_passing_on = false;
}

const struct target_job kernel_job = {
    .state_size = sizeof(struct kernel_job),
    .start = start,
    .stop = stop,
    .take_request = take_request,
    .due = due,
    .step = step,
    .idle = step_if_due,
    .pass_on = pass_on,
};

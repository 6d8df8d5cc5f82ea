#include "probe/swo/wake_tracer.h"

#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/swo/swo_link.h"

/* By then the probe has handed over the packets of a comparator that was freed. */
#define ARRIVAL_NS (200 * NS_PER_MS)
#define NAMING_NS (1500 * NS_PER_MS)
#define NOTICE_CODE "no-wakes"

enum {
    BYTES_FOR_AN_OVERFLOW = 32, /* at the most, on a full link */
    REPORTS_TO_RETURN = 16,     /* clean ones after the first flood; each further one doubles it */
    MOST_DOUBLINGS = 8,
};

/* With NULL, it withdraws the notice. */
static void complain(struct swo_link *link, const char *cause)
{
    if (cause && cause != link->wakes.complaint)
        feed_notice(link->feed, NOTICE_CODE, true, "Wakes are not traced: %s", cause);
    else if (!cause && link->wakes.complaint)
        feed_withdraw(link->feed, NOTICE_CODE);
    link->wakes.complaint = cause;
}

static void tell(struct swo_link *link, struct wake_trace trace)
{
    link->wakes.set = trace;
    feed_send(link->feed, &(struct message){MESSAGE_WAKES, .wakes = trace});
}

static void release(struct swo_link *link)
{
    struct wake_tracer *tracer = &link->wakes;
    if (!tracer->set.rule.size)
        return;
    target_untrace(link->target, tracer->set.comparator);
    tell(link, (struct wake_trace){0});
    /* Its last packets must not pass for another's. */
    tracer->search_due = link->tasks.search_due = link->variables.search_due =
        host_now_ns() + ARRIVAL_NS + link->target->bus.adapter->quirks.lag_ms * NS_PER_MS;
}

void wake_tracer_check(struct swo_link *link)
{
    if (link->wakes.set.rule.size && !target_still_traces(link->target, link->wakes.set.comparator))
        release(link);
}

void wake_tracer_stop(struct swo_link *link)
{
    release(link);
    link->wakes.wanted = 0;
    link->wakes.name_due = 0;
}

/* Its rule has a size of 0 if the ELF files do not show where the task's state is. */
static struct wake_trace plan(const struct firmware_info *info, uint32_t task)
{
    const uint32_t flag = info->async.find_wake_flag ? info->async.find_wake_flag(info->firmware, task) : 0;
    if (flag)
        return (struct wake_trace){task, 0, flag, WAKES_OF_ASYNC_TASK, ASYNC_WAKE_RULE};
    const uint32_t address = task + info->state_offset;
    if (!info->wake_rule.size || task % 4 || !bus_is_memory(address, info->wake_rule.size))
        return (struct wake_trace){0};
    return (struct wake_trace){task, 0, address, 0, info->wake_rule};
}

static bool is_needed_by_others(const struct swo_link *link)
{
    const struct target *target = link->target;
    bool is_needed = link->functions.is_proving || (target->info->task_pointer && !target->tasks_are_polled &&
                                                    target->comparator == NO_COMPARATOR);
    for (size_t i = 0; i < TIMED_OPTION_LIMIT; i++)
        is_needed |= link->functions.functions[i].state == FUNCTION_WAITING &&
                     link->functions.proof.verdict != PROOF_FAILED;
    for (size_t i = 0; i < target->options.variables.count; i++)
        is_needed |=
            link->variables.complained >> i & 1 && target->info->variables[i].size && !link->variables.floods;
    return is_needed;
}

static const char lacks_comparator[] =
    "that needs a comparator, and none is left. Tasks take one, and so does "
    "each --watch and each watchpoint; a timed function takes several.";
static const char lacks_room[] = "the link has no room for them. Use a faster probe or a higher --baud.";

/* NULL if nothing stands in the way. */
static const char *find_obstacle(const struct swo_link *link, struct wake_trace planned, bool has_trace)
{
    const struct target *target = link->target;
    const struct trace_plan *carried = &link->turns.plan;
    if (!has_trace)
        return "that needs SWO.";
    if (target->options.no_setup)
        return "--no-setup leaves the comparators alone.";
    if (target->info->is_stale)
        return "the ELF file is not that of the code that runs.";
    if (target->info->is_smp)
        return "another core may wake or run the task, and a comparator sees only its own.";
    if (!planned.rule.size)
        return "the ELF file does not show where this task's state is. That takes debug information, and one "
               "task of FreeRTOS, Zephyr, ThreadX, RTX5, ChibiOS, NuttX, Embassy or RTIC's async ones.";
    if (carried->turn != TURN_TIMED || carried->lacks_samples || link->flood.suspect)
        return lacks_room;
    if (is_needed_by_others(link))
        return lacks_comparator;
    if (!(planned.flags & WAKES_OF_ASYNC_TASK) && target->comparator == NO_COMPARATOR)
        return "that needs the switches of tasks, which are not traced.";
    return NULL;
}

/* Returns whether a comparator was free. */
static bool arm(struct swo_link *link, struct wake_trace planned)
{
    uint8_t bytes[4] = {0};
    const int number =
        target_trace_variable(link->target, (struct traced){planned.address, planned.rule.size},
                              ~(unsigned)link->variables.reserved);
    link->wakes.search_due = host_now_ns() + ARRIVAL_NS;
    if (number == NO_COMPARATOR)
        return false;
    planned.comparator = (uint32_t)number;
    /* A sleeping chip may read as zeros, which no rule but an async task's takes for waiting. */
    if (bus_try_bytes(&link->target->bus, planned.address, bytes, planned.rule.size) &&
        wake_rule_apply(planned.rule, load_le32(bytes)) == READINESS_WAITS)
        planned.flags |= WAKES_FOUND_WAITING;
    tell(link, planned);
    return true;
}

void wake_tracer_advance(struct swo_link *link, bool has_trace)
{
    struct wake_tracer *tracer = &link->wakes;
    const bool is_sought = link->target->options.waking_task && !tracer->is_by_key;
    if (!tracer->wanted && !is_sought) {
        complain(link, NULL);
        return;
    }
    const uint64_t now = host_now_ns();
    if (!tracer->wanted) {
        tracer->name_due = tracer->name_due ? tracer->name_due : now + NAMING_NS;
        complain(link, now < tracer->name_due ? NULL : "no task so far has the name that --wakes gives.");
        return;
    }
    const struct wake_trace planned = plan(link->target->info, tracer->wanted);
    const char *obstacle = find_obstacle(link, planned, has_trace);
    const unsigned awaited =
        tracer->floods ? (unsigned)REPORTS_TO_RETURN << MIN_OF(tracer->floods - 1, MOST_DOUBLINGS) : 0;
    if (!obstacle && tracer->clean_reports < awaited && !tracer->set.rule.size)
        obstacle = lacks_room;
    if (obstacle) {
        release(link);
        complain(link, obstacle);
    } else if (!tracer->set.rule.size && now >= tracer->search_due) {
        complain(link, arm(link, planned) ? NULL : lacks_comparator);
    }
}

static void review_link(struct swo_link *link, const struct trace_health *health)
{
    struct wake_tracer *tracer = &link->wakes;
    const bool is_full =
        health_lacks_runs(health) || health->overflows * BYTES_FOR_AN_OVERFLOW > health->bytes;
    if (health->noise)
        return;
    tracer->clean_reports = is_full ? 0 : tracer->clean_reports + 1;
    if (!is_full || !tracer->set.rule.size)
        return;
    tracer->floods++;
    release(link);
    /* Nothing else is to give way for a flood that this may have ended. */
    link->settled_from = link->capture.passed;
}

void wake_tracer_hear(struct swo_link *link, const struct request *request)
{
    struct wake_tracer *tracer = &link->wakes;
    if (request->kind == REQUEST_HEALTH)
        review_link(link, &request->health);
    if (request->kind != REQUEST_CHOSEN_WAKES && (request->kind != REQUEST_NAMED_WAKES || tracer->is_by_key))
        return;
    tracer->is_by_key = request->kind == REQUEST_CHOSEN_WAKES;
    if (request->subject == tracer->wanted && !tracer->is_by_key)
        return;
    if (request->subject != tracer->wanted)
        release(link);
    tracer->wanted = request->subject;
    tracer->floods = 0;
}

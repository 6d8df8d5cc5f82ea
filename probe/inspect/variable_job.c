/* Polls the watched variables that no comparator traces. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/inspect/target_jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROUND_US 20000 /* on average; it varies, so that it cannot lock to the firmware's period */
#define TIME_SHARE 5   /* it takes at most one part in so many of the probe's time */
#define BATCH_NS (100 * NS_PER_MS)

struct polled_variable {
    struct watched found; /* with a size of 0 if the build has no such variable */
    bool is_sought;       /* in this build */
    struct variable_samples held;
    uint8_t vouched; /* how many of those were read before the last poll for halts */
};

struct variables {
    struct polled_variable *all[POLLED_VARIABLE_LIMIT]; /* first those that a comparator may trace */
    size_t count, next;
    const void *firmware;
    uint64_t due, round_began, busy_ns, batch_due;
};

static void add(struct variables *variables, const char *name)
{
    for (size_t i = 0; i < variables->count; i++)
        if (strcmp(variables->all[i]->held.name, name) == 0)
            return;
    if (variables->count == POLLED_VARIABLE_LIMIT)
        return;
    struct polled_variable *variable = variables->all[variables->count++] = must_calloc(1, sizeof *variable);
    snprintf(variable->held.name, sizeof variable->held.name, "%s", name);
}

static void start(void *state, struct job_context *context)
{
    const struct watch_options *options = &context->target->options.variables;
    for (size_t i = 0; i < options->count; i++)
        add(state, options->items[i].name);
    for (size_t i = 0; i < options->further_count; i++)
        add(state, options->further[i]);
}

static void stop(void *state)
{
    const struct variables *variables = state;
    for (size_t i = 0; i < variables->count; i++)
        free(variables->all[i]);
}

static void take_request(void *state, const struct request *request)
{
    if (request->kind == REQUEST_WATCH)
        add(state, request->name);
}

static uint64_t due(const void *state, const struct job_context *context)
{
    const struct variables *variables = state;
    return variables->count > (size_t)__builtin_popcount(context->traced_variables) && context->is_running &&
                   !context->target->info->is_stale
               ? variables->due
               : JOB_NEVER_DUE;
}

static void sample(struct polled_variable *variable, struct target *target)
{
    const struct watched *found = &variable->found;
    struct variable_samples *held = &variable->held;
    struct error ignored;
    uint32_t word;
    if (!variable->is_sought) {
        target->info->find_variable(target->info->firmware, held->name, &variable->found, &ignored);
        variable->is_sought = true;
        variable->vouched = held->count = 0;
    }
    if (!found->size || held->count == VARIABLE_SAMPLE_LIMIT ||
        !bus_read_memory(&target->bus, found->address & ~3U, &word, 1))
        return;
    struct enumerator *value = &held->values[held->count++];
    *value =
        (struct enumerator){.bits = word >> 8 * (found->address % 4) & UINT32_MAX >> (32 - 8 * found->size)};
    for (size_t i = found->enumerator_count; i--;)
        if (found->enumerators[i].bits == value->bits)
            *value = found->enumerators[i];
}

static void step(void *state, struct job_context *context)
{
    struct variables *variables = state;
    struct target *target = context->target;
    const uint64_t began = host_now_ns();
    for (size_t i = 0; variables->firmware != target->info->firmware && i < variables->count; i++)
        variables->all[i]->is_sought = false;
    variables->firmware = target->info->firmware;
    variables->round_began = variables->next ? variables->round_began : began;
    do {
        const size_t i = variables->next++;
        if (i >= TRACING_COMPARATORS || !(context->traced_variables >> i & 1))
            sample(variables->all[i], target);
    } while (variables->next < variables->count && host_now_ns() < context->step_deadline);
    variables->busy_ns += host_now_ns() - began;
    if (variables->next < variables->count)
        return;
    const uint64_t pause =
        (ROUND_US / 2 + dither_below(&target->bus.adapter->dither, ROUND_US)) * UINT64_C(1000);
    variables->due = variables->round_began + pause + MIN_OF(TIME_SHARE * variables->busy_ns, NS_PER_SECOND);
    variables->next = 0;
    variables->busy_ns = 0;
}

static void pass_on(void *state, struct job_context *context)
{
    struct variables *variables = state;
    const uint64_t now = host_now_ns();
    const bool sends = now >= variables->batch_due;
    variables->batch_due = sends ? now + BATCH_NS : variables->batch_due;
    for (size_t i = 0; i < variables->count; i++) {
        struct polled_variable *variable = variables->all[i];
        struct variable_samples *held = &variable->held;
        if (sends && held->count) {
            held->type = variable->found.type;
            held->size = variable->found.size;
            held->is_enum = variable->found.enumerator_count;
            feed_send(context->feed, &(struct message){MESSAGE_VARIABLE_SAMPLES, .variable_samples = held});
            held->count = 0;
        }
        variable->vouched = held->count;
    }
}

/* After a reset, RAM holds anything until the start-up code has run. */
static void drop_held(void *state)
{
    const struct variables *variables = state;
    for (size_t i = 0; i < variables->count; i++)
        variables->all[i]->held.count = variables->all[i]->vouched;
}

const struct target_job variable_job = {.state_size = sizeof(struct variables),
                                        .start = start,
                                        .stop = stop,
                                        .take_request = take_request,
                                        .due = due,
                                        .step = step,
                                        .pass_on = pass_on,
                                        .drop_held = drop_held};

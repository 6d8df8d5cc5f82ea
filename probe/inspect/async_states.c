/*
 * Reads the state of each async task. Its memory does not show that it runs: a task that is being polled
 * looks parked at its last `await`. So the core is sampled around each reading.
 */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/debug/registers.h"
#include "probe/inspect/target_jobs.h"

#include <string.h>

#define ROUND_NS (200 * NS_PER_MS) /* at the least, from the end of one to the start of the next */

enum {
    SLOT_LIMIT = 512,
    TRIES = 6,            /* for one slot in one round */
    ROUNDS_TO_FORGET = 3, /* in a row with no sound reading */
    REST_FACTOR = 9,      /* so that it takes a tenth of the probe's time at the most */
};

struct async_states {
    struct known_slot {
        struct async_reading reading;
        bool is_known, is_new;
        uint8_t failed_rounds;
    } slots[SLOT_LIMIT];
    size_t next;
    unsigned tries;
    uint64_t due_ns;
    bool has_ended_round;
};

static size_t count_slots(const struct job_context *context)
{
    const struct firmware_info *info = context->target->info;
    return info->is_stale || !context->is_running ? 0 : MIN_OF(info->async.slot_count, SLOT_LIMIT);
}

/* A handler may have preempted the task, and so may a kernel's other thread. */
static enum async_activity sample_core(struct target *target, size_t slot)
{
    static const uint32_t registers[] = {ICSR, DWT_PCSR, ICSR, DHCSR};
    const struct firmware_info *info = target->info;
    uint32_t words[COUNT_OF(registers)] = {0};
    const size_t most = MAX_OF(target->bus.adapter->sampling.most_words, 1);
    for (size_t i = 0; i < COUNT_OF(registers); i += most)
        if (!bus_try_sample(&target->bus, registers + i, words + i, MIN_OF(most, COUNT_OF(registers) - i)))
            return ASYNC_MAY_RUN;
    const bool is_in_thread = !((words[0] | words[2]) & ICSR_VECTACTIVE);
    /* 0 where there is no PCSR, and all ones where sampling is forbidden. */
    if (!words[1] || words[1] == UINT32_MAX)
        return is_in_thread && words[3] & DHCSR_S_SLEEP ? ASYNC_DOES_NOT_RUN : ASYNC_MAY_RUN;
    const enum async_activity activity = info->async.runs_at(info->firmware, slot, words[1] & ~1U);
    const bool is_alone = is_in_thread && (!info->task_pointer || words[3] & DHCSR_S_SLEEP);
    return activity == ASYNC_DOES_NOT_RUN && !is_alone ? ASYNC_MAY_RUN : activity;
}

/* False unless the reading was true at some moment. */
static bool read_slot(struct target *target, size_t slot, struct async_reading *reading)
{
    const struct firmware_info *info = target->info;
    const struct word_reader memory = {bus_read_memory, &target->bus};
    struct async_reading again;
    const bool is_read = info->async.read(info->firmware, slot, &memory, reading);
    const enum async_activity activity = sample_core(target, slot);
    if (activity == ASYNC_RUNS && reading->status.task) {
        reading->status = (struct task_status){reading->status.task, TASK_RUNNING, .flags = STATUS_IS_ASYNC};
        return true;
    }
    return is_read && (activity == ASYNC_DOES_NOT_RUN || reading->status.state == TASK_ENDED) &&
           info->async.read(info->firmware, slot, &memory, &again) &&
           memcmp(&reading->status, &again.status, sizeof again.status) == 0;
}

static void note(struct known_slot *slot, const struct async_reading *reading)
{
    slot->is_new |= !slot->is_known || reading->status.state == TASK_RUNNING ||
                    memcmp(&slot->reading.status, &reading->status, sizeof reading->status) != 0;
    slot->is_known = true;
    slot->reading = *reading;
}

static void step(void *state, struct job_context *context)
{
    struct async_states *states = state;
    struct known_slot *slot = &states->slots[states->next];
    struct async_reading reading = {0};
    const uint64_t began = host_now_ns();
    const bool is_sound = read_slot(context->target, states->next, &reading);
    states->due_ns = host_now_ns() + REST_FACTOR * (host_now_ns() - began);
    /* A slot that has never been used gets one try in a round, but for the first few. */
    const bool is_unused =
        !slot->is_known && slot->failed_rounds == ROUNDS_TO_FORGET && reading.status.state == TASK_ENDED;
    if (!is_sound && ++states->tries < TRIES && !is_unused)
        return;
    slot->failed_rounds = is_sound ? 0 : (uint8_t)MIN_OF(slot->failed_rounds + 1, ROUNDS_TO_FORGET);
    if (!is_sound)
        reading.status = (struct task_status){reading.status.task, TASK_UNKNOWN, .flags = STATUS_IS_ASYNC};
    if (is_sound || (slot->is_known && slot->failed_rounds == ROUNDS_TO_FORGET && reading.status.task))
        note(slot, &reading);
    states->tries = 0;
    if (++states->next < count_slots(context))
        return;
    states->next = 0;
    states->has_ended_round = true;
    states->due_ns = MAX_OF(states->due_ns, host_now_ns() + ROUND_NS);
}

static uint64_t due(const void *state, const struct job_context *context)
{
    const struct async_states *states = state;
    return states->next < count_slots(context) ? states->due_ns : JOB_NEVER_DUE;
}

static void pass_on(void *state, struct job_context *context)
{
    struct async_states *states = state;
    for (struct known_slot *slot = states->slots; slot < states->slots + count_slots(context); slot++) {
        const struct async_reading *reading = &slot->reading;
        if (slot->is_new && reading->name[0])
            feed_send(context->feed, &(struct message){MESSAGE_TASK_NAME,
                                                       .task_name = {reading->status.task, reading->name}});
        if (slot->is_new)
            feed_send(context->feed, &(struct message){MESSAGE_TASK_STATUS, .task_status = &reading->status});
        slot->is_new = false;
    }
    /* Beside a kernel, the rounds are that kernel's. */
    if (states->has_ended_round && !context->target->info->task_pointer)
        feed_send(context->feed, &(struct message){.type = MESSAGE_KERNEL_ROUND});
    states->has_ended_round = false;
}

static void drop_held(void *state)
{
    struct async_states *states = state;
    for (struct known_slot *slot = states->slots; slot < states->slots + SLOT_LIMIT; slot++)
        if (slot->is_new)
            *slot = (struct known_slot){0};
    states->has_ended_round = false;
}

static void start(void *state, struct job_context *context)
{
    (void)context;
    memset(state, 0, sizeof(struct async_states));
}

const struct target_job async_job = {.state_size = sizeof(struct async_states),
                                     .start = start,
                                     .due = due,
                                     .step = step,
                                     .pass_on = pass_on,
                                     .drop_held = drop_held};

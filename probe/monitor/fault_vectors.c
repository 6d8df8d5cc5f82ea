#include "probe/monitor/fault_vectors.h"

#include "probe/base/memory.h"
#include "probe/monitor/safety.h"

#include <string.h>

enum {
    WRITES_IN_A_STEP = 4
};

/*
 * Only waking the monitor clears RAM that start-up code has not. The sampler of stacks may have written
 * `clock` and `ever_wrapped` between a reset and the look that found it.
 */
static bool is_clear(const struct monitor_state *state, uint32_t address)
{
    struct monitor_state clear = {
        .magic = state->magic, .timer = state->timer, .clock = state->clock == address ? address : 0};
    memcpy(clear.ever_wrapped, state->ever_wrapped, sizeof clear.ever_wrapped);
    return memcmp(state, &clear, sizeof clear) == 0;
}

void fault_vectors_plan(struct fault_vectors *hooks, struct target *target, const struct monitor_state *state)
{
    struct vectors *vectors = &hooks->vectors;
    *vectors = (struct vectors){
        target, safety_dozes(target),
        .fault_routine = fault_hook_is_usable(target->info) ? target->info->fault_hook.routine | 1 : 0};
    /* Where RAM is out of reach in sleep, a step could take too long. */
    const bool is_possible =
        !vectors->dozes && !safety_obstacle(target) && !vectors_plan(vectors, state) &&
        vectors->first_vtor != vectors->own_table &&
        (state->table == vectors->own_table || is_clear(state, target->info->monitor.state));
    hooks->stage = is_possible ? HOOKING_FILLS : HOOKING_REFUSED;
    hooks->filled = 0;
}

void fault_vectors_step(struct fault_vectors *hooks)
{
    if (!vectors_fill_some(&hooks->vectors, &hooks->filled, WRITES_IN_A_STEP))
        hooks->stage = HOOKING_REFUSED;
    else if (hooks->filled == hooks->vectors.count)
        hooks->stage = HOOKING_FILLED;
}

void fault_vectors_wrap(struct fault_vectors *hooks, struct fault_hook *hook)
{
    struct vectors *vectors = &hooks->vectors;
    struct target *target = vectors->target;
    const struct monitor_info *info = &target->info->monitor;
    hooks->stage = HOOKING_REFUSED;
    if ((vectors->fault_routine && !fault_hook_prepare(hook, false)) ||
        !monitor_write(&target->bus, MONITOR_FIELD(info->state, table), vectors->own_table, false))
        return;
    hooks->change = monitor_vectors_change(info->state, info->tick, MAX_OF(info->any, info->fast));
    journal_apply(&target->journal, &target->bus, &hooks->change, 1);
    hooks->stage = HOOKING_DONE;
    vectors_wrap(vectors);
}

void fault_vectors_release(struct fault_vectors *hooks)
{
    struct target *target = hooks->vectors.target;
    if (hooks->stage == HOOKING_DONE)
        journal_undo_change(&target->journal, &target->bus, &hooks->change);
    hooks->stage = HOOKING_NOT_BEGUN;
}

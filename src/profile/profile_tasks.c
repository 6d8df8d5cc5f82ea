/* Divides thread mode among the tasks. */
#include "probe/base/memory.h"
#include "src/profile/profile_state.h"

/* PendSV is the least urgent, so a kernel that idles in it does so in the lowest run. */
static bool is_idling(const struct profile *profile)
{
    return profile->depth && profile->runs[0].context != profile->runs[0].number;
}

/* To the run, idle time is as if something were nested in it. */
static void settle_idling(struct profile *profile, uint64_t time)
{
    struct run *run = &profile->runs[0];
    const uint64_t idle = self_so_far(profile, 0, time) - profile->idle_self;
    run->nested += idle;
    profile->open->tasks[run->context - CONTEXT_OTHER_TASKS].cycles += idle;
}

uint16_t profile_idle_context(struct profile *profile)
{
    const uint16_t context = task_roster_context(&profile->roster, 0);
    if (context >= CONTEXT_FIRST_TASK && !profile->roster.names[context - CONTEXT_FIRST_TASK][0])
        task_roster_name(&profile->roster, 0, "(idle)");
    return context;
}

static void set_idling(struct profile *profile, bool idling, uint64_t time)
{
    struct run *run = &profile->runs[0];
    if (profile->depth != 1 || run->number != EXCEPTION_PENDSV || idling == is_idling(profile))
        return;
    if (idling)
        profile->idle_self = self_so_far(profile, 0, time);
    else
        settle_idling(profile, time);
    profile->context = run->context = idling ? profile_idle_context(profile) : run->number;
    note_step(profile, (struct step){.time = time, .context = run->context, .kind = STEP_IDLE});
}

/* Charges the current task with all that it has run up to `time`. */
void profile_settle_task(struct profile *profile, uint64_t time)
{
    if (is_idling(profile))
        settle_idling(profile, time);
    if (in_thread_mode(profile)) {
        profile->thread_cycles += time - profile->thread_since;
        profile->thread_since = time;
    }
    if (profile->task == CONTEXT_THREAD) {
        profile->open->sums.taskless_cycles += profile->thread_cycles;
    } else {
        struct task_tally *task = &profile->open->tasks[profile->task - CONTEXT_OTHER_TASKS];
        task->cycles += profile->thread_cycles;
        task->resident += time - profile->task_since;
    }
    profile->slice_cycles += profile->thread_cycles;
    profile->thread_cycles = 0;
    profile->task_since = time;
}

void profile_forget_task(struct profile *profile)
{
    profile_settle_task(profile, profile->now);
    if (profile->task != CONTEXT_THREAD)
        note_step(profile, (struct step){.time = profile->now, .context = CONTEXT_THREAD, .kind = STEP_TASK});
    profile_pass_steps(profile);
    profile->task = CONTEXT_THREAD;
    profile->task_era++;
    profile->slice_whole = false;
    if (in_thread_mode(profile))
        profile->context = CONTEXT_THREAD;
}

void profile_choose_task_source(struct profile *profile, const struct settings *settings)
{
    const uint64_t source = settings_get(settings, SETTING_TASK_SOURCE, TASKS_NONE);
    const uint8_t kind = source == TASKS_COMPARATOR ? PACKET_DATA_WRITE
                         : source == TASKS_PORT     ? PACKET_STIMULUS
                                                    : PACKET_KIND_COUNT;
    const uint8_t id = (uint8_t)settings_get(settings, SETTING_TASK_INDEX, 0);
    if (kind == profile->task_packet_kind && id == profile->task_packet_id)
        return;
    profile_forget_task(profile); /* switches may have been missed meanwhile */
    profile->task_packet_kind = kind;
    profile->task_packet_id = id;
}

static void note_switch(struct profile *profile, uint16_t to, uint64_t time)
{
    const size_t leaving = profile->task - CONTEXT_OTHER_TASKS, coming = to - CONTEXT_OTHER_TASKS;
    struct task_tally *tasks = profile->open->tasks;
    const uint64_t slice = profile->slice_cycles;
    if (profile->slice_whole && profile->thread_beneath)
        task_tally_add_slices(&tasks[leaving], 1, slice, slice, slice);
    if (profile->task_left[coming].era == profile->task_era)
        tasks[coming].longest_away =
            MAX_OF(tasks[coming].longest_away, time - profile->task_left[coming].time);
    profile->task_left[leaving].time = time;
    profile->task_left[leaving].era = profile->task_era;
    profile->open->sums.switches++;
    tasks[coming].switches++;
}

void profile_switch_task(struct profile *profile, uint32_t id, uint64_t time)
{
    const bool was_known = profile->task != CONTEXT_THREAD;
    if (profile->null_task == NULL_TASK_IDLES_IN_PENDSV)
        set_idling(profile, !id, time);
    if ((was_known && id == profile->task_id) || (!id && profile->null_task != NULL_TASK_IS_A_TASK))
        return;
    profile_settle_task(profile, time);
    const uint16_t task = task_roster_context(&profile->roster, id);
    if (was_known)
        note_switch(profile, task, time);
    profile->task_id = id;
    profile->task = task;
    profile->slice_cycles = 0;
    profile->slice_whole = was_known && (profile->thread_beneath || profile->depth);
    if (in_thread_mode(profile))
        profile->context = task;
    note_step(profile, (struct step){time, id, task, STEP_TASK, was_known ? STEP_MEASURED : 0});
}

void profile_offer_task(struct profile *profile, uint32_t id)
{
    /* With no switch seen and none lost since before it was read, it is still so. */
    if (id && profile->task == CONTEXT_THREAD && profile->offer_era == profile->task_era &&
        profile->task_packet_kind != PACKET_KIND_COUNT && !is_idling(profile))
        profile_switch_task(profile, id, profile->now);
    profile->offer_era = profile->task_era;
    profile_pass_steps(profile);
}

void profile_name_task(struct profile *profile, uint32_t id, const char *name)
{
    const uint16_t before = task_roster_context(&profile->roster, id);
    task_roster_name(&profile->roster, id, name);
    const uint16_t after = task_roster_context(&profile->roster, id);
    if (after == before)
        return;
    /* A row that comes back was deleted meanwhile, not kept waiting. */
    profile->task_left[after - CONTEXT_OTHER_TASKS].era = 0;
    if (profile->task == before) {
        profile_forget_task(profile);
        profile_switch_task(profile, id, profile->now);
        profile_pass_steps(profile);
    }
}

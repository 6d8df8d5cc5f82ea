/* Divides thread mode among the tasks. */
#include "probe/base/memory.h"
#include "src/profile/profile_state.h"

#include <string.h>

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
    *(profile->task == run->context ? &profile->slice_cycles : &profile->idled) += idle;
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
    if (profile->task_packet_kind == PACKET_KIND_COUNT)
        profile->open->sums.untraced_task_cycles += time - profile->task_since;
    const uint64_t sampled = profile->turn == TURN_SAMPLED ? time - profile->task_since : 0;
    profile->open->sums.sampled_cycles += sampled;
    if (profile->task == CONTEXT_THREAD) {
        profile->open->sums.taskless_cycles += profile->thread_cycles;
    } else {
        struct task_tally *task = &profile->open->tasks[profile->task - CONTEXT_OTHER_TASKS];
        task->cycles += profile->thread_cycles;
        task->resident += time - profile->task_since;
        task->sampled_resident += sampled;
        const size_t index = profile->task - CONTEXT_OTHER_TASKS;
        profile->residence.cycles[index < STAND_IN_TASKS ? index : 0] += time - profile->task_since;
    }
    profile->slice_cycles += profile->thread_cycles;
    profile->thread_cycles = 0;
    profile->task_since = time;
}

static bool slice_is_timed(const struct profile *profile)
{
    return profile->slice_whole && profile->slice_late_before == profile->late_packets;
}

static void rank_slice(struct profile *profile, uint64_t time, bool is_open)
{
    struct longest *worst = &profile->open->tasks[profile->task - CONTEXT_OTHER_TASKS].worst_slice;
    if (profile->slice_cycles > worst->cycles || (worst->is_open && profile->slice_cycles == worst->cycles))
        *worst = (struct longest){profile->slice_cycles, profile->slice_since, time, is_open};
}

static size_t count_resident_tasks(const struct profile *profile)
{
    return MIN_OF(profile->roster.count + 1, STAND_IN_TASKS);
}

static void rank_stand_in(struct context_amount ranked[STAND_IN_LIMIT], struct context_amount other)
{
    for (size_t place = 0; place < STAND_IN_LIMIT; place++) {
        if (other.amount <= ranked[place].amount)
            continue;
        memmove(&ranked[place + 1], &ranked[place], (STAND_IN_LIMIT - 1 - place) * sizeof other);
        ranked[place] = other;
        return;
    }
}

/* The task of that index has been away from when it left until `time`. */
static void rank_absence(struct profile *profile, size_t index, uint64_t time, bool is_open)
{
    struct absence *worst = &profile->open->tasks[index].worst_absence;
    const struct residence *now = &profile->residence, *then = &profile->residence_when_left[index];
    const uint64_t left = profile->task_left[index].time;
    if (time - left <= worst->length.cycles)
        return;
    *worst = (struct absence){{time - left, left, time, is_open},
                              .switches = now->switches - then->switches,
                              .blur = now->blur - then->blur};
    for (size_t i = 0; i < count_resident_tasks(profile); i++)
        rank_stand_in(worst->stand_ins,
                      (struct context_amount){CONTEXT_OTHER_TASKS + i, now->cycles[i] - then->cycles[i]});
}

void profile_note_open_tasks(struct profile *profile, uint64_t time)
{
    struct task_tally *tasks = profile->open->tasks;
    if (profile->task == CONTEXT_THREAD)
        return;
    const size_t current = profile->task - CONTEXT_OTHER_TASKS;
    /* Up to a late timestamp, a switch may have come that is still to be told. */
    const uint64_t until = profile->late_until == time ? profile->late_from : time;
    if (slice_is_timed(profile)) {
        tasks[current].open_slice = MAX_OF(tasks[current].open_slice, profile->slice_cycles);
        rank_slice(profile, time, true);
    }
    for (size_t i = 0; i <= profile->roster.count; i++) {
        if (i == current || profile->task_left[i].era != profile->task_era ||
            until <= profile->task_left[i].time || (i && profile->roster.statuses[i - 1] == TASK_RETIRED))
            continue;
        tasks[i].open_absence = MAX_OF(tasks[i].open_absence, until - profile->task_left[i].time);
        rank_absence(profile, i, until, true);
    }
}

void profile_leave_task(struct profile *profile, uint64_t time, bool is_overflow)
{
    profile_settle_task(profile, time);
    if (is_overflow && profile->task != CONTEXT_THREAD) {
        profile->open->tasks[profile->task - CONTEXT_OTHER_TASKS].untimed_slices++;
        profile->slice_whole = false;
    }
    profile_note_open_tasks(profile, time);
    profile->may_idle = false;
    profile->next_task_id = 0;
}

void profile_forget_task(struct profile *profile)
{
    profile_leave_task(profile, profile->now, false);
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

static void note_switch(struct profile *profile, uint32_t id, uint16_t to, uint64_t time, bool is_late)
{
    const size_t leaving = profile->task - CONTEXT_OTHER_TASKS, coming = to - CONTEXT_OTHER_TASKS;
    struct task_tally *tasks = profile->open->tasks;
    const uint64_t slice = profile->slice_cycles, left = profile->task_left[coming].time;
    /* In a handler, a late switch moves no cycle of thread mode. */
    if (slice_is_timed(profile) && !(is_late && in_thread_mode(profile)) &&
        (profile->thread_beneath || profile->null_task == NULL_TASK_IDLES_IN_PENDSV)) {
        lengths_add(&tasks[leaving].slices, slice);
        rank_slice(profile, time, false);
    } else {
        tasks[leaving].untimed_slices += profile->slice_whole || profile->is_after_overflow;
    }

    /* Idling began when the kernel wrote 0, though only a later event shows that it was idling. */
    const bool idles = profile->null_task == NULL_TASK_IDLES_IN_PENDSV && !id;
    const uint64_t back = idles ? profile->idle_since : is_late ? profile->late_from : time;
    const bool is_timed = profile->task_left[coming].era == profile->task_era;
    memcpy(&profile->residence_when_left[leaving], &profile->residence,
           offsetof(struct residence, cycles) + count_resident_tasks(profile) * sizeof(uint64_t));
    profile->residence.switches++;
    profile->residence.blur += time - MIN_OF(back, time);
    successions_add(&tasks[leaving].successions, (struct context_amount){to, 1});
    if (is_timed && back > left) {
        tasks[coming].longest_away = MAX_OF(tasks[coming].longest_away, back - left);
        rank_absence(profile, coming, back, false);
    }
    if (left <= profile->whole_since)
        tasks[coming].first_absence =
            (idles ? MAX_OF(back, profile->whole_since) : time) - profile->whole_since;
    if (is_timed && (is_late || profile->task_left[coming].is_late))
        tasks[coming].untimed_absences++;
    else if (is_timed && back >= left)
        lengths_add(&tasks[coming].absences, back - left);
    if (profile->switch_ring)
        switch_ring_add(profile->switch_ring, profile->task_era,
                        (struct task_switch){time, is_timed ? left : 0, to,
                                             is_late || profile->task_left[coming].is_late});
    profile->task_left[leaving].time = time;
    profile->task_left[leaving].era = profile->task_era;
    profile->task_left[leaving].is_late = is_late;
    profile->open->sums.switches++;
    tasks[coming].switches++;
}

static void switch_task(struct profile *profile, uint32_t id, uint64_t time, bool is_late)
{
    const bool was_known = profile->task != CONTEXT_THREAD;
    if (was_known && id == profile->task_id)
        return;
    profile_settle_task(profile, time);
    const uint16_t task = task_roster_context(&profile->roster, id);
    if (was_known)
        note_switch(profile, id, task, time, is_late);
    profile->task_id = id;
    profile->task = task;
    profile->slice_cycles = 0;
    profile->slice_since = time;
    profile->slice_whole = was_known && (profile->thread_beneath || !id);
    profile->slice_late_before = is_late && !profile->depth ? UINT64_MAX : profile->late_packets;
    recent_add(&profile->recent, (struct recent_event){time, 0, profile->context, RECENT_CHANGE});
    if (in_thread_mode(profile))
        profile->context = task;
    note_step(profile, (struct step){time, id, task, STEP_TASK,
                                     (uint8_t)((was_known ? STEP_MEASURED : 0) | (is_late ? STEP_LATE : 0))});
}

void profile_confirm_idling(struct profile *profile, const struct event *event)
{
    const uint64_t since = profile->idle_since;

    const uint16_t left = profile->task;
    profile->may_idle = false;
    profile_idle_context(profile);
    switch_task(profile, 0, event->time, event->stamp != STAMP_ON_TIME);
    /* It began when the kernel wrote 0, though only now is that known. */
    profile->slice_cycles = profile->idled;
    profile->slice_since = since;
    if (left != CONTEXT_THREAD && left != profile->task)
        profile->task_left[left - CONTEXT_OTHER_TASKS].time = since;
}

/* ThreadX writes 0 on its way from any task to the next. It idles only if it writes 0 again, is interrupted,
 * or comes back to the same task. */
static void follow_idling(struct profile *profile, const struct event *event)
{
    const bool is_idle = profile->task != CONTEXT_THREAD && !profile->task_id;
    if (profile->may_idle &&
        (!event->value || (profile->task != CONTEXT_THREAD && event->value == profile->task_id))) {
        profile_confirm_idling(profile, event);
    } else if (!event->value && !is_idle) {
        profile->idle_since = event->time;
        profile->idled = 0;
    }
    profile->may_idle = !event->value && (profile->task == CONTEXT_THREAD || profile->task_id);
    set_idling(profile, !event->value, event->time);
}

void profile_make_switch(struct profile *profile, const struct event *event)
{
    switch_task(profile, profile->next_task_id, event->time, event->stamp != STAMP_ON_TIME);
    profile->next_task_id = 0;
}

void profile_take_task(struct profile *profile, const struct event *event)
{
    profile->open->sums.task_packets++;
    const bool waits = profile->null_task == NULL_TASK_SWITCHES_IN_PENDSV && profile->depth &&
                       profile->runs[profile->depth - 1].number != EXCEPTION_PENDSV;
    profile->next_task_id = waits ? event->value : 0;
    if (profile->next_task_id)
        return;
    if (profile->null_task == NULL_TASK_IDLES_IN_PENDSV)
        follow_idling(profile, event);
    if (event->value || profile->null_task == NULL_TASK_IS_A_TASK)
        switch_task(profile, event->value, event->time, event->stamp != STAMP_ON_TIME);
}

void profile_offer_task(struct profile *profile, uint32_t id)
{
    /* With no switch seen and none lost since before it was read, it is still so. */
    if (id && profile->task == CONTEXT_THREAD && profile->offer_era == profile->task_era &&
        profile->task_packet_kind != PACKET_KIND_COUNT && !is_idling(profile))
        switch_task(profile, id, profile->now, false);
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
        switch_task(profile, id, profile->now, false);
        profile_pass_steps(profile);
    }
}

void profile_keep_switches(struct profile *profile, struct switch_ring *ring)
{
    profile->switch_ring = ring;
}

struct task_activity profile_task_activity(const struct profile *profile, uint16_t context)
{
    const size_t index = context - CONTEXT_OTHER_TASKS;
    const struct switch_ring *ring = profile->switch_ring;
    const struct tally *const tallies[] = {profile->total, profile->open};
    const bool has_ended = profile->end_era == profile->task_era;
    const uint64_t era = profile->task_era - has_ended;
    const uint16_t task = has_ended ? profile->last_task : profile->task;
    const bool is_current = task == context;
    struct task_activity activity = {
        .amount = profile->task == context ? profile->now - profile->task_since : 0, .now = profile->now};
    for (size_t i = 0; i < COUNT_OF(tallies); i++)
        activity.amount += tallies[i]->tasks[index].resident + tallies[i]->tasks[index].switches +
                           tallies[i]->polled[context];
    activity.is_traced = ring && ring->era == era && task != CONTEXT_THREAD;
    if (!activity.is_traced)
        return activity;
    activity.has_run = is_current || profile->task_left[index].era == era;
    const uint64_t left = activity.has_run ? profile->task_left[index].time : ring->start;
    activity.away = is_current ? 0 : profile->now - MIN_OF(left, profile->now);
    return activity;
}

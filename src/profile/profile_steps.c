/* Passes steps to their sink, and makes steps of the packets that enter no sum. */
#include "probe/base/memory.h"
#include "src/profile/profile_state.h"

#include <stdlib.h>

void profile_report_steps(struct profile *profile, struct step_sink sink)
{
    profile->step_sink = sink;
}

/* Runs with no time would all lie on one cycle, so of a counted turn only the gap that ends it is a step. */
static void keep_only_gaps(struct profile *profile)
{
    size_t kept = 0;
    for (const struct step *step = profile->steps; step < profile->steps + profile->step_count; step++)
        if (step->kind == STEP_LOSS && step->value != LOSS_OVERFLOW)
            profile->steps[kept++] = *step;
    profile->step_count = kept;
}

void profile_pass_steps(struct profile *profile)
{
    if (profile->turn == TURN_COUNTED)
        keep_only_gaps(profile);
    if (profile->step_count)
        profile->step_sink.take(profile->step_sink.context, profile->steps, profile->step_count);
    profile->step_count = 0;
}

void profile_await_instruments(struct profile *profile,
                               void (*wake)(void *context, const struct profile_waking *waking),
                               void *context)
{
    profile->wake = wake;
    profile->wake_context = context;
}

void profile_wake_instruments(struct profile *profile)
{
    if (!profile->wake)
        return;
    struct profile_waking *waking = must_calloc(1, sizeof *waking);
    struct activity *activity = &waking->activity;
    const struct tally_sums sums = profile_sums_so_far(profile);
    waking->has_exceptions =
        profile->context != CONTEXT_UNKNOWN || sums.packets[PACKET_ENTER] || sums.packets[PACKET_RETURN];
    activity->thread_known = profile->thread_beneath;
    activity->task = profile->task;
    for (const struct run *run = profile->runs; run < profile->runs + profile->depth; run++)
        activity->runs[activity->depth++] =
            (struct open_run){run->entered, run->number, run->context, STEP_INSIDE, 0};
    profile_pass_steps(profile);
    profile->wake(profile->wake_context, waking);
    profile->wake = NULL;
    free(waking);
}

void profile_note_packet(struct profile *profile, const struct event *event)
{
    const unsigned kind = event->kind, size = event_length(event) - 1;
    const bool is_data = kind >= PACKET_DATA_PC && kind <= PACKET_DATA_WRITE;
    if (is_data || (kind == PACKET_STIMULUS && size > 1) || kind == PACKET_COUNTER || kind == PACKET_PMU)
        profile_wake_instruments(profile);
    if (kind == PACKET_STIMULUS && !event->id)
        fault_log_note_text(&profile->faults, event);
    if (kind == PACKET_STIMULUS)
        note_step(profile,
                  (struct step){event->time, event->value, event->id, STEP_STIMULUS,
                                (uint8_t)(size | (event->stamp == STAMP_ON_TIME ? 0 : STIMULUS_LATE))});
    else if (is_data)
        note_step(profile, (struct step){event->time, event->value, event->id, STEP_DATA,
                                         (uint8_t)((kind - PACKET_DATA_PC) | size << 4 |
                                                   (event->stamp == STAMP_ON_TIME ? 0 : DATA_LATE))});
    else if (kind == PACKET_COUNTER || kind == PACKET_PMU)
        note_step(profile, (struct step){event->time, event->value, 0,
                                         kind == PACKET_PMU ? STEP_PMU : STEP_COUNTER, 0});
}

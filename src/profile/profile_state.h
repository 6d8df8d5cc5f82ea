/* Private to profile.c, which follows the interrupts, and its companions. */
#ifndef ITMTOP_SRC_PROFILE_PROFILE_STATE_H
#define ITMTOP_SRC_PROFILE_PROFILE_STATE_H

#include "src/profile/profile.h"
#include "src/profile/scaled_total.h"

enum {
    SAMPLE_BATCH = 1024,
    STEP_BATCH = 1024,
    SAMPLE_PERIOD_STEP = 64, /* every period that the DWT can make is a multiple of this */
};

_Static_assert(POLLED_LIMIT <= SAMPLE_BATCH, "polled addresses go through the same batch");

struct run {
    uint64_t entered;
    uint64_t nested;      /* the wall time of the runs directly inside */
    uint64_t late_before; /* `late_packets` just before its entry */
    uint64_t earlier;     /* its self time in windows that have closed */
    uint16_t number;
    uint16_t context; /* its number, unless the kernel idles in it */
    bool whole;       /* its entry was seen */
};

struct profile {
    uint64_t now;
    uint16_t context; /* the top run's, else the task's, else CONTEXT_UNKNOWN */

    unsigned depth;
    bool thread_beneath;   /* the runs are known to lie straight on thread mode */
    uint64_t late_packets; /* exception packets with no on-time timestamp */
    uint64_t era;          /* goes up at each loss: nothing is measured from one era into the next */

    uint64_t thread_since;
    uint64_t thread_cycles; /* not yet charged to a task */
    uint16_t task;          /* CONTEXT_THREAD while it is unknown */
    uint32_t task_id;
    uint64_t task_since, slice_cycles;
    bool slice_whole;
    enum null_task null_task;
    uint64_t task_era, offer_era; /* the first goes up whenever switches may have been missed */
    uint64_t idle_self;           /* of the run that the kernel idles in, at the start of that */

    uint64_t last_sample_time;
    bool last_sample_on_time;
    uint64_t spacing_mask, spacing; /* the time between two samples, masked, must be this */
    uint64_t sample_weight;
    uint16_t image;
    uint8_t task_packet_kind, task_packet_id;

    uint64_t clock_hz, window_start;
    struct scaled_total scaled;
    struct tally *open, *closed, *total;

    struct step_sink step_sink;
    size_t step_count;
    void (*wake)(void *context, const struct profile_waking *waking); /* NULL once it has been called */
    void *wake_context;

    uint64_t sample_keys[SAMPLE_BATCH];
    struct step steps[STEP_BATCH];
    bool running[EXCEPTION_COUNT];
    struct {
        uint64_t time, era; /* era 0 if its timestamp was late */
    } last_entry[EXCEPTION_COUNT];
    struct run runs[EXCEPTION_COUNT];
    struct {
        uint64_t time, era;
    } task_left[TASK_TALLIES];
    struct task_roster roster;
    struct tally tallies[3];
};

/* profile_steps.c */
void profile_pass_steps(struct profile *profile);
/* For the packets that the accountant has no use for itself. */
void profile_note_packet(struct profile *profile, const struct event *event);

static inline void note_step(struct profile *profile, struct step step)
{
    if (__builtin_expect(!profile->step_sink.take, 1))
        return;
    profile->steps[profile->step_count++] = step;
    if (profile->step_count == STEP_BATCH)
        profile_pass_steps(profile);
}

static inline bool in_thread_mode(const struct profile *profile)
{
    return !profile->depth && profile->thread_beneath;
}

static inline uint64_t self_so_far(const struct profile *profile, unsigned level, uint64_t time)
{
    const uint64_t until = level + 1 < profile->depth ? profile->runs[level + 1].entered : time;
    return until - profile->runs[level].entered - profile->runs[level].nested;
}

void profile_choose_task_source(struct profile *profile, const struct settings *settings);
void profile_switch_task(struct profile *profile, uint32_t id, uint64_t time);
void profile_settle_task(struct profile *profile, uint64_t time);
void profile_forget_task(struct profile *profile);
uint16_t profile_idle_context(struct profile *profile);

#endif

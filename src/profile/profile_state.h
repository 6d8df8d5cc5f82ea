/* Private to profile.c, which follows the interrupts, and to the other files named profile_*.c. */
#ifndef ITMTOP_SRC_PROFILE_PROFILE_STATE_H
#define ITMTOP_SRC_PROFILE_PROFILE_STATE_H

#include "src/profile/phase_fit.h"
#include "src/profile/profile.h"
#include "src/snapshot/timeline.h"

enum {
    SAMPLE_BATCH = 4096,
    STEP_BATCH = 1024,
    COMPARED_SAMPLES = 1024,  /* of each window */
    FULL_TIMESTAMP = 1999999, /* the least that a timestamp's counter is known to hold */
    STARVING_OVERFLOWS = 16,  /* with no timestamp between them */
};

_Static_assert(POLLED_LIMIT <= SAMPLE_BATCH, "polled addresses go through the same batch");

struct run {
    uint64_t entered;
    uint64_t nested;      /* the wall time of the runs directly inside */
    uint64_t sampling;    /* of that and deeper ones, the runs that sampled stacks */
    uint64_t late_before; /* `late_packets` just before its entry */
    uint64_t earlier;     /* its self time in windows that have closed */
    uint16_t number;
    uint16_t context; /* its number, unless the kernel idles in it */
    bool whole;       /* its entry was seen */
};

/* Tasks past so many count as the other tasks where they stand in for one. */
#define STAND_IN_TASKS 64

/* Sums since the start, whose growth while a task is away tells who ran in its place. */
struct residence {
    uint64_t switches, blur;
    uint64_t cycles[STAND_IN_TASKS]; /* indexed as the tallies of tasks */
};

struct profile {
    uint64_t now;
    uint16_t context; /* of the innermost run, else of the task, else CONTEXT_UNKNOWN */

    unsigned depth;
    bool thread_beneath;   /* the outermost run is known to have preempted thread mode */
    uint64_t late_packets; /* exception packets with no on-time timestamp */
    uint64_t era;          /* goes up at each loss: nothing is measured from one era into the next */

    uint64_t whole_since; /* the last loss that was no overflow, or the start */

    uint64_t last_exit;
    uint32_t prescaler; /* as the witness has it */
    bool has_fits;      /* an entry has gone to one since they last ended */
    struct epoch epoch;

    uint64_t overflow_time, unstamped_overflows;
    uint64_t late_from, late_until; /* the last late timestamp, and the one before it */
    uint64_t blurred_until;
    uint16_t unstamped_exit; /* the exception whose last exit has no timestamp, as before a loss; or 0 */
    bool is_after_overflow;  /* the last loss was an overflow */
    uint16_t last_task;      /* that ran when `end_era` began */
    uint64_t thread_since;
    uint64_t thread_cycles; /* not yet charged to a task */
    uint16_t task;          /* CONTEXT_THREAD while it is unknown */
    uint32_t task_id;
    uint64_t task_since, slice_since, slice_cycles;

    uint64_t slice_late_before; /* `late_packets` at its start, or UINT64_MAX if the switch was late */
    bool slice_whole;
    uint32_t next_task_id; /* that a handler has named, and that the next PendSV will run; or 0 */
    bool may_idle;         /* the kernel has written 0, as it also does between any two tasks */
    enum null_task null_task;
    uint64_t task_era, offer_era; /* the first goes up whenever switches may have been missed */
    uint64_t idle_since, idled;   /* while `may_idle` holds: since when, and the cycles settled so far */
    uint64_t idle_self;           /* of the run that the kernel idles in, at the start of that */

    size_t compared_count;
    uint64_t sample_weight;
    bool is_weighed; /* a sampling period has been set */
    uint16_t build;
    uint16_t sampler; /* SETTING_SAMPLER */
    uint8_t task_packet_kind, task_packet_id;

    enum turn turn;
    bool is_counting;
    uint64_t chosen_prescaler, coarsest_prescaler; /* by itmtop: now, and so far */
    uint64_t pending_ns;                           /* of this turn, and not yet in a tally */
    uint64_t silent_ns;                            /* since the last byte */

    uint64_t clock_hz, window_start;
    uint64_t misclocked_ns; /* the setting, as far as it is in the tallies */
    struct scaled_total scaled;
    struct tally *open, *closed, *total;

    struct step_sink step_sink;
    size_t step_count;
    void (*wake)(void *context, const struct profile_waking *waking); /* NULL once it has been called */
    void *wake_context;

    /* Within a batch: the first of each that the log of faults has not had. */
    const struct event *unlogged_event;
    const uint64_t *unlogged_key;

    uint64_t sample_keys[SAMPLE_BATCH];
    uint32_t compared[COMPARED_SAMPLES];
    struct step steps[STEP_BATCH];
    uint8_t running[EXCEPTION_COUNT]; /* how many runs of each are open */
    struct {
        uint64_t time, era;    /* era 0 if its timestamp was late */
        struct phase_fit *fit; /* allocated at the first */
    } last_entry[EXCEPTION_COUNT];
    struct sweep_fit *sweep_fits[EXCEPTION_COUNT];
    struct recent recent;
    struct run runs[EXCEPTION_COUNT + BANKED_EXCEPTION_COUNT];
    struct {
        uint64_t time, era;
        bool is_late;
    } task_left[TASK_TALLIES];
    struct residence residence, residence_when_left[TASK_TALLIES];
    struct switch_ring *switch_ring; /* may be NULL */
    uint64_t end_era;                /* the task_era that the end of the capture began, or 0 */
    struct task_roster roster;
    struct fault_log faults;
    struct tally tallies[3];
};

/* As profile_take(), with no regard to turns. */
void profile_take_events(struct profile *profile, const struct event *events, size_t count);

/* profile_turns.c */
void profile_choose_turn(struct profile *profile, const struct settings *settings);
void profile_take_in_turn(struct profile *profile, const struct event *events, size_t count);
void profile_note_turn_time(struct profile *profile, uint64_t host_ns);
void profile_settle_turn_time(struct profile *profile);
/* Makes sure that the open window shows the turn, however little of it there was. */
void profile_close_turn(struct profile *profile);

/* profile_lateness.c */
/* For an entry that phase_fit_take_prompt() does not take. It is the last of the recent events. */
void profile_fit_entry(struct profile *profile, const struct event *event, bool follows_loss);
void profile_fit_sweep(struct profile *profile, const struct sweep *sweep, uint64_t start);
/* At a loss that costs time, and at the end. */
void profile_end_fits(struct profile *profile, uint64_t time);
void profile_forget_fits(struct profile *profile);
void profile_free_fits(struct profile *profile);

/* profile_steps.c */
void profile_pass_steps(struct profile *profile);
/* For packets that enter no sum, and only become steps. */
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
void profile_take_task(struct profile *profile, const struct event *event);
/* Before PendSV's entry, if there is a `next_task_id`. */
void profile_make_switch(struct profile *profile, const struct event *event);
/* Before an entry while `may_idle` holds. */
void profile_confirm_idling(struct profile *profile, const struct event *event);
/* At a loss. Only an overflow biases the slices that are left, so only then does the cut one count as
 * missed. */
void profile_leave_task(struct profile *profile, uint64_t time, bool is_overflow);
/* Records the cycles so far of the slice and the times away that have not ended. */
void profile_note_open_tasks(struct profile *profile, uint64_t time);
void profile_settle_task(struct profile *profile, uint64_t time);
void profile_forget_task(struct profile *profile);
uint16_t profile_idle_context(struct profile *profile);

#endif

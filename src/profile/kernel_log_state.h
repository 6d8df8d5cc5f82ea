/* Private to kernel_log.c, kernel_deadlocks.c and kernel_inversions.c. */
#ifndef ITMTOP_SRC_PROFILE_KERNEL_LOG_STATE_H
#define ITMTOP_SRC_PROFILE_KERNEL_LOG_STATE_H

#include "src/profile/heap_history.h"
#include "src/profile/kernel_log.h"

/* Tasks are read one after another, so a finding needs each of them to stay as it is for this long. */
#define SETTLED_ROUNDS 3
#define SETTLED_SECONDS 0.5

struct logged_task {
    struct task_condition condition;
    struct task_status as_sent;
    struct task_status before_running; /* while that says that it runs */
    uint16_t owner_before_running;
    struct task_activity activity; /* at the last round */
    bool is_fresh;                 /* its status came in this round, */
    uint64_t read_at;              /* and at this cycle */
    bool has_run;                  /* in the last round, by any sign */
    uint64_t weight;               /* of the signs from outside its memory, to tell who ran most */
    double seen_at;                /* it last ran after this time; negative if it was never seen to */
    uint64_t rounds;               /* for which it has neither run nor changed its state or its wait, */
    double since;                  /* and the time of the first */
};

struct logged_heap {
    bool is_read, is_current; /* the second: since the last reset */
    struct heap_status status;
    uint32_t least_seen;
    double read_at; /* in seconds */
    bool is_paused; /* since then */
    struct heap_history history;
};

struct logged_inversion {
    struct inversion shown;
    uint64_t unbounded_readings;
    double recent_share; /* of the rounds that found it */
    uint16_t busiest;    /* the task that ran most in the last of them */
    uint16_t between;    /* the task that kept the holder from running */
    bool is_open;        /* the longest wait had not ended, */
    uint64_t era;        /* in this era of the switches */
};

/* A reading of an inversion, until the trace around it has come. */
struct sighting {
    size_t inversion;
    struct cycle_range when;
    double seconds;
};

struct kernel_log {
    struct profile *profile;
    struct switch_ring switches;
    struct kernel_moment last_round;
    double round_before; /* the time of the one before that */
    uint64_t rounds;
    bool is_paused;
    bool has_scheduled; /* some task has waited, so the scheduler has started */
    bool has_states;
    size_t task_count; /* no later one has been read */
    struct logged_task tasks[TASK_LIMIT];
    const struct logged_task *last_running; /* the last that was read as such; may be NULL */
    struct task_status main_stack;
    struct logged_heap heaps[HEAP_LIMIT];

    bool has_open_waits;
    size_t deadlock_count;
    struct deadlock deadlocks[DEADLOCK_LIMIT];

    size_t sighting_count;
    struct logged_inversion inversions[INVERSION_LIMIT]; /* a free one has no waiter */
    struct sighting sightings[4 * INVERSION_LIMIT];
};

static inline uint16_t context_of_logged(const struct kernel_log *log, const struct logged_task *task)
{
    return (uint16_t)(CONTEXT_FIRST_TASK + (task - log->tasks));
}

/* The holder of what the task is blocked on, or NULL. */
static inline struct logged_task *owner_of(struct kernel_log *log, const struct logged_task *task)
{
    return task->condition.status.state == TASK_BLOCKED && task->condition.owner
               ? &log->tasks[task->condition.owner - CONTEXT_FIRST_TASK]
               : NULL;
}

static inline bool is_settled(const struct kernel_log *log, const struct logged_task *task)
{
    return task->rounds >= SETTLED_ROUNDS && log->last_round.seconds - task->since >= SETTLED_SECONDS;
}

/* These two are for the end of a round. `busiest` may be NULL. */
void kernel_find_deadlocks(struct kernel_log *log);
void kernel_find_inversions(struct kernel_log *log, const struct logged_task *busiest);

/* Whether following the owners from this task never ends. */
bool kernel_leads_to_a_cycle(struct kernel_log *log, const struct logged_task *task);
/* A wait that has turned out to be a deadlock's is no inversion. */
void kernel_drop_inversions_of(struct kernel_log *log, const struct logged_task *waiter);
void kernel_share_inversions(const struct kernel_log *log, struct snapshot *snapshot);

#endif

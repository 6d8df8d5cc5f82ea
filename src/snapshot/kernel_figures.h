/* What was read in a kernel's memory, and what follows from it. Times are the host's, in seconds. */
#ifndef ITMTOP_SRC_SNAPSHOT_KERNEL_FIGURES_H
#define ITMTOP_SRC_SNAPSHOT_KERNEL_FIGURES_H

#include "probe/record/kernel_state.h"
#include "src/snapshot/figure.h"

#define NEARLY_USED_UP 0.9 /* of a stack or a heap */
#define DEADLOCK_LIMIT 16
#define DEADLOCK_LINK_LIMIT 16
#define INVERSION_LIMIT 32
#define HEAP_HISTORY_LENGTH 128

/* A part of struct task_figures, and the same for a window as for the total. All zeros if it was not read. */
struct task_condition {
    bool is_read;
    struct task_status status; /* the last; but its stack has the highest mark of the build, across resets */
    uint16_t owner;            /* the context of `status.owner`, or 0 */
    bool is_deadlocked, is_starved;
    struct figure last_ran; /* in seconds since the start; a lower bound unless the trace has every switch */
    struct figure not_run;  /* for so many seconds by the trace; a lower bound if it never showed the task */
    double seen_ago;        /* seconds; with a `last_ran` that is a lower bound, the most that have passed */
    double starved_seconds, starved_at; /* the longest time that it was starved, or 0, and when that began */
    uint16_t starved_by;                /* the context of the task that ran most then */
};

struct heap_figures {
    struct heap_status status; /* the last; but `least_free` is the least of the build, across resets */
    uint32_t least_seen;       /* the fewest free bytes in any reading */
    bool is_judged;            /* it was watched for long enough to tell a trend */
    struct figure leak;        /* bytes a second by which the free ones fall; unknown unless they do */
    double leak_seconds;       /* for which they have */
    /* The most free bytes in each of so many equal parts of the time since the last reset. */
    uint32_t history[HEAP_HISTORY_LENGTH];
    size_t history_count;
    double history_seconds;
};

/* Each task waits for what the next one holds, and the last for what the first holds. */
struct deadlock {
    double seconds; /* when it was first read */
    bool has_ended; /* as by a reset */
    size_t length;  /* of the cycle, of which no more than DEADLOCK_LINK_LIMIT are kept */
    struct deadlock_link {
        uint16_t task; /* a context */
        uint32_t object;
        char object_name[OBJECT_NAME_SIZE];
    } links[DEADLOCK_LINK_LIMIT];
};

static inline size_t deadlock_links_kept(const struct deadlock *deadlock)
{
    return deadlock->length < DEADLOCK_LINK_LIMIT ? deadlock->length : DEADLOCK_LINK_LIMIT;
}

/* All the times that one task was found waiting for one lock that a less urgent one held. */
struct inversion {
    uint16_t waiter, holder, runner; /* contexts; the last is who ran instead, or 0 */
    uint32_t object;
    char object_name[OBJECT_NAME_SIZE];
    bool is_inherited; /* the holder was found with a raised priority */
    bool is_unbounded; /* it was not, and a task between the two kept it from running */
    bool is_frequent;  /* a large share of the readings found it */
    uint64_t readings;
    double seconds;      /* when the worst case was read */
    double seen_seconds; /* the longest for which each reading found it waiting */
    /* The longest of those waits by the trace, and its cycles. Unknown if none was traced. */
    struct duration longest;
    uint64_t from, to;
};

/* The lists are on the heap. */
struct kernel_figures {
    bool has_states;     /* tasks were read often enough to find a deadlock */
    bool has_open_waits; /* some long wait may be part of a deadlock that cannot be shown */
    bool has_main_stack;
    uint32_t main_stack_size, main_stack_used; /* in bytes; the size is 0 if it is unknown */
    const struct heap_figures *heaps;
    size_t heap_count;
    const struct deadlock *deadlocks; /* the oldest first */
    size_t deadlock_count;
    const struct inversion *inversions; /* the worst first */
    size_t inversion_count;
};

/* Unknown without a size. */
static inline struct figure share_of_bytes(bool is_known, uint32_t bytes, uint32_t size)
{
    return is_known && size ? (struct figure){(double)bytes / size, FIGURE_EXACT, 0} : (struct figure){0};
}

static inline struct figure stack_share(const struct task_status *status)
{
    return share_of_bytes(status->flags & STATUS_HAS_STACK_USED, status->stack_used, status->stack_size);
}

static inline struct figure main_stack_share(const struct kernel_figures *kernel)
{
    return share_of_bytes(kernel->has_main_stack, kernel->main_stack_used, kernel->main_stack_size);
}

/* The most that was ever in use: a lower bound unless the allocator keeps count. */
static inline struct figure heap_peak_share(const struct heap_figures *heap)
{
    const struct heap_status *status = &heap->status;
    const bool is_kept = status->flags & HEAP_HAS_LEAST_FREE;
    const uint32_t least = is_kept ? status->least_free : heap->least_seen;
    struct figure share = share_of_bytes(status->flags & HEAP_HAS_SIZE && least <= status->size,
                                         status->size - least, status->size);
    share.certainty = share.certainty && !is_kept ? FIGURE_AT_LEAST : share.certainty;
    return share;
}

#endif

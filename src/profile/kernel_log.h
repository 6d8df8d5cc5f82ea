/* Keeps the statuses of tasks and heaps, and finds deadlocks, inversions and starved tasks in them. */
#ifndef ITMTOP_SRC_PROFILE_KERNEL_LOG_H
#define ITMTOP_SRC_PROFILE_KERNEL_LOG_H

#include "src/profile/profile.h"

struct kernel_log;

/* When a message came. */
struct kernel_moment {
    double seconds;  /* of host time */
    uint64_t cycle;  /* of the latest packet, which the profile may not have taken yet */
    double clock_hz; /* 0 if it is unknown */
    double lag;      /* the seconds that trace may have waited in the chip */
};

/* The profile outlives it. */
struct kernel_log *kernel_log_new(struct profile *profile);
/* NULL is allowed. */
void kernel_log_free(struct kernel_log *log);

void kernel_log_take_task(struct kernel_log *log, const struct task_status *status, struct kernel_moment now);
void kernel_log_take_heap(struct kernel_log *log, const struct heap_status *status, struct kernel_moment now);
void kernel_log_take_round(struct kernel_log *log, struct kernel_moment now);
/* Each task that is switched out, by its last status. Its backtrace may be empty. */
void kernel_log_visit_waits(const struct kernel_log *log,
                            void (*visit)(void *context, uint16_t task, const struct backtrace *backtrace),
                            void *context);
/* The control block of the first context has turned out to hold the second. */
void kernel_log_hand_over(struct kernel_log *log, uint16_t before, uint16_t after);

/* The target stood still or went unread, so that no time since the last round counts. */
void kernel_log_pause(struct kernel_log *log);
/* Findings stay. So do the highest marks, unless another build runs. */
void kernel_log_note_reset(struct kernel_log *log, bool is_another_build);

/* Fills in the snapshot's `kernel` and its tasks' conditions, before anyone else reads it. */
void kernel_log_share(const struct kernel_log *log, struct snapshot *snapshot);

#endif

/* Keeps a comparator on the current task, and gives it up if it traces nothing or floods the link. */
#ifndef ITMTOP_PROBE_SWO_TASK_TRACER_H
#define ITMTOP_PROBE_SWO_TASK_TRACER_H

#include "probe/record/feed.h"
#include "probe/setup/target.h"

/* All zeros traces nothing yet. */
struct task_tracer {
    uint64_t search_due, telling_due, look_due;
    uint32_t current_task;

    /* What the polled pointer has done since the trace last showed a write to it. */
    struct unseen_changes {
        bool has_value, may_be_lost;
        uint32_t value;
        unsigned count;
        uint64_t due_ns;   /* when the trace of enough of them has surely come; else 0 */
        uint64_t due_byte; /* where the trace then stood; else 0 */
    } unseen;
    uint64_t next_byte; /* with which the next report begins, unless trace is lost */
};

/* At each set-up. */
void task_tracer_start(struct task_tracer *tracer, struct target *target, struct feed *feed);
/* Notices a debugger taking or clearing the comparator, and finds another. */
void task_tracer_keep(struct task_tracer *tracer, struct target *target, struct feed *feed);
/* Frees the comparator, since other facts are about to hold. */
void task_tracer_stop(struct task_tracer *tracer, struct target *target, struct feed *feed);

/* After a loss the trace names no task until the next switch, which may be long in coming. */
void task_tracer_tell_current(struct task_tracer *tracer, struct target *target, struct feed *feed);

/* Polls the pointer when that is due. `passed` is how many bytes of trace the decoder has been given. */
void task_tracer_look(struct task_tracer *tracer, struct target *target, uint64_t passed);
/* Holds the decoder's report against those polls. */
void task_tracer_review(struct task_tracer *tracer, struct target *target, const struct trace_health *health,
                        struct feed *feed);

/* Frees the comparator and has tasks polled, until they are resumed. */
void task_tracer_give_up(struct target *target, struct feed *feed);
void task_tracer_resume(struct task_tracer *tracer, struct target *target, struct feed *feed);
/* Gives it up as the cause of a flood, and says so. */
void task_tracer_blame(struct target *target, struct feed *feed);

#endif

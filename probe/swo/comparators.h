/* Keeps DWT comparators on the current task and on watched variables, though a debugger may take them. */
#ifndef ITMTOP_PROBE_SWO_COMPARATORS_H
#define ITMTOP_PROBE_SWO_COMPARATORS_H

#include "probe/record/feed.h"
#include "probe/setup/target.h"

/* It starts as zeros, and then traces nothing. */
struct task_tracer {
    uint64_t search_due, telling_due, look_due;
    uint32_t current_task;
    bool is_crowded_out; /* the comparator was given up for want of room, and may get it back */

    /* What the polled pointer has done since the trace last showed a write to it. */
    struct unseen_changes {
        bool has_value, may_be_lost;
        uint32_t value;
        unsigned count;
        uint64_t due_ns;   /* when the trace of enough of them has surely come; else 0 */
        uint64_t due_byte; /* where the trace then stood; else 0 */
    } unseen;
    uint64_t next_byte; /* the offset at which the next report begins, unless trace is lost */
};

/* At each set-up. */
void task_tracer_start(struct task_tracer *tracer, struct target *target, struct feed *feed);
/* Notices a debugger taking or clearing the comparator, and finds another. */
void task_tracer_keep(struct task_tracer *tracer, struct target *target, struct feed *feed);
/* Frees the comparator, before another build's firmware_info takes over. */
void task_tracer_stop(struct task_tracer *tracer, struct target *target, struct feed *feed);

/* Frees the comparator for a turn with no room for it, or lets the next start take it again. */
void task_tracer_make_room(struct task_tracer *tracer, struct target *target, bool has_room,
                           struct feed *feed);

/* Sends the polled task pointer, since after a loss trace names no task until the next switch. */
void task_tracer_tell_current(struct task_tracer *tracer, struct target *target, struct feed *feed);

/* Polls the pointer when that is due. `passed` is how many bytes of trace the decoder has been given. */
void task_tracer_look(struct task_tracer *tracer, struct target *target, uint64_t passed);
/* Compares the decoder's report with those polls, and gives up a comparator that traces nothing. */
void task_tracer_review(struct task_tracer *tracer, struct target *target, const struct trace_health *health,
                        struct feed *feed);

/* It starts as zeros, and then traces nothing. */
struct variable_tracer {
    const struct watched *told[TRACING_COMPARATORS]; /* by comparator */
    uint8_t reserved;                                /* a bit for the one that --tasks names */
    uint8_t complained;                              /* a bit for each --watch option that has a warning */
    bool floods; /* their reads flooded the link, so none is traced any more */
    uint64_t search_due;
};

/* At each set-up, after the task pointer has had its pick. */
void variable_tracer_start(struct variable_tracer *tracer, struct target *target, struct feed *feed);
/* Notices a debugger taking or clearing a comparator, and finds another. */
void variable_tracer_keep(struct variable_tracer *tracer, struct target *target, struct feed *feed);
/* A bit for each item of --watch that has a comparator. */
uint8_t variable_tracer_traced(const struct variable_tracer *tracer, const struct target *target);
/* Frees the comparators, since the next build may have the variables elsewhere. */
void variable_tracer_stop(struct variable_tracer *tracer, struct target *target, struct feed *feed);

/*
 * Finds a comparator that floods the link, and gives it up. A flood is mostly overflow packets, which do not
 * say what was lost, so a suspect is turned off for a moment to see whether the flood ends. Starts as zeros.
 */
struct flood {
    enum flood_suspect {
        SUSPECT_NONE,
        SUSPECT_TASKS,
        SUSPECT_VARIABLES
    } suspect;          /* whose comparator is off for the test */
    unsigned reports;   /* in a row with a flood; or, with a suspect, since it was turned off */
    uint64_t overflows; /* in the last report before that */
    bool tried_tasks, tried_variables; /* in this flood */
};

enum flood_status {
    FLOOD_NONE,    /* or none that a comparator makes */
    FLOOD_PENDING, /* so that nothing else should yield to it yet */
    FLOOD_ACTED,   /* a comparator was turned off or on */
};

enum flood_status flood_review(struct flood *flood, const struct trace_health *health,
                               struct task_tracer *tasks, struct variable_tracer *variables,
                               struct target *target, struct feed *feed);

#endif

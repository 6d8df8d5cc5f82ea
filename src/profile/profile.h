/* Follows what the core is running, and counts each cycle and each PC sample under its context. */
#ifndef ITMTOP_SRC_PROFILE_PROFILE_H
#define ITMTOP_SRC_PROFILE_PROFILE_H

#include "probe/record/message.h"
#include "src/profile/fault_log.h"
#include "src/profile/switch_ring.h"
#include "src/profile/tally.h"
#include "src/profile/task_roster.h"
#include "src/snapshot/step.h"
#include "src/trace/event.h"

struct profile;

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* From now on the sink gets each step, by the end of the call that led to it. */
void profile_report_steps(struct profile *profile, struct step_sink sink);

struct profile_waking {
    struct activity activity;
    bool has_exceptions;
};

/* `wake` is called once, before the first packet that may be an instrument's, and after all earlier steps. */
void profile_await_instruments(struct profile *profile,
                               void (*wake)(void *context, const struct profile_waking *waking),
                               void *context);
/* Calls `wake` now, unless it has been called. */
void profile_wake_instruments(struct profile *profile);

/* Close the window before the clock changes. */
void profile_configure(struct profile *profile, const struct settings *settings);
void profile_take(struct profile *profile, const struct event *events, size_t count);
/* The cycles in a tick of the timestamps, for the events to come. */
void profile_note_prescaler(struct profile *profile, uint32_t prescaler);
void profile_take_polled(struct profile *profile, const struct polled *polled);
/* The sweep began at `start`, in cycles. */
void profile_take_sweep(struct profile *profile, const struct sweep *sweep, uint64_t start);
/* The monitor's sums in the open window, which counts as monitored from then on. */
struct monitored *profile_monitored(struct profile *profile);
void profile_name_task(struct profile *profile, uint32_t id, const char *name);
/* The kernel's task pointer held `id` at some time since the last call, and all the trace up to that time
 * has been taken. */
void profile_offer_task(struct profile *profile, uint32_t id);
/* Later samples count under this build, in which the current task is not yet known. */
void profile_set_build(struct profile *profile, uint16_t build);
void profile_note_bytes(struct profile *profile, uint64_t bytes);

/* From one arrival of trace to the next, with nothing lost between them. */
struct arrival {
    uint64_t host_ns, cycles, bytes;
    bool is_first; /* of a stretch of such arrivals */
};

void profile_note_arrival(struct profile *profile, struct arrival arrival);
/* Call before a window closes. */
void profile_note_facts(struct profile *profile, const struct trace_facts *facts);
/* The size of a GAP_RING, which may be more than its event can hold. */
void profile_note_drop(struct profile *profile, uint64_t bytes);

/* Nothing happened between the last event and `time`. */
void profile_advance(struct profile *profile, uint64_t time);
/* Forgets the open window, but not what is running. */
void profile_start_over(struct profile *profile);
/* No more events will come, so the open runs end unmeasured. */
void profile_end(struct profile *profile);
/* Ends the window at the last event, adds it to the total, and opens the next. */
void profile_close_window(struct profile *profile);

struct run_counts {
    uint64_t timed, untimed, delayed;
};

/* These include the open window. */
struct run_counts profile_runs_so_far(const struct profile *profile);
struct tally_sums profile_sums_so_far(const struct profile *profile);
bool profile_has_seen(const struct profile *profile, unsigned exception);
/* The exception's entries, plus the polls that found it running. */
uint64_t profile_sightings(const struct profile *profile, unsigned exception);

/* From now on each switch of tasks goes into the ring; NULL ends that. */
void profile_keep_switches(struct profile *profile, struct switch_ring *ring);

/* Times are in cycles. */
struct task_activity {
    uint64_t amount; /* grows with its traced time, its switches and the polls that find it */
    uint64_t now;
    bool is_traced; /* no switch was missed since the first in that ring; the rest needs this */
    bool has_run;   /* since then */
    uint64_t away;  /* since it left, or else since that switch; 0 while it is the current task */
};

struct task_activity profile_task_activity(const struct profile *profile, uint16_t context);

/* The open window, the last to close, and the sum of all that have. */
const struct tally *profile_open_window(const struct profile *profile);
const struct tally *profile_window(const struct profile *profile);
const struct tally *profile_total(const struct profile *profile);
/* The total in time rather than cycles; NULL unless the clock has changed. */
const struct tally *profile_scaled_total(const struct profile *profile);
struct task_roster *profile_tasks(struct profile *profile);
struct fault_log *profile_faults(struct profile *profile);

#endif

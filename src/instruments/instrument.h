/* An instrument decodes one kind of packet that is sent on purpose. Each is a row in instrument_set.c. */
#ifndef ITMTOP_SRC_INSTRUMENTS_INSTRUMENT_H
#define ITMTOP_SRC_INSTRUMENTS_INSTRUMENT_H

#include "src/elf/firmware.h"
#include "src/snapshot/diagnostics.h"
#include "src/snapshot/timed_function.h"
#include "src/snapshot/timeline.h"
#include "src/snapshot/wake_figures.h"

/* What a comparator on an instruction stands for; see struct match_message. */
struct matched {
    char name[TIMED_NAME_SIZE];
    uint32_t subject;
    uint16_t build; /* in which it was set; in another it means nothing */
    uint8_t role, traits;
};

/* Whose state a comparator traces. */
struct traced_task {
    struct wake_trace trace;
    uint16_t context, build;
    uint64_t serial; /* it rises with each change */
};

#define WAKE_RANGE_LIMIT (2 * WAKE_ROW_LIMIT * WORST_RUN_LIMIT)
#define FOUND_RANGE_LIMIT (2 * TIMED_ROW_LIMIT * WORST_CALL_LIMIT)

/* What instruments find out for the rest of the pipeline. */
struct instrument_findings {
    struct match_evidence evidence;               /* for the reader */
    struct cycle_range ranges[FOUND_RANGE_LIMIT]; /* for the timeline to keep */
    struct cycle_range wake_ranges[WAKE_RANGE_LIMIT];
    size_t range_count, wake_range_count;
    bool wants_samples; /* for the types that have take_sample */
};

/* What an instrument is told with each step. `activity` is what ran until that step. */
struct instrument_context {
    const struct settings *settings;
    const struct firmware *firmware; /* may be NULL */
    struct diagnostic_list *notices;
    /* By slot, and by comparator. A STEP_CLOCK follows each change to these, and to SETTING_COUNTERS. */
    struct watched watched[WATCH_SLOT_COUNT];
    struct matched matched[TRACING_COMPARATORS];
    struct traced_task waking;
    struct instrument_findings *findings;
    struct activity activity;
    struct epoch epoch;
    uint16_t build;
    bool has_exceptions; /* exception packets have come, so that an unknown context means loss */
    bool has_timestamps;
    uint64_t late_switches; /* so many changes of context have had no on-time timestamp */
    struct step_sink out;   /* for steps of its own, which come before the one being taken */
};

static inline void emit_step(const struct instrument_context *env, struct step step)
{
    env->out.take(env->out.context, &step, 1);
}

/* For a step of something that happened at `time`, which may be before the step's own time. */
static inline void emit_late_step(const struct instrument_context *env, struct step step, uint64_t time)
{
    emit_step(env, step_of_figure(step.time, FIGURE_LATENESS, step.time > time ? step.time - time : 0));
    emit_step(env, step);
}

/* An instrument keeps each sum for the open window, the last closed one, and all closed ones. */
enum part {
    OPEN,
    CLOSED,
    TOTAL,
    PART_COUNT
};

static inline void close_count(uint64_t counts[PART_COUNT])
{
    counts[TOTAL] += counts[OPEN];
    counts[CLOSED] = counts[OPEN];
    counts[OPEN] = 0;
}

struct instrument_type {
    size_t size; /* of its state, which starts out zeroed */
    void (*close)(void *state);
    /*
     * Gets every step but samples. Returns true if the step is consumed, and so goes no further. At
     * STEP_START, an instrument clears its open sums.
     */
    bool (*take)(void *state, const struct instrument_context *env, const struct step *step);
    /* An instrument with no figures has neither this nor the next. */
    void (*close_window)(void *state, const struct instrument_context *env, uint64_t now);
    /* Adds the instrument's rows to figures that are otherwise complete. */
    void (*share)(const void *state, enum part part, struct figures *figures);
    /* Optional: takes what the monitor in the firmware has summed. */
    void (*take_sweep)(void *state, const struct instrument_context *env, const struct sweep *sweep);
    /* Optional, and only while the findings want samples. */
    void (*take_sample)(void *state, const struct instrument_context *env, const struct step *step);
    /* Optional: takes the readings of a variable that is polled. */
    void (*take_variable)(void *state, const struct instrument_context *env,
                          const struct variable_samples *samples);
};

extern const struct instrument_type call_instrument, span_instrument;
extern const struct instrument_type counter_instrument, watch_instrument;
extern const struct instrument_type match_trial_instrument, timed_function_instrument, wake_instrument;

/* A sum of times, which stays true in seconds when the clock changes. */
struct time_sum {
    double cycles, seconds;
    bool lacks_clock;
    double rounding; /* the excess in `seconds` that rounding has left */
};

static inline struct time_sum time_sum_of(double cycles, struct epoch epoch)
{
    return (struct time_sum){cycles, epoch.clock_hz ? cycles / (double)epoch.clock_hz : 0,
                             !epoch.clock_hz && cycles != 0, 0};
}

/* By Kahan's method: added to weeks, a short call would be rounded the same way each time. */
static inline void time_sum_add(struct time_sum *sum, struct time_sum more)
{
    const double owed = more.seconds - sum->rounding, seconds = sum->seconds + owed;
    *sum = (struct time_sum){sum->cycles + more.cycles, seconds, sum->lacks_clock || more.lacks_clock,
                             seconds - sum->seconds - owed};
}

static inline void time_sum_keep_longest(struct time_sum *longest, struct time_sum other)
{
    if (other.lacks_clock ? other.cycles > longest->cycles : other.seconds > longest->seconds)
        *longest = other;
}

static inline struct duration time_sum_duration(struct time_sum sum, const struct figures *figures,
                                                enum certainty certainty)
{
    const bool has_seconds = !sum.lacks_clock && (sum.cycles != 0 || figures->length.seconds >= 0);
    return (struct duration){sum.cycles > 0 ? sum.cycles : 0,
                             !has_seconds      ? -1
                             : sum.seconds > 0 ? sum.seconds
                                               : 0,
                             certainty, 0};
}

#endif

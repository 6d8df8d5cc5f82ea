/*
 * A step is what the profile made of the events: a context began or ceased to run, or trace was lost. The
 * timeline and the exports follow the steps, and so agree with the figures. Saved snapshots hold steps, so
 * the numbers of their kinds never change. A new kind also needs a row in step_properties.
 */
#ifndef ITMTOP_SRC_SNAPSHOT_STEP_H
#define ITMTOP_SRC_SNAPSHOT_STEP_H

#include "src/snapshot/snapshot.h"

enum step_kind {
    STEP_ENTER = 0,    /* context: the exception */
    STEP_INSIDE = 1,   /* likewise, but it was found running: its entry was not seen */
    STEP_EXIT = 2,     /* context: the exception; value: its self time if measured, UINT32_MAX at most */
    STEP_THREAD = 3,   /* thread mode is found to be running */
    STEP_TASK = 4,     /* context: the current task, or CONTEXT_THREAD if that is unknown; value: its id */
    STEP_IDLE = 5,     /* context: what the lowest run counts as, since a kernel may idle in it */
    STEP_LOSS = 6,     /* value: enum loss_cause. All runs end unmeasured, and the task is unknown. */
    STEP_SAMPLE = 7,   /* context: who ran; value: the address */
    STEP_STIMULUS = 8, /* context: the port or other source; detail: see stimulus_size() */
    STEP_LINE = 9,     /* value: the serial number of a console line that begins here */
    STEP_MARK = 10,    /* value: enum mark_kind */
    STEP_DATA = 11, /* context: the comparator; detail: enum data_kind, and from bit 4 the size of `value` */
    STEP_COUNTER = 12, /* value: a bit for each of the DWT's counters that wrapped */
    STEP_PMU = 13,     /* likewise */
    STEP_CLOCK = 14,   /* see step_of_clock() */
    STEP_BUILD = 15,   /* context: the build that runs from here on */
    STEP_START = 16,   /* the range of time that the user wants begins */
    /* The instruments make these out of writes to their ports. */
    STEP_FIGURE = 17, /* an extra operand, such as a wall time, for the next step of another kind */
    STEP_CALL = 18,   /* context: whose stack; value: the function. FIGURE_LATENESS */
    STEP_RETURN = 19, /* likewise, and if measured FIGURE_WALL and FIGURE_OWN; STEP_LATE blurs the second */
    STEP_SPAN_BEGIN = 20, /* context: the unit's row; value: the operation's id. FIGURE_LATENESS */
    STEP_SPAN_END = 21,   /* likewise, and if measured FIGURE_WALL */
    STEP_SPAN_COUNT = 22, /* context: the counter's row; value: the amount. FIGURE_WHOLE */
    STEP_MONITOR = 23,    /* context: 1 if the monitor is awake from here on, so no run is traced; else 0 */
    /* An earlier entry has proved to be late. context: the exception; value: the culprit's address, or 0.
     * FIGURE_ENTERED, FIGURE_CULPRIT, and by how much in FIGURE_WALL. */
    STEP_HELD_BACK = 24,
    STEP_KIND_COUNT
};

enum step_figure {
    FIGURE_LATENESS, /* cycles from when it happened to the step's time */
    FIGURE_WALL,
    FIGURE_OWN, /* the wall time less that of interrupts and other tasks */
    FIGURE_WHOLE,
    FIGURE_VARIABLE, /* of STEP_DATA: 1 more than the row of the variable that takes its value */
    FIGURE_ENTERED,  /* in cycles since the start */
    FIGURE_CULPRIT,  /* a context */
    STEP_FIGURE_COUNT
};

/* What a comparator has traced. */
enum data_kind {
    DATA_PC,
    DATA_MATCH,
    DATA_ADDRESS,
    DATA_READ,
    DATA_WRITE,
};

/* Bits of `detail`. */
enum {
    STEP_LATE = 1,     /* the packet had no on-time timestamp */
    STEP_MEASURED = 2, /* of an exit: the run is in the figures; of a task: the switch itself was seen */
    STEP_ORPHAN = 4,   /* of a return or the end of a span: its beginning was not seen */
    HELD_BACK_SUMMED =
        2,             /* the monitor found it: it is at least so late, and in the sweep around that time */
    STIMULUS_LATE = 8, /* STEP_LATE, for a write to a port */
    STIMULUS_IS_BINARY = 16, /* it is no text for the console */
    STEP_MATCHED = 16,       /* of a call or a return: comparators timed it, and both come once it is over */
    DATA_LATE = 128,         /* STEP_LATE, for a STEP_DATA */
};

/* After those of enum gap_cause. */
enum loss_cause {
    LOSS_OVERFLOW = 16,
    LOSS_DAMAGE = 17,
    LOSS_END = 18,      /* the trace ends, or starts over; nothing is missing */
    LOSS_NOT_KEPT = 19, /* of a saved snapshot: its timeline had let this stretch go */
};

struct step {
    uint64_t time; /* cycles since the start, never falling */
    uint32_t value;
    uint16_t context;
    uint8_t kind, detail;
};

enum step_property {
    STEP_OF_A_RUN = 1 << 0,        /* its context is an exception's number */
    STEP_OF_EXCEPTIONS = 1 << 1,   /* it comes from an exception packet */
    STEP_CHANGES_CONTEXT = 1 << 2, /* activity_follow() acts on it */
    STEP_IN_TIMELINE = 1 << 3,     /* the timeline keeps it */
    STEP_IN_TRACE = 1 << 4,        /* the target's trace gave it, so its time is a packet's */
};

/* By kind. A saved snapshot may hold any number, and an unknown kind has no property. */
extern const uint8_t step_properties[UINT8_MAX + 1];

static inline bool step_has(const struct step *step, enum step_property property)
{
    return step_properties[step->kind] & property;
}

/* A STEP_CLOCK's `detail` if the clock is known only to ROUGH_CLOCK_ERROR. */
#define STEP_CLOCK_IS_ROUGH 1

static inline struct step step_of_clock(uint64_t time, uint64_t clock_hz)
{
    return (struct step){time, (uint32_t)clock_hz, (uint16_t)(clock_hz >> 32), STEP_CLOCK, 0};
}

/* Of STEP_CLOCK or STEP_FIGURE. */
static inline uint64_t step_wide_value(const struct step *step)
{
    return (uint64_t)(step->detail / STEP_FIGURE_COUNT) << 48 | (uint64_t)step->context << 32 | step->value;
}

/* 48 bits of cycles are under a week at 480 MHz, so `detail` has five more beside the kind of figure. */
static inline struct step step_of_figure(uint64_t time, enum step_figure figure, uint64_t value)
{
    const uint64_t most = (UINT64_C(1) << 53) - 1, kept = value < most ? value : most;
    return (struct step){time, (uint32_t)kept, (uint16_t)(kept >> 32), STEP_FIGURE,
                         (uint8_t)((kept >> 48) * STEP_FIGURE_COUNT + figure)};
}

_Static_assert(STEP_FIGURE_COUNT <= 8, "five bits of `detail` belong to the value");

static inline bool step_is_match(const struct step *step)
{
    return step->kind == STEP_DATA && (step->detail & 0xf) == DATA_MATCH;
}

/* Of a STEP_DATA: the bytes in `value`. */
static inline unsigned step_data_size(const struct step *step)
{
    return step->detail >> 4 & 7U;
}

/* The bytes in `value`. */
static inline unsigned stimulus_size(const struct step *step)
{
    return step->detail & 7U;
}

struct step_sink {
    void (*take)(void *context, const struct step *steps, size_t count);
    void *context;
};

/* As the screen and the exports say it: "overflow in the chip". */
const char *loss_name(uint32_t cause);

/* What is running, as the steps so far have it. All zeros is nothing known. */
struct activity {
    bool thread_known;
    bool is_monitored; /* which no loss changes */
    uint16_t task;
    uint64_t task_since;
    bool task_switched; /* it took over from a known task, so `task_since` is when it began */
    unsigned depth;
    struct open_run {
        uint64_t since;
        uint16_t number, counts_as;
        uint8_t kind, detail; /* of the step that opened it */
    } runs[EXCEPTION_COUNT];
};

static inline void activity_forget(struct activity *activity)
{
    activity->depth = 0;
    activity->thread_known = activity->task_switched = false;
    activity->task = CONTEXT_THREAD;
}

/* Steps from a file may come in any order, and do no harm here. */
static inline void activity_follow(struct activity *activity, const struct step *step)
{
    switch (step->kind) {
    case STEP_ENTER:
    case STEP_INSIDE:
        if (activity->depth < EXCEPTION_COUNT)
            activity->runs[activity->depth++] =
                (struct open_run){step->time, step->context, step->context, step->kind, step->detail};
        break;
    case STEP_EXIT:
        activity->depth -= activity->depth > 0;
        break;
    case STEP_THREAD:
        activity->thread_known = true;
        break;
    case STEP_TASK:
        activity->task_switched = step->detail & STEP_MEASURED;
        activity->task = step->context;
        activity->task_since = step->time;
        break;
    case STEP_IDLE:
        activity->runs[0].counts_as = step->context;
        break;
    case STEP_LOSS:
        activity_forget(activity);
        break;
    case STEP_MONITOR:
        activity->is_monitored = step->context;
        break;
    default:
        break;
    }
}

/* The context that has the core. While the monitor is awake, a task stands for its interrupts too. */
static inline uint16_t activity_running(const struct activity *activity)
{
    if (activity->depth)
        return activity->runs[activity->depth - 1].counts_as;
    return activity->thread_known || (activity->is_monitored && activity->task != CONTEXT_THREAD)
               ? activity->task
               : CONTEXT_UNKNOWN;
}

#define ACTIVITY_STEP_LIMIT (EXCEPTION_COUNT + 4)

/* Writes the steps that lead from nothing known to this, and returns how many they are. */
size_t activity_to_steps(const struct activity *activity, uint64_t now,
                         struct step steps[ACTIVITY_STEP_LIMIT]);

#endif

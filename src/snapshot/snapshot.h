/* Every figure at one moment. A snapshot never changes, so any thread may read it. To freeze the screen is
 * to keep a reference to one. */
#ifndef ITMTOP_SRC_SNAPSHOT_SNAPSHOT_H
#define ITMTOP_SRC_SNAPSHOT_SNAPSHOT_H

#include "probe/record/handlers.h"
#include "probe/record/settings.h"
#include "src/snapshot/fault.h"
#include "src/snapshot/figure.h"
#include "src/snapshot/kernel_figures.h"
#include "src/snapshot/lateness.h"
#include "src/snapshot/measurements.h"
#include "src/snapshot/traced_steps.h"
#include "src/trace/streams.h"

#include <stdbool.h>
#include <stddef.h>

#define EXCEPTION_OF_MONITOR 1 /* Reset, which is never taken, lends its row to the monitor's own cost */
#define EXCEPTION_PENDSV 14
#define EXCEPTION_FIRST_IRQ 16

#define BANKED_EXCEPTION_COUNT 6

/* With TrustZone there is a Secure and a Non-secure one of this number, and either may preempt the other. */
static inline bool exception_is_banked(unsigned number)
{
    return number == 3 || number == 4 || number == 6 || number == 11 || number == 14 || number == 15;
}

/* What the core was running: an exception by its number, or one of these. A task keeps its number for the
 * whole run. */
enum context {
    CONTEXT_THREAD = 0, /* thread mode, in no known task */
    CONTEXT_UNKNOWN = EXCEPTION_COUNT,
    CONTEXT_OTHER_TASKS, /* every task past TASK_LIMIT */
    CONTEXT_FIRST_TASK,
    CONTEXT_COUNT = CONTEXT_FIRST_TASK + TASK_LIMIT,
    CONTEXT_ANY = 0xffff, /* for filters only */
};

static inline bool context_is_interrupt(uint16_t context)
{
    return context != CONTEXT_THREAD && context < EXCEPTION_COUNT;
}

/* A sampled PC is even, so these odd values stand for samples that have no PC. */
#define ADDRESS_SLEEP UINT32_C(0xffffffff)
#define ADDRESS_PROHIBITED UINT32_C(0xfffffffd) /* Armv8-M Secure code that may not be traced */
#define ADDRESS_OTHER UINT32_C(0xfffffffb)      /* past the limit of distinct addresses */

#define HISTORY_LENGTH 120
#define NAME_SIZE 64

/* A load for each past window, the newest last; negative where it is unknown or there was no window yet. */
struct history {
    float load[HISTORY_LENGTH];
    char mark[HISTORY_LENGTH]; /* the letter of a mark in that window, such as a reset, or 0 */
};

#define BIN_LIMIT 16
#define WORST_RUN_LIMIT 5

/* A histogram to draw: runs[i] lasted from edges[i] to edges[i + 1]. */
struct bins {
    size_t count;
    uint64_t runs[BIN_LIMIT];
    struct duration edges[BIN_LIMIT + 1];
};

struct worst_run {
    struct duration self, wall;
    uint64_t entered, exited; /* in cycles since the start of the trace */
    bool is_summed;           /* the monitor timed it, so no timeline has it */
};

/* The longest period, slice or time away, and where the timeline has it. */
struct worst_case {
    struct duration length; /* unknown if there is none */
    uint64_t from, to;      /* in cycles since the start of the trace */
};

#define STAND_IN_LIMIT 6
#define SUCCESSOR_LIMIT 8

/* A task that ran while another was away. Its time includes interrupts. */
struct stand_in {
    uint16_t context;
    struct duration time;
};

/* A task to which another was switched, and how often. */
struct successor {
    uint16_t context;
    struct figure count;
};

/* How often an interrupt was entered over a context. A tail-chained entry counts against the context that
 * the first handler preempted. */
struct preemption {
    uint16_t interrupt, victim;
    struct figure count;
};

/* One of the monitor's durations is unmarked if it is known to so many cycles. */
#define MONITOR_EXACT_CYCLES 10

enum timed_by {
    TIMED_BY_TRACE,
    TIMED_BY_MONITOR,
    TIMED_BY_NOTHING, /* the monitor is awake, and leaves it alone */
};

/* What the running target's tables have for an exception. All zeros if they were not read. */
struct live_vector {
    struct handlers handlers;
    bool is_shared; /* another exception that has run has the same handlers */
};

struct interrupt_figures {
    uint16_t number; /* the exception number, which is also its context */
    struct live_vector vector;
    char former_name[NAME_SIZE]; /* in an earlier build, if it has not run since; else empty */
    bool is_monitor;             /* the row is the monitor's own cost, and no interrupt */
    enum timed_by timed_by;
    bool has_priority;
    int16_t priority;
    uint64_t entries, measured, delayed, samples;
    uint32_t depth; /* the deepest that it ran: 1 if it only ever interrupted thread mode; 0 if unknown */
    struct figure count, rate; /* of entries; the rate is in Hz */
    struct figure load;        /* 0 to 1 */
    uint64_t cycles;           /* its self time within the span, in cycles */
    struct spread self, wall, period;
    struct bins self_bins, period_bins;
    struct worst_case longest_period;
    struct worst_run worst_runs[WORST_RUN_LIMIT]; /* by self time, the longest first */
    size_t worst_run_count;
    struct duration jitter; /* the longest period less the shortest */
    struct duration worst;  /* the longest self time since the start, whatever the span */
    struct spread late;     /* beyond the best case; unknown unless it is periodic */
    struct bins late_bins;
    struct duration worst_late; /* since the start, whatever the span */
    struct duration late_limit; /* that no entry exceeded, where the monitor gives only a lower bound */
    struct figure missed_periods;
    struct late_entry latest[LATEST_LIMIT]; /* the worst first */
    size_t latest_count;
    struct history history;
};

struct task_figures {
    uint16_t context;
    uint32_t id;
    char name[NAME_SIZE]; /* raw text from the target; empty if it gave none */
    bool is_idle;         /* it is the kernel's idle task */
    bool is_async;        /* of Embassy or RTIC: nothing switches to it, and its load is from samples */
    uint64_t cycles, samples;
    struct figure load;
    bool has_priority;
    int32_t priority;                    /* as the kernel has it */
    struct duration away;                /* the longest time from a switch away until the next switch back */
    struct duration mean_away;           /* of the times away that have ended */
    struct figure switches, switch_rate; /* to this task; the rate is in Hz */
    struct spread slice; /* from a switch to it until the next switch, less interrupts; no percentiles */
    struct worst_case longest_slice, longest_away;
    struct stand_in stand_ins[STAND_IN_LIMIT];    /* in `longest_away`, the longest first */
    struct successor successors[SUCCESSOR_LIMIT]; /* the commonest first */
    size_t stand_in_count, successor_count;
    struct history history;
    struct task_condition condition;
};

struct sample_count {
    uint32_t address;
    uint16_t context;
    uint16_t build; /* the build that was running; see image_store.h */
    uint64_t count;
    uint64_t weight; /* each sample weighs as much as the period in force */
};

enum packet_class {
    PACKETS_SYNC,
    PACKETS_OVERFLOW,
    PACKETS_LOCAL_TIMESTAMP,
    PACKETS_GLOBAL_TIMESTAMP,
    PACKETS_EXTENSION,
    PACKETS_INSTRUMENTATION,
    PACKETS_EVENT_COUNTER,
    PACKETS_EXCEPTION,
    PACKETS_PC_SAMPLE,
    PACKETS_SLEEP_SAMPLE,
    PACKETS_DATA_TRACE,
    PACKETS_INVALID,
    PACKETS_PROHIBITED_SAMPLE,
    PACKETS_PMU_OVERFLOW,
    PACKET_CLASS_COUNT
};

struct losses {
    uint64_t overflows;      /* in the chip */
    uint64_t probe_overruns; /* in the probe or the serial port */
    uint64_t ring_drops;     /* in itmtop */
    uint64_t ring_bytes;
    uint64_t link_gaps;              /* broken connections and frames */
    uint64_t damage;                 /* invalid packets, and exception packets that contradict those before */
    uint64_t halts, resets, set_ups; /* each ends the open runs, as a loss does */
    uint64_t skipped_bytes;          /* passed over in search of alignment */
    uint64_t events;                 /* all of the above but the byte counts */
};

enum severity {
    SEVERITY_NOTE,    /* something is not in the trace */
    SEVERITY_WARNING, /* figures are incomplete or may mislead */
};

#define DIAGNOSTIC_LIMIT 24

struct diagnostic {
    char code[32];
    char message[512]; /* cause and cure; raw text */
    enum severity severity;
};

/* What the error of a share of PC samples is worked out from. */
struct sample_quality {
    double traced, polled; /* how many samples of equal weight there are of each kind */
    double traced_part;    /* of the weights: 0 to 1 */
    double step;           /* the share of a loop that lies between traced samples that are locked to it */
    double missing;        /* the share of traced samples that was lost, and not at random */
    double waking;         /* the share of time that polls may have taken for sleep */
    double unplaced, unplaced_asleep; /* the shares of the weight in no known context, awake and asleep */
    struct figure awake;     /* the share of the time in which the clock ran, and so the DWT sampled */
    uint64_t stopped_weight; /* sleep's weight for the time with the clock stopped; 0 if no poll shows it */
    bool is_locked;          /* traced samples keep in step with a loop, and so tell nothing */
    bool is_rough;           /* trace was lost, or addresses are past their limit */
};

/* The quality of samples that have no bias, and err only by chance. */
struct sample_quality sample_quality_by_chance(double samples, bool is_rough);

/* For how much of a span the monitor in the firmware timed the interrupts. */
enum monitored_part {
    MONITORED_NEVER,
    MONITORED_IN_PART,
    MONITORED_WHOLLY,
};

/* The figures for a span of time. */
struct figures {
    bool timed;        /* there are timestamps; without them every count of cycles is meaningless */
    bool has_thread;   /* there are exception packets, so thread mode can be told from handlers */
    bool mixed_clocks; /* the clock changed, so bins and worst runs are right only in seconds */
    bool has_turns;    /* for some of the span, the link carried only a part of the trace */
    enum monitored_part monitored;
    double unmonitored_share; /* of the time, if it was monitored at all: the monitor was asleep */
    uint64_t traced_cycles;   /* likewise: the trace of the span, whose ends are not quite the sweeps' */
    uint64_t cycles, thread_cycles, unknown_cycles;
    struct duration length; /* with the time asleep, if the clock stops then */
    double length_error;    /* in seconds */
    bool clock_may_stop;    /* in sleep, and nothing tells for how long, so loads and rates are withheld */
    double clock_error;     /* the share by which a time that follows from the clock may be off */
    double host_clock_hz;   /* the clock by host time, if that contradicts the setting; else 0 */
    struct figure
        stopped_share; /* of the length, in which the core clock stood still; unknown if none shows */

    /* These four add up to 1. Thread is thread mode while awake; if sleep is unknown, it is in there too. */
    struct figure interrupt_load, thread_load, sleep_load, unknown_load;
    struct figure cpu_load;   /* all but sleep and a kernel's idle task */
    struct figure timed_runs; /* the share of finished runs that were measured */
    struct figure link_use;   /* 0 to 1, if the baud rate is known */
    struct figure byte_rate;
    uint64_t bytes;

    /* Everything seen since the start has a row, also if it did not run in this span. In order of context. */
    const struct interrupt_figures *interrupts;
    size_t interrupt_count;
    const struct preemption *preemptions; /* the commonest first */
    size_t preemption_count;
    const struct late_sum *late_sums; /* in order of interrupt, with one for each address */
    size_t late_sum_count;
    const struct task_figures *tasks;
    size_t task_count;
    struct figure taskless_load; /* thread mode in no known task */
    struct figure switches, switch_rate;
    uint32_t doubted_task; /* an id that may be another's with a flipped bit, or 0 */

    const struct sample_count *samples; /* in no order */
    size_t sample_rows;
    uint64_t sample_total, sample_weight;
    struct sample_quality sampling;
    uint16_t build;                             /* the build that runs now */
    uint64_t polled_addresses, polled_contexts; /* samples that came over the debug port */

    uint64_t packets[PACKET_CLASS_COUNT];
    uint64_t packet_bytes[PACKET_CLASS_COUNT];
    uint64_t late_timestamps;
    uint64_t sample_gaps, odd_sample_gaps; /* spacings of PC samples, and those that fit no period */
    struct losses losses;
    struct measurements measurements;

    const struct diagnostic *diagnostics; /* warnings first */
    size_t diagnostic_count;
};

/* Whether time passed, or may have, that no cycle counts. */
static inline bool figures_clock_stops(const struct figures *figures)
{
    return figures->stopped_share.certainty || figures->clock_may_stop;
}

enum capture_state {
    CAPTURE_WAITING, /* no trace is being decoded: the link is down, silent or noisy. `status` says why. */
    CAPTURE_LIVE,
    CAPTURE_HALTED,
    CAPTURE_REPLAY,
    CAPTURE_ENDED,
};

#define MARK_LIMIT 10000 /* past it, the older half is forgotten */

struct history_mark {
    enum mark_kind kind;
    double seconds;    /* of host time since the start */
    uint64_t clock_hz; /* the new one, for MARK_CLOCK */
};

struct mark_style {
    char letter;
    const char *name, *meaning;
};

const struct mark_style *mark_style(enum mark_kind kind);

enum firing_cause {
    FIRING_FAULT,
    FIRING_SELF, /* this and the next: a run was longer than --trigger allows */
    FIRING_WALL,
    FIRING_LATE, /* this and the next: `entered` is when it was due, or the entry before */
    FIRING_PERIOD,
};

/* The first time that the trigger fired in the last window in which it did. */
struct firing {
    uint64_t count; /* how often it had fired by then; 0 if it never has */
    enum firing_cause cause;
    uint16_t interrupt;
    uint16_t culprit;        /* for FIRING_LATE: the context that held it back */
    uint64_t entered, until; /* in cycles since the start */
    struct duration length;
    bool is_summed; /* the monitor or a poll found it, so no timeline has it */
    bool is_rough;  /* `entered` is known only to a sweep */
};

/* Cores besides the picked one whose trace is decoded too. */
#define OTHER_CORE_LIMIT 7

struct snapshot {
    enum capture_state state;
    char status[512]; /* cause and cure while waiting, or the failure that ended capture; else empty */
    bool stalled;     /* it has waited for longer than trace takes to start */
    bool has_trace;   /* some packet has been decoded */
    char source[256], chip[NAME_SIZE];
    struct settings settings; /* in force, with the framing and stream as detected */
    uint16_t build;           /* the build that runs now */
    uint64_t windows;         /* closed so far */
    struct duration interval; /* the windows' nominal length */
    struct duration elapsed;  /* since the start: host time where there is one */
    double due;               /* when a replay should show it, in seconds from the start */
    bool saved_as_window;     /* a saved snapshot showed the window, not the total */
    struct history history;   /* of the CPU load; of interrupts alone if that is unknown */
    double total_from;        /* in seconds, as `due`: where the total begins after a quick seek; else 0 */
    struct history interrupt_history; /* the part of that which went to interrupts */
    const struct history_mark *marks; /* the oldest first */
    size_t mark_count;
    const struct fault *faults; /* the oldest first; the last one's number says how many there were */
    size_t fault_count;
    struct kernel_figures kernel;
    struct traced_steps instructions; /* only for the screen */
    struct traced_steps slowest_call; /* of the function that an ETM times */
    struct figures window;            /* the last one to close */
    struct figures total;
    /* The latest snapshot of each other core that is followed, up to the first NULL. It holds a reference. */
    const struct snapshot *other_cores[OTHER_CORE_LIMIT];
    const struct snapshot *second_core; /* the latest of one with ELF files of its own, or NULL */

    /* These are kept only for the screen, and may be NULL. The snapshot holds a reference to each. */
    struct timeline *timeline;
    struct console *console;
    struct firing firing;
};

static inline bool snapshot_is_saved(const struct snapshot *snapshot)
{
    return settings_get(&snapshot->settings, SETTING_MODE, 0) & MODE_SAVED;
}

/* Also those that are no longer kept. */
static inline uint64_t snapshot_faults_in_all(const struct snapshot *snapshot)
{
    return snapshot->fault_count ? snapshot->faults[snapshot->fault_count - 1].number : 0;
}

/* In Hz; 0 if it is unknown. */
static inline uint64_t snapshot_clock(const struct snapshot *snapshot)
{
    return settings_get(&snapshot->settings, SETTING_CLOCK_HZ, 0);
}

/* Returns a counted copy of `loose`, and takes over its lists, which are each on the heap. */
struct snapshot *snapshot_adopt(const struct snapshot *loose);
const struct snapshot *snapshot_retain(const struct snapshot *snapshot);
/* NULL is allowed. */
void snapshot_release(const struct snapshot *snapshot);
/* Frees the lists of figures that no snapshot has taken over. */
void figures_free(const struct figures *figures);

/* As the reports spell it. */
const char *packet_class_name(enum packet_class kind);

/* The load that samples of this total weight stand for, if they are those of whole functions or of sleep. */
struct figure figures_sample_load(const struct figures *figures, uint64_t weight);
/* The same for lines or instructions, which samples that are locked to a loop miss more easily. */
struct figure figures_line_load(const struct figures *figures, uint64_t weight);
/* The load of something that has the samples of `weight`, and any part of those of `shared`. */
struct figure figures_partial_load(const struct figures *figures, uint64_t weight, uint64_t shared);
/* Widens a load that counts one context's samples, since samples in no known context may be its too. */
struct figure figures_within_context(const struct figures *figures, struct figure load);

/* The load that all the samples of one context stand for. */
struct figure figures_context_load(const struct figures *figures, uint16_t context, uint64_t weight);
/* The figures with the length of their trace, for what is counted in the trace. They share their lists. */
struct figures figures_of_trace(const struct figures *figures);
/* `part` as a share of the span's length. */
struct figure figures_time_share(const struct figures *figures, struct duration part);

/* These return NULL if there is none. */
const struct interrupt_figures *figures_interrupt(const struct figures *figures, uint16_t number);
const struct interrupt_figures *figures_monitor(const struct figures *figures); /* the row of its own cost */
const struct task_figures *figures_task(const struct figures *figures, uint16_t context);
const struct diagnostic *figures_diagnostic(const struct figures *figures, const char *code);

#endif

/* The figures that only instrumented firmware, or an option, brings. They are part of struct figures. */
#ifndef ITMTOP_SRC_SNAPSHOT_MEASUREMENTS_H
#define ITMTOP_SRC_SNAPSHOT_MEASUREMENTS_H

#include "probe/record/message.h"
#include "probe/record/settings.h"
#include "src/snapshot/figure.h"
#include "src/snapshot/stack_figures.h"

#include <stdbool.h>
#include <stddef.h>

#define CALL_DEPTH_LIMIT 256
#define CALL_PATH_LIMIT 100000
#define NO_CALLER UINT32_MAX

/* A function as reached by one path of calls. Times are those of its measured calls. */
struct call_figures {
    uint32_t caller; /* an earlier row, or NO_CALLER where the path is not known any further */
    uint32_t address;
    uint16_t context, build;
    uint64_t calls, measured;
    struct duration self, inclusive; /* without interrupts and other tasks */
    struct duration longest;         /* from entry to return */
};

#define SPAN_UNIT_LIMIT 64
#define SPAN_COUNTER_LIMIT 256
#define SPAN_NAME_SIZE 64

/* Something that works beside the core. A unit keeps its row for the whole run. */
struct span_figures {
    char name[SPAN_NAME_SIZE]; /* raw */
    struct figure operations;  /* that began */
    uint64_t measured;
    struct duration busy; /* with at least one operation under way */
    struct figure share;  /* of the span's length */
    struct duration mean, longest;
};

struct span_counter {
    uint16_t unit;
    char name[SPAN_NAME_SIZE], whole_name[SPAN_NAME_SIZE]; /* the second is empty unless it is a ratio */
    uint64_t amount, whole;
    enum certainty certainty; /* of those two */
    struct figure ratio;
};

#define PMU_COUNTER_COUNT 8

/* One of the DWT's event counters. All is unknown while it is off. */
struct counter_figures {
    struct figure count;   /* in steps of COUNTS_IN_A_WRAP */
    struct figure share;   /* of the cycles in which it was on */
    struct figure time_on; /* as a share of the span's cycles */
};

#define VARIABLE_ROW_LIMIT 128
#define PLOT_LENGTH 240

struct value_form {
    enum value_type type;
    uint8_t size;
    bool is_enum;
};

/* The number that a watched variable's bits stand for. A float may be NaN or infinite. */
double value_number(struct value_form form, uint32_t bits);

struct variable_value {
    uint32_t bits;
    enum certainty certainty;        /* an estimate if a write may have been missed */
    char name[ENUMERATOR_NAME_SIZE]; /* raw; empty unless an enumerator has this value */
};

struct variable_figures {
    char name[WATCH_NAME_SIZE]; /* raw */
    struct value_form form;
    struct variable_value value;       /* at the end of the span */
    struct variable_value least, most; /* of those written in it, but for NaN */
    struct figure writes, rate;
    uint64_t misfits;        /* the writes of another width, which give no value */
    float plot[PLOT_LENGTH]; /* from 0 to 1, at even steps through the span; negative for a gap */
    size_t plot_count;
    double plot_least, plot_most; /* the values at 0 and 1 */
    uint64_t samples;             /* readings over the debug port, which miss what comes between them */
};

/* Each list is on the heap. */
struct measurements {
    const struct call_figures *calls;
    size_t call_count;
    enum certainty call_counts; /* how far `calls` is proved */

    const struct span_figures *spans;
    size_t span_count;
    const struct span_counter *span_counters;
    size_t span_counter_count;
    struct duration all_idle; /* with no unit busy */
    struct figure all_idle_share;

    bool has_counters; /* one has been on since the start */
    struct counter_figures counters[EVENT_COUNTER_COUNT];
    struct figure cycles_per_instruction; /* while awake */
    struct figure pmu_overflows[PMU_COUNTER_COUNT];
    const struct variable_figures *variables;
    size_t variable_count;
    const struct timed_function *timed; /* see timed_function.h */
    size_t timed_count;
    const struct wake_figures *wakes; /* see wake_figures.h */
    size_t wake_count;

    struct stack_figures stacks;
    struct stack_figures waits; /* a sample for each task that a round of readings found switched out */
    bool without_stacks;        /* --stacks off was given, so no callers are inferred either */
};

#endif

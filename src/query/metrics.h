/*
 * The metrics: each figure of interrupts, tasks, calls, spans, variables and event counters, described once.
 * The screen, the report, JSON, CSV, diff and check all loop over these tables.
 */
#ifndef ITMTOP_SRC_QUERY_METRICS_H
#define ITMTOP_SRC_QUERY_METRICS_H

#include "src/format/format.h"
#include "src/snapshot/snapshot.h"

struct call_summary;
struct firmware;
struct name_buffer;

enum metric_unit {
    METRIC_TEXT,
    METRIC_FLAG,
    METRIC_INTEGER, /* this and the next two have no mark */
    METRIC_CYCLES,  /* a plain sum of cycles */
    METRIC_ADDRESS,
    METRIC_COUNT, /* this and the next two are a struct figure */
    METRIC_RATE,  /* in Hz */
    METRIC_SHARE, /* from 0 to 1 */
    METRIC_DURATION,
    METRIC_VALUE,   /* of a watched variable */
    METRIC_BAR,     /* a share, drawn */
    METRIC_HISTORY, /* earlier values, drawn */
};

/* What is measured, which selects the proof in check and the noise in diff. */
enum quantity {
    QUANTITY_OTHER, /* check goes by the mark and the error alone, and diff gives no verdict */
    QUANTITY_LOAD,
    QUANTITY_RATE,
    QUANTITY_COUNT,
    QUANTITY_SELF, /* from here on, lengths of time that have statistics */
    QUANTITY_WALL,
    QUANTITY_PERIOD,
    QUANTITY_LATE,
    QUANTITY_SLICE,
    QUANTITY_AWAY,
    QUANTITY_END
};

enum statistic {
    STATISTIC_MAX,
    STATISTIC_MIN,
    STATISTIC_MEAN,
    STATISTIC_P50,
    STATISTIC_P99,
    STATISTIC_RANGE, /* the maximum less the minimum */
};

/* What rows are made from. */
struct metric_source {
    const struct figures *figures;
    const struct firmware *firmware;  /* for the names of interrupts and tasks; may be NULL */
    const struct call_summary *calls; /* only for call_metrics */
    struct name_buffer *buffer;       /* holds a text until the next is asked for */
};

struct metric_row {
    const struct metric_source *source;
    size_t index;
    const void *data; /* such as a struct task_figures; NULL in the row for the rest of the time */
    uint16_t context; /* of an interrupt or a task; else CONTEXT_ANY */
};

struct metric_value {
    struct figure figure; /* in the unit; of a duration, in cycles. Text and integers are exact or unknown. */
    double seconds;       /* of a duration; negative if the clock is unknown */
    int64_t integer;      /* of the units without a mark, with all its digits */
    const char *text;     /* raw; people see it in place of the number, unless it is NULL */
    const struct variable_value *variable;
};

/* The place of a struct's member. A size of 0 stands for none. */
struct metric_member {
    uint32_t offset, size;
    bool is_signed;
};

struct metric {
    const char *name; /* as check and diff spell it: "wall.max" */
    enum metric_unit unit;
    struct metric_member member;   /* of the row's struct */
    struct metric_member known_if; /* the metric is unknown while this integer member is 0 */
    struct metric_member rest;     /* of struct figures, for the row that has the rest of the time */
    struct metric_value (*get)(const struct metric_row *row); /* if reading the member does not do */

    const char *json; /* NULL if it has no key; "wall_cycles.max" is a key in an object */
    const char *csv;  /* NULL if it has no column */
    const char *title;
    const char *help; /* its words in a detail view */
    struct {
        int rank, width, most; /* see struct column */
        int change_rank;       /* unless 0, a column with its change against the baseline follows */
        const char *title;     /* where it differs from the report's */
        bool ascending;        /* sorts the least first */
        bool is_brief;         /* a count reads 41k */
    } screen;

    const char *alias; /* a shorter name, or NULL */
    enum quantity quantity;
    enum statistic statistic;
    struct metric_member of_wakes; /* of the task's struct wake_figures, in place of `member` */
    bool is_judged;                /* by check and diff */
    bool shows_error;              /* the report follows it with the error of an estimate */
    bool hides_zero;               /* in the report */
};

struct metric_table {
    const struct metric *metrics; /* in the order of JSON */
    size_t count;
    /* The names of the metrics that each output shows, in order and with spaces between. */
    const char *report, *screen, *detail;
    const char *diff;      /* the text has the other judged metrics only if they changed, or with --only */
    const char *rest_name; /* of the row for the rest of the time, or NULL */
    /* Sets the row's data and context from its index. False past the last row. */
    bool (*find)(struct metric_row *row);
};

extern const struct metric_table interrupt_metrics, task_metrics, call_metrics, span_metrics,
    variable_metrics, event_counter_metrics, timed_metrics;

/* Every column of CSV, with spaces between. A released column keeps its place, so a new one goes last. */
extern const char metric_csv_columns[];

#define METRIC_LIMIT 48 /* in one table */

/* By its name or its alias; NULL if there is none. */
const struct metric *metric_named(const struct metric_table *table, const char *name);
/* Returns the metric that `*names` begins with, and moves past it. NULL at the end of the list. */
const struct metric *metric_next(const struct metric_table *table, const char **names);
bool metric_is(const struct metric *metric, const char *name);

/* False past the last row, and `row` is then the one for the rest of the time. */
bool metric_row_at(const struct metric_table *table, const struct metric_source *source, size_t index,
                   struct metric_row *row);
/* Whether it has the monitor's own cost, which people see among the interrupts, and scripts apart. */
bool metric_row_is_monitor(const struct metric_row *row);
struct metric_value metric_get(const struct metric_table *table, const struct metric *metric,
                               const struct metric_row *row);
/* As people read it, with its mark. The text is raw, and may lie in the source's buffer. */
const char *metric_text(const struct metric *metric, const struct metric_row *row, struct metric_value value,
                        struct format_style style);

static inline struct duration metric_duration(struct metric_value value)
{
    return (struct duration){value.figure.value, value.seconds, value.figure.certainty, value.figure.error};
}

static inline struct metric_value metric_of_duration(struct duration duration)
{
    return (struct metric_value){.figure = {duration.cycles, duration.certainty, duration.error},
                                 .seconds = duration.seconds};
}

#endif

/* The range in which the trace proves a figure to lie. docs/budgets.md has the rules that this follows. */
#ifndef ITMTOP_SRC_CHECK_EVIDENCE_H
#define ITMTOP_SRC_CHECK_EVIDENCE_H

#include "src/check/subject.h"

enum doubt {
    DOUBT_NONE,
    /* With these doubts, the figure has no value. */
    DOUBT_UNKNOWN_NAME,
    DOUBT_NO_RUN,
    DOUBT_NO_CLOCK,
    DOUBT_NO_TIMESTAMPS,
    DOUBT_NO_EXCEPTIONS,
    DOUBT_NOT_WRAPPED,
    DOUBT_NOT_SUMMED,
    DOUBT_NOT_PERIODIC,
    DOUBT_NO_SAMPLES,
    DOUBT_NONE_SELECTED,
    DOUBT_WITHHELD,
    DOUBT_NO_WAKES,
    DOUBT_ONLY_SUMS,
    DOUBT_NOT_READ,
    DOUBT_NO_TREND,
    DOUBT_NOT_WATCHED,
    DOUBT_NO_VALUE,
    /* These widen the proved range. */
    DOUBT_TIMEBASE,
    DOUBT_ELF_MISMATCH,
    DOUBT_OUTSIDE_ELF,
    DOUBT_RECORDING_CUT,
    DOUBT_CLOCK_STOPS,
    DOUBT_NO_ERROR,
    DOUBT_LOWER_BOUND,
    DOUBT_PHASE_LOST,
    DOUBT_NO_OWNER,
    DOUBT_NO_LEAST,
    DOUBT_WRITES_MISSED,
    DOUBT_UNMEASURED,
    DOUBT_CUT_OFF,
    DOUBT_UNKNOWN_TIME,
    DOUBT_ESTIMATE,
    DOUBT_SAMPLING,
    DOUBT_RESOLUTION,
    DOUBT_COARSE,
    DOUBT_ONLY_PERIODS,
    DOUBT_HAS_INTERRUPTS,
    DOUBT_KIND_COUNT
};

struct range {
    double low, high;
};

/* In the dimension of the rule's unit. */
struct evidence {
    struct figure measured;
    struct range proved;     /* `high` may be infinite */
    enum doubt below, above; /* the doubt that moved each end furthest from the value */
    double unmeasured;       /* the share of runs that may be missing from the figure */
};

struct evidence evidence_gather(const struct rule *rule, const struct rule_subject *subject,
                                const struct check_input *checked);

#endif

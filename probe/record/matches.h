/* What a comparator stands for when it matches the address of an instruction. */
#ifndef ITMTOP_PROBE_RECORD_MATCHES_H
#define ITMTOP_PROBE_RECORD_MATCHES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TIMED_NAME_SIZE 128
#define TIMED_OPTION_LIMIT 8
#define MATCH_SITE_LIMIT 4 /* of one function: as many as there are comparators that can trace */

/* What does the same where comparators cannot. It takes the function's name twice. */
#define SPAN_ADVICE                                                                                          \
    "To time it, include itmtop.h, and put itmtop_span_begin(\"%.40s\"); before its work and "               \
    "itmtop_span_end(\"%.40s\"); after it."

/* Recordings hold these numbers, and those of the traits. */
enum match_role {
    MATCH_NONE = 0,
    MATCH_TRIAL = 1, /* the first instruction of a handler, to be held against exception trace */
    MATCH_ENTRY = 2,
    MATCH_EXIT = 3,
    MATCH_TAIL_CALL = 4,
    MATCH_ROLE_COUNT
};

enum match_trait {
    /* Of an exit. An entry has those of all its exits. */
    MATCH_IS_CONDITIONAL = 1 << 0,   /* it matches also when it does not return */
    MATCH_IS_SHARED = 1 << 1,        /* it lies past a tail call, in code that others call too */
    MATCH_AWAITS_TAIL_CALL = 1 << 2, /* the function itself may be among those others */
    /* Of an entry. */
    MATCH_RECURSES = 1 << 3,
    MATCH_CALLS_POINTERS = 1 << 4, /* so that it may recurse, or sleep */
    MATCH_IS_HANDLER = 1 << 5,     /* of one exception, and nothing calls it */
    MATCH_SLEEPS = 1 << 6,
};

struct match_site {
    uint32_t address; /* of the instruction; the decoder is not told */
    uint8_t role, traits;
};

enum plan_purpose {
    PLAN_FOR_TIMING,
    PLAN_FOR_TRACING, /* by an ETM */
};

/* Where to put comparators to time a function. */
struct timing_plan {
    char name[TIMED_NAME_SIZE];
    size_t site_count;
    struct match_site sites[MATCH_SITE_LIMIT]; /* the first is the entry */
};

/* Whether an entry and an exit can be paired with no exception trace to tell whose they are. */
static inline bool match_pairs_without_contexts(unsigned traits)
{
    return !(traits & (MATCH_IS_SHARED | MATCH_RECURSES)) &&
           (traits & MATCH_IS_HANDLER || !(traits & MATCH_IS_CONDITIONAL));
}

/* What --time-function asks for. */
struct timing_options {
    size_t count;
    const char *names[TIMED_OPTION_LIMIT];
};

/* How the matches of a MATCH_TRIAL compare with the runs of its exception. */
struct match_evidence {
    uint16_t exception; /* 0 if there is no trial */
    uint16_t busiest;   /* the exception that has had most of the entries meanwhile, if any has */
    uint32_t agreed;    /* runs with one match, at their start */
    uint32_t disagreed; /* matches and runs that contradict each other, since the first that agreed */
    uint32_t unmatched; /* runs before that, of which some came before the comparator was set */
    uint32_t skew;      /* cycles by which the delay of a match may vary */
};

#endif

/* Keeps comparators on the entries and exits of the functions that the user wants timed. */
#ifndef ITMTOP_PROBE_SWO_FUNCTION_TIMER_H
#define ITMTOP_PROBE_SWO_FUNCTION_TIMER_H

#include "probe/swo/match_proof.h"

struct wanted_function {
    char name[MESSAGE_TEXT_SIZE]; /* as given; empty in a free place */
    uint32_t address; /* if a key chose it in the build that runs, since namesakes differ; else 0 */
    enum {
        FUNCTION_UNPLANNED,
        FUNCTION_REFUSED, /* in this build */
        FUNCTION_WAITING, /* for the proof, or for comparators */
        FUNCTION_ARMED,   /* but older trace is still on its way */
        FUNCTION_TIMED,
    } state;
    bool displaces; /* a key has just chosen it, so the others give way if they must */
    struct timing_plan plan;
    uint8_t comparators[MATCH_SITE_LIMIT];
    uint64_t due_ns;
    const char *complaint; /* the cause in the notice that stands, or NULL */
};

/* It starts as zeros, but for the two pointers. */
struct function_timer {
    struct target *target;
    struct feed *feed;
    struct wanted_function functions[TIMED_OPTION_LIMIT];
    struct match_proof proof;
    bool has_begun, is_proving;
    bool is_on_trial;      /* the figures await the functions of the options, */
    uint64_t trial_due_ns; /* until then at the most */
    uint64_t wanted_ns;    /* since when a function has been wanted */
    uint64_t restart_due_ns;
    unsigned bad_reports; /* in a row, of a link that does not carry all runs */
    bool needs_room;      /* so exception trace is to be off once the proof has passed */
    bool has_settled;     /* since then, the link has had room for the matches, or never will */
};

/* Before each set-up of trace. The first takes the functions of the options. */
void function_timer_start(struct function_timer *timer);
/* Before held trace is passed on: notices a debugger taking or clearing a comparator. */
void function_timer_check(struct function_timer *timer);
/* After it: proves, sets comparators, and tells the decoder. */
void function_timer_advance(struct function_timer *timer, bool has_trace);
/* Frees the comparators, since the next build may have the functions elsewhere. */
void function_timer_stop(struct function_timer *timer);
/* Takes any request. One for a function must be about the build that runs. */
void function_timer_hear(struct function_timer *timer, const struct request *request);

/* Of the first function that is wanted and has a plan, for an ETM to time; else 0. */
uint32_t function_timer_first_entry(const struct function_timer *timer);

/* Whether to set up trace anew. On a full link the proof needs that, since only the first runs then find the
 * chip's FIFO empty. */
bool function_timer_wants_restart(struct function_timer *timer);
/* Whether exception trace has to give way to the matches. */
bool function_timer_omits_exceptions(const struct function_timer *timer);

#endif

/* Starts SWO on an identified target, and tunes its clocks, baud rate and sampling period. */
#ifndef ITMTOP_PROBE_SWO_SWO_LINK_H
#define ITMTOP_PROBE_SWO_SWO_LINK_H

#include "probe/record/feed.h"
#include "probe/record/firmware_info.h"
#include "probe/setup/target.h"
#include "probe/swo/capture.h"
#include "probe/swo/clock_choice.h"
#include "probe/swo/comparators.h"
#include "probe/swo/counter_turns.h"
#include "probe/swo/function_timer.h"
#include "probe/swo/sample_rate.h"
#include "probe/swo/turns.h"
#include "probe/swo/wake_tracer.h"

/* Searches for a trace clock and a baud rate that give clean trace, going by what the decoder says of it. */
struct baud_search {
    /* The range of the search. */
    unsigned trace_clocks; /* how many trace clocks there are to try */
    uint32_t top_baud;     /* 0 if the user has fixed the baud rate */

    /* What to try now. */
    unsigned trace_clock;
    unsigned halvings;

    bool remeasured, was_clean;
    uint8_t recent_damage; /* a bit for each of the last reports */
    unsigned rest;         /* reports to ignore after a search that failed */
};

enum baud_search_advice {
    BAUD_SEARCH_KEEP,
    BAUD_SEARCH_REMEASURE, /* the core clock may have changed */
    BAUD_SEARCH_RETRY,     /* with the new `trace_clock` and `halvings` */
    BAUD_SEARCH_GIVE_UP,   /* nothing gave trace: go back to the first choice for a while */
};

enum baud_search_advice baud_search_review(struct baud_search *search, const struct trace_health *health);

struct swo_link {
    struct target *target;
    const struct reader_options *options;
    struct feed *feed;

    struct clock_choice clock;
    struct baud_search baud_search;
    struct sample_rate sample_rate;
    struct counter_turns counters;
    struct task_tracer tasks;
    struct variable_tracer variables;
    struct function_timer functions;
    struct wake_tracer wakes;
    struct flood flood;
    struct turns turns;
    bool has_had_turns;
    bool awaits_route;     /* the chip's trace buffer may yet mend the overflows, so no turn is begun */
    uint64_t settled_from; /* reports on bytes before this one are about settings that have gone */
    uint64_t vary_due;
    uint32_t prescaler, sample_period; /* as last sent to the decoder */
    bool is_excused;                   /* the next report may have damage from a halt or a reset */
    uint8_t recent_overflows;          /* a bit for each of the last reports */
    bool is_all_noise;                 /* every setting gave noise */
    struct capture capture;
};

/* Finds the core clock, and tells the decoder. False if a halt or a reset spoiled the measurement. */
bool swo_link_find_clock(struct swo_link *link);

/* Sets up the target's trace and starts capture, once the clock is found. It may be called again. */
bool swo_link_start(struct swo_link *link);

/* Before what is held is passed on: finds an overrun that the probe cannot be sure of. */
void swo_link_audit(struct swo_link *link);
/* Acts on the decoder's report. Returns whether it has set up trace anew. */
bool swo_link_review(struct swo_link *link, const struct trace_health *health);
/* The same where the receiver finds so much garbled that the decoder gets too little to report on. */
bool swo_link_review_capture(struct swo_link *link);
/* Ignores damage in the next report, since bytes next to a halt or a reset say nothing of the link. */
void swo_link_excuse(struct swo_link *link);
/* With --no-setup, before held bytes are passed on. False if the firmware changed the timestamp prescaler. */
bool swo_link_follow_firmware(struct swo_link *link);

/* Whether the trace lacks so much that loads rest on polls. */
bool swo_link_needs_polls(const struct swo_link *link);

/* Begins another turn when that is due. Nothing may be held. Returns whether it has set up trace anew. */
bool swo_link_keep_turns(struct swo_link *link);

/* Changes the sampling period when that is due. Nothing may be held in the capture. */
void swo_link_vary_sampling(struct swo_link *link);

#endif

/* Searches for a trace clock and a baud rate that give clean trace, going by what the decoder says of it. */
#ifndef ITMTOP_PROBE_SWO_BAUD_SEARCH_H
#define ITMTOP_PROBE_SWO_BAUD_SEARCH_H

#include "probe/record/feed.h"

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

#endif

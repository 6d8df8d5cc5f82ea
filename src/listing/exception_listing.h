/* A line for each entry, exit and return, indented by its nesting, and one for each loss. */
#ifndef ITMTOP_SRC_LISTING_EXCEPTION_LISTING_H
#define ITMTOP_SRC_LISTING_EXCEPTION_LISTING_H

#include "src/pipeline/sink.h"

#include <stdio.h>

/* All zeros is a new one, in text. */
struct exception_listing {
    bool json, has_heading;
    bool grounded; /* thread mode is known to lie beneath the runs, so that their depth is true */
    unsigned depth;
    struct listed_run {
        uint16_t number;
        bool exact; /* its entry was seen, on time */
        uint64_t entered;
    } runs[EXCEPTION_COUNT];
};

void exception_listing_print(struct exception_listing *listing, FILE *to, const struct event_batch *batch);

#endif

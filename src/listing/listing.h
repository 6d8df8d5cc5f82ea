/* A line of text for each packet. */
#ifndef ITMTOP_SRC_LISTING_LISTING_H
#define ITMTOP_SRC_LISTING_LISTING_H

#include "src/pipeline/sink.h"

#include <stdio.h>

/* All zeros is a new one. */
struct listing {
    uint64_t offset; /* in the ITM stream, with any frames taken off */
    bool has_heading;
};

void listing_print(struct listing *listing, FILE *to, const struct event_batch *batch);

/* The columns of cycles and, with a clock, of seconds: "~" marks a late timestamp, and "-" none. */
void listing_print_time(FILE *to, const struct event *event, struct epoch epoch);

#endif

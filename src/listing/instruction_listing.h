/* Lists an instruction trace: what ran, its packets, or how often each line and branch ran. */
#ifndef ITMTOP_SRC_LISTING_INSTRUCTION_LISTING_H
#define ITMTOP_SRC_LISTING_INSTRUCTION_LISTING_H

#include "probe/base/error.h"
#include "src/pipeline/sink.h"

#include <stdio.h>

struct listing_choices {
    bool json, packets, counts;
};

struct instruction_listing;

struct instruction_listing *instruction_listing_new(FILE *to, struct listing_choices options);
void instruction_listing_free(struct instruction_listing *listing);
struct instruction_sink instruction_listing_sink(struct instruction_listing *listing);
/* Prints the rest. `remark` gets anything that the user should know. */
void instruction_listing_end(struct instruction_listing *listing, struct error *remark);

#endif

/* Lists an instruction trace: what ran, its packets, or how often each line and branch ran. */
#ifndef ITMTOP_SRC_LISTING_INSTRUCTION_LISTING_H
#define ITMTOP_SRC_LISTING_INSTRUCTION_LISTING_H

#include "probe/base/error.h"
#include "src/pipeline/sink.h"

#include <stdio.h>

struct instruction_options {
    bool json, packets, counts;
    uint8_t stream; /* 0 for any */
};

struct instruction_listing;

struct instruction_listing *instruction_listing_new(FILE *to, struct instruction_options options);
void instruction_listing_free(struct instruction_listing *listing);
/* False once there is no use in more. */
bool instruction_listing_take(struct instruction_listing *listing, const struct link_bytes *bytes);
/* Prints the rest. `remark` gets anything that the user should know. False if there was no such trace. */
bool instruction_listing_end(struct instruction_listing *listing, struct error *remark, struct error *error);

#endif

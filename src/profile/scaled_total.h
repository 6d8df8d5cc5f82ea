/* Once the core clock has changed, a cycle is no longer one length of time. This keeps the total in time as
 * well. */
#ifndef ITMTOP_SRC_PROFILE_SCALED_TOTAL_H
#define ITMTOP_SRC_PROFILE_SCALED_TOTAL_H

#include "src/profile/tally.h"

/* All zeros is one that is not in use. */
struct scaled_total {
    struct tally *sum; /* as if the clock had always been `sum->clock_hz` */
    struct tally *scratch;
};

/* `span` goes by its own `clock_hz`. */
void scaled_total_add(struct scaled_total *total, const struct tally *span);
void scaled_total_free(struct scaled_total *total);

#endif

/* Gets trace out of an identified target and keeps it clean: the clocks, the baud rate and the sampling
 * period. */
#ifndef ITMTOP_PROBE_TARGET_SWO_LINK_H
#define ITMTOP_PROBE_TARGET_SWO_LINK_H

#include "probe/reader.h"
#include "probe/target/budget.h"
#include "probe/target/capture.h"
#include "probe/target/target.h"
#include "probe/target/tuner.h"

struct swo_link {
    struct target *target;
    const struct reader_options *options;
    struct feed *feed;

    struct clock_measurement clock;
    uint32_t status; /* the bits of each DHCSR that was read on the way, for the caller to take */
    struct tuner tuner;
    struct budget budget;
    uint64_t settled_from; /* reports on bytes before this one are about settings that have gone */
    uint64_t vary_due;
    struct capture capture;
};

/* Finds the core clock, and tells the decoder. Returns whether it is another than before. */
bool swo_link_find_clock(struct swo_link *link);

/* Sets up the target's trace and starts capture. It may be called again, and must follow the above. */
bool swo_link_start(struct swo_link *link);

/* Acts on the decoder's report. */
void swo_link_review(struct swo_link *link, const struct trace_health *health);
/* Changes the sampling period when that is due. Nothing may be held in the capture. */
void swo_link_vary_sampling(struct swo_link *link);

#endif

/* Samples the core over the debug port, which needs no SWO. Like captured bytes, samples wait until they are
 * vouched for. */
#ifndef ITMTOP_PROBE_TARGET_POLLER_H
#define ITMTOP_PROBE_TARGET_POLLER_H

#include "probe/feed.h"
#include "probe/polled.h"
#include "probe/target/bus.h"
#include "probe/target/swo_link.h"

/* All zeros is one that is off. */
struct poller {
    bool contexts, addresses; /* what to sample */
    uint32_t random;
    uint64_t began, due;
    struct polled held;
};

/* Decides what to sample. */
void poller_choose(struct poller *poller, const struct swo_link *link, bool running, bool no_swo);
/* Pauses, and takes a sample of each kind that is wanted. False if none is. */
bool poller_step(struct poller *poller, struct bus *bus, const struct firmware_facts *facts);
void poller_pass_on(struct poller *poller, struct feed *feed);
void poller_drop(struct poller *poller);

#endif

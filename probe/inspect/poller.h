/* Samples the core over the debug port, which needs no SWO. Like captured bytes, samples wait until they are
 * vouched for. */
#ifndef ITMTOP_PROBE_INSPECT_POLLER_H
#define ITMTOP_PROBE_INSPECT_POLLER_H

#include "probe/debug/bus.h"
#include "probe/record/feed.h"
#include "probe/record/firmware_info.h"

#define KNOWN_ADDRESS_LIMIT 256

/* All zeros is one that is off. */
struct poller {
    bool contexts, addresses; /* what to sample */
    uint32_t random;
    uint64_t began, due;
    struct polled held;
    struct known_address {
        uint32_t address;
        bool is_at_a_wait;
    } known[KNOWN_ADDRESS_LIMIT];
};

/* Polls go on beside trace too: they are not lost with it, and cannot lock to a loop as its samples can. */
void poller_choose(struct poller *poller, bool running, const struct target_options *options);
/* Pauses, and takes a sample of each kind that is wanted. False if none is. */
bool poller_step(struct poller *poller, struct bus *bus, const struct firmware_info *info);
void poller_pass_on(struct poller *poller, struct feed *feed);
void poller_drop(struct poller *poller);

#endif

/*
 * While itmtop is stopped, as by Ctrl-Z, a port's or a socket's buffer fills, and whoever sends may then drop
 * bytes with no mark. This notices it afterwards, and turns the backlog into a gap.
 */
#ifndef ITMTOP_PROBE_SOURCES_PAUSE_H
#define ITMTOP_PROBE_SOURCES_PAUSE_H

#include "probe/base/host.h"
#include "probe/record/feed.h"

/* Far longer than a source ever sleeps. */
#define PAUSE_NS (500 * NS_PER_MS)

/* All zeros is one for a link that has just come up. */
struct pause_watch {
    uint64_t looked_ns, deaf_until_ns;
};

/* As feed_wait() for input on a terminal or a socket, but false while what comes is to be thrown away. */
bool pause_watch_wait(struct pause_watch *watch, int fd, struct feed *feed);

#endif

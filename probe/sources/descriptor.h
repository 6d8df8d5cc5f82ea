/* Reading a file descriptor straight into the feed. */
#ifndef ITMTOP_PROBE_SOURCES_DESCRIPTOR_H
#define ITMTOP_PROBE_SOURCES_DESCRIPTOR_H

#include "probe/record/feed.h"

/* The result of a read. It is all zeros when there is nothing to read yet. */
struct intake {
    size_t size;
    const uint8_t *bytes; /* of a single read, until the feed is next used */
    bool ended;
    int failure; /* an errno */
};

struct intake descriptor_read(int fd, struct feed *feed);

/*
 * Takes what a non-blocking descriptor has, and then naps for up to 20 ms: waking for each packet of a
 * busy link would cost more than decoding it.
 */
struct intake descriptor_drain(int fd, struct feed *feed);

/*
 * While itmtop is stopped, as by Ctrl-Z, a port's or a socket's buffer fills, and whoever sends may then drop
 * bytes with no mark. The watch notices that afterwards, and turns the backlog into a gap. Zero it when a
 * link comes up.
 */
struct pause_watch {
    uint64_t looked_ns, discard_until_ns;
};

/* As feed_wait() for input on a terminal or a socket, but false while what comes is to be thrown away. */
bool pause_watch_wait(struct pause_watch *watch, int fd, struct feed *feed);

#endif

#include "probe/sources/pause.h"

#include "probe/os/serial_port.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The hole lies behind all that the sender has kept, which takes a while to come. */
#define DEAF_NS (250 * NS_PER_MS)

enum {
    SOCKET_OVERHEAD = 4, /* a socket's buffer is also charged for its bookkeeping */
};

static bool may_have_filled(int fd)
{
    int waiting, capacity;
    if (ioctl(fd, FIONREAD, &waiting) != 0)
        return false;
    if (getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &capacity, &(socklen_t){sizeof capacity}) == 0)
        return waiting >= capacity / SOCKET_OVERHEAD;
    return waiting >= TERMINAL_THROTTLED;
}

/* False at the end of the link, which the source must see for itself. */
static bool discard(int fd)
{
    uint8_t bin[RECORD_MAX_SIZE];
    const ssize_t size = read(fd, bin, sizeof bin);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

bool pause_watch_wait(struct pause_watch *watch, int fd, struct feed *feed)
{
    const bool ready = feed_wait(feed, fd, POLLIN);
    const uint64_t now = host_now_ns(), away = watch->looked_ns ? now - watch->looked_ns : 0;
    watch->looked_ns = now;
    if (away >= PAUSE_NS && may_have_filled(fd)) {
        watch->deaf_until_ns = now + DEAF_NS;
        feed_gap(feed, isatty(fd) ? GAP_PROBE : GAP_LINK);
        feed_notice(
            feed, "stopped", true,
            "itmtop was stopped for %.1f s, as by Ctrl-Z, and more trace came than could wait for it. "
            "That time is in no figure. To free the terminal, use tmux, or run `itmtop record` in the "
            "background.",
            (double)away / 1e9);
    }
    return ready && (now >= watch->deaf_until_ns || !discard(fd));
}

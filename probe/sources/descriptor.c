#include "probe/sources/descriptor.h"

#include "probe/base/host.h"
#include "probe/os/serial_port.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAUSE_NS (500 * NS_PER_MS) /* far longer than a source ever sleeps */
/* After a pause the lost bytes lie behind all that the sender has kept, which takes this long to come. */
#define DISCARD_NS (250 * NS_PER_MS)

enum {
    SOCKET_OVERHEAD = 4, /* a socket's buffer is also charged for its bookkeeping */
    /* A terminal gives at most 4095 bytes at a time; a read well under that has left nothing behind. */
    SHORT_READ = 2048,
    MOST_READS = 16,
    GATHER_MS = 20,
    /* A link this busy might fill the kernel's buffer in a whole nap. */
    FLOOD_SIZE = RECORD_MAX_SIZE,
    FLOOD_GATHER_MS = 4,
};

struct intake descriptor_read(int fd, struct feed *feed)
{
    uint8_t *place = feed_reserve(feed);
    if (!place)
        return (struct intake){0};
    const ssize_t size = read(fd, place, RECORD_MAX_SIZE);
    if (size < 0)
        return (struct intake){.failure = errno == EAGAIN || errno == EINTR ? 0 : errno};
    if (size == 0)
        return (struct intake){.ended = true};
    feed_commit(feed, FIRST_SWO, (size_t)size);
    return (struct intake){.size = (size_t)size, .bytes = place};
}

struct intake descriptor_drain(int fd, struct feed *feed)
{
    size_t total = 0;
    /* After a stop, the backlog must be judged before more of it is read. */
    const uint64_t until = host_now_ns() + PAUSE_NS;
    for (int i = 0; i < MOST_READS && host_now_ns() < until; i++) {
        const struct intake intake = descriptor_read(fd, feed);
        total += intake.size;
        if (intake.ended || intake.failure)
            return (struct intake){.size = total, .ended = intake.ended, .failure = intake.failure};
        if (intake.size < SHORT_READ) {
            feed_nap(feed, total < FLOOD_SIZE ? GATHER_MS : FLOOD_GATHER_MS);
            break;
        }
    }
    return (struct intake){.size = total};
}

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
        watch->discard_until_ns = now + DISCARD_NS;
        feed_gap(feed, isatty(fd) ? GAP_PROBE : GAP_LINK);
        feed_notice(
            feed, "stopped", true,
            "itmtop was stopped for %.1f s, as by Ctrl-Z, and more trace came than could wait for it. "
            "That time is in no figure. To free the terminal, use tmux, or run `itmtop record` in the "
            "background.",
            (double)away / 1e9);
    }
    return ready && (now >= watch->discard_until_ns || !discard(fd));
}

#include "probe/sources/descriptor.h"

#include "probe/base/memory.h"
#include "probe/sources/pause.h"

#include <errno.h>
#include <unistd.h>

enum {
    /* A terminal gives at most 4095 bytes at a time; a read well under that has left nothing behind. */
    SHORT_READ = 2048,
    MOST_READS = 16,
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

struct intake descriptor_drain(int fd, struct feed *feed, int gather_ms)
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
            if (gather_ms > 0)
                feed_nap(feed, total < FLOOD_SIZE ? gather_ms : MIN_OF(gather_ms, FLOOD_GATHER_MS));
            break;
        }
    }
    return (struct intake){.size = total};
}

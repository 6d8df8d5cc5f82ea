#include "src/trace/slip.h"

#include "probe/base/memory.h"
#include "src/trace/align.h"

/* Enough that all of the look-back lies after the slip. */
#define FRESH_BYTES_TO_DOUBT (SLIP_LOOK_BACK + PACKET_MAX_LENGTH)
/* By then a packet has come that is long enough to show the other reading. */
#define FRESH_BYTES_TO_ACCEPT (2 * FRESH_BYTES_TO_DOUBT)

static bool is_known(const struct slip_watch *watch, uint8_t header, struct packet packet)
{
    return align_is_distinctive(packet) || watch->known[header / 64] >> header % 64 & 1;
}

/* Where known packets from `from` on first pass `bytes`, if that is within `length`; else 0. */
static size_t other_reading(const struct slip_watch *watch, const uint8_t *from, const uint8_t *bytes,
                            size_t length)
{
    size_t sources = 0;
    while (from < bytes) {
        const struct packet packet = packet_parse(from, (size_t)(bytes + length - from));
        if (!packet.length || (packet.kind != PACKET_TIMESTAMP && !is_known(watch, *from, packet)))
            return 0;
        sources += packet.kind != PACKET_TIMESTAMP;
        from += packet.length;
    }
    return sources >= 2 ? (size_t)(from - bytes) : 0;
}

void slip_watch_take_known(struct slip_watch *watch)
{
    if (!watch->fresh_bytes)
        return;
    for (size_t i = 0; i < COUNT_OF(watch->known); i++) {
        watch->known[i] |= watch->fresh[i];
        watch->fresh[i] = 0;
    }
    watch->fresh_bytes = 0;
}

size_t slip_watch_take(struct slip_watch *watch, const uint8_t *bytes, struct packet packet)
{
    if (packet.kind == PACKET_TIMESTAMP || packet.kind == PACKET_PADDING)
        return 0;
    if (is_known(watch, *bytes, packet) || watch->fresh_bytes >= FRESH_BYTES_TO_ACCEPT) {
        slip_watch_take_known(watch);
        return 0;
    }
    for (size_t start = 0; watch->fresh_bytes >= FRESH_BYTES_TO_DOUBT && start < PACKET_MAX_LENGTH; start++) {
        const size_t into = other_reading(watch, bytes - SLIP_LOOK_BACK + start, bytes, packet.length);
        if (into) {
            *watch = (struct slip_watch){
                .known = {watch->known[0], watch->known[1], watch->known[2], watch->known[3]}};
            return into;
        }
    }
    watch->fresh[*bytes / 64] |= UINT64_C(1) << *bytes % 64;
    watch->fresh_bytes += packet.length;
    return 0;
}

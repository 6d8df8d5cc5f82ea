/*
 * Notices periodic trace that has lost a byte, and would read as other valid packets for ever. The sign is
 * that all header bytes are new, while another offset in the same bytes gives only the known ones.
 */
#ifndef ITMTOP_SRC_TRACE_SLIP_H
#define ITMTOP_SRC_TRACE_SLIP_H

#include "src/trace/packet.h"

/* So many bytes before a packet must be readable. */
#define SLIP_LOOK_BACK 32

/* All zeros is the state at the start. */
struct slip_watch {
    uint64_t known[4], fresh[4]; /* a bit for each value of a header byte */
    size_t fresh_bytes;          /* in packets with new headers, since the last with an old one */
};

/* `packet` was parsed at `bytes`. Returns the offset in it at which the true packet begins, or 0 if sound. */
size_t slip_watch_take(struct slip_watch *watch, const uint8_t *bytes, struct packet packet);
/* The fast path has decoded packets, whose headers all count as known. */
void slip_watch_take_known(struct slip_watch *watch);

#endif

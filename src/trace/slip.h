/*
 * Periodic trace that has lost a byte can read as other valid packets for ever. This notices it: the headers
 * are all new, while another reading of the same bytes has only the old ones.
 */
#ifndef ITMTOP_SRC_TRACE_SLIP_H
#define ITMTOP_SRC_TRACE_SLIP_H

#include "src/trace/packet.h"

/* So many bytes before a packet must be readable. */
#define SLIP_LOOK_BACK 32

/* All zeros is the state at the start. */
struct slip_watch {
    uint64_t known[4], fresh[4]; /* a bit for each header */
    size_t fresh_bytes;          /* in packets with new headers, since the last with an old one */
};

/* `packet` is the valid one at `bytes`. Returns how far into it a packet really begins, or 0 if it stands. */
size_t slip_watch_take(struct slip_watch *watch, const uint8_t *bytes, struct packet packet);
/* A packet came that is known without being shown. */
void slip_watch_take_known(struct slip_watch *watch);

#endif

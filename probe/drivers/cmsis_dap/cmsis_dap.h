/* What the ORBTrace driver adds to that of CMSIS-DAP. */
#ifndef ITMTOP_PROBE_DRIVERS_CMSIS_DAP_CMSIS_DAP_H
#define ITMTOP_PROBE_DRIVERS_CMSIS_DAP_CMSIS_DAP_H

#include "probe/debug/backlog.h"
#include "probe/usb/channel.h"

/* For a probe whose DAP_TransferBlock reads one word more than it returns. */
void cmsis_dap_avoid_block_reads(struct adapter *adapter);

#define ORBFLOW_FRAME_LIMIT 4096 /* the gateware's carry at most 1024 bytes */

/*
 * Takes an ORBTrace's frames off the bytes of the SWO pin. They only serve USB, and they would hide from the
 * decoder both noise and the target's own TPIU frames. Starts as zeros, between frames.
 */
struct orbflow {
    size_t size;
    uint8_t block_left; /* bytes until COBS's next code */
    bool owes_zero, too_long;
    uint8_t frame[ORBFLOW_FRAME_LIMIT]; /* a tag, the bytes, a checksum */
};

/* A damaged frame counts as a loss. */
void orbflow_unwrap(struct orbflow *flow, const uint8_t *bytes, size_t size, struct backlog *into);

#endif

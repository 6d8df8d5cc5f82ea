/* The CMSIS-DAP protocol, versions 1 and 2. */
#ifndef ITMTOP_PROBE_DRIVERS_CMSIS_DAP_CMSIS_DAP_H
#define ITMTOP_PROBE_DRIVERS_CMSIS_DAP_CMSIS_DAP_H

#include "probe/usb/channel.h"

/* See struct probe_driver. */
struct adapter *cmsis_dap_open(struct channel *channel, struct error *error);
/* For a probe whose DAP_TransferBlock reads one word more than it returns. */
void cmsis_dap_avoid_block_reads(struct adapter *adapter);

#endif

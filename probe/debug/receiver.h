/* Something that captures SWO in an adapter's place, while the adapter keeps the debug port. */
#ifndef ITMTOP_PROBE_DEBUG_RECEIVER_H
#define ITMTOP_PROBE_DEBUG_RECEIVER_H

#include "probe/debug/adapter.h"

/* The first member of each kind's own struct, which `adapter->receiver` then leads to. */
struct receiver {
    struct adapter_ops ops;
    const struct adapter_ops *former_ops;
    struct receiver *former;
};

/* The SWO operations and close() of `ops` replace the adapter's, and so does connect() if it has one. */
void receiver_fit(struct receiver *receiver, struct adapter *adapter, const struct adapter_ops *ops);
/* The end of a receiver's close(): frees it, and closes the adapter that it was fitted to. */
void receiver_close(struct adapter *adapter);

#endif

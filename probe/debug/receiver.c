#include "probe/debug/receiver.h"

#include <stdlib.h>

void receiver_fit(struct receiver *receiver, struct adapter *adapter, const struct adapter_ops *ops)
{
    *receiver = (struct receiver){*adapter->ops, adapter->ops, adapter->receiver};
    if (ops->connect)
        receiver->ops.connect = ops->connect;
    receiver->ops.swo_use_encoding = ops->swo_use_encoding;
    receiver->ops.swo_nearest_baud = ops->swo_nearest_baud;
    receiver->ops.swo_use_clock = ops->swo_use_clock;
    receiver->ops.swo_start = ops->swo_start;
    receiver->ops.swo_read = ops->swo_read;
    receiver->ops.swo_stop = ops->swo_stop;
    receiver->ops.close = ops->close;
    adapter->ops = &receiver->ops;
    adapter->receiver = receiver;
}

void receiver_close(struct adapter *adapter)
{
    struct receiver *receiver = adapter->receiver;
    adapter->ops = receiver->former_ops;
    adapter->receiver = receiver->former;
    free(receiver);
    adapter->ops->close(adapter);
}

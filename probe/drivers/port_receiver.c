/* A server's SWO port, which captures in the probe's place at a rate that the server has chosen. */
#include "probe/base/memory.h"
#include "probe/drivers/adapters.h"
#include "probe/os/dialer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#define SOCKET_BUFFER 65536

struct port_receiver {
    const char *address;
    uint32_t baud;
    int fd; /* -1 while capture is off: a server may wait for a client that does not read */
};

static enum adapter_status stop(struct adapter *adapter, struct error *error)
{
    struct port_receiver *receiver = adapter->capture_state;
    (void)error;
    if (receiver->fd >= 0)
        hang_up_gently(receiver->fd);
    receiver->fd = -1;
    return ADAPTER_OK;
}

static enum adapter_status reconnect(struct adapter *adapter, struct error *error)
{
    const struct port_receiver *receiver = adapter->capture_state;
    (void)error;
    adapter->swo = (struct swo_abilities){receiver->baud, receiver->baud, SOCKET_BUFFER};
    return ADAPTER_OK;
}

static enum adapter_status nearest_baud(struct adapter *adapter, uint32_t baud, uint32_t *actual,
                                        struct error *error)
{
    (void)baud;
    *actual = adapter->swo.highest_baud;
    return reconnect(adapter, error);
}

static enum adapter_status start(struct adapter *adapter, uint32_t baud, struct error *error)
{
    struct port_receiver *receiver = adapter->capture_state;
    (void)baud;
    stop(adapter, error);
    receiver->fd = dial(receiver->address,
                        "Have the server capture SWO, and check that this is its port for that", error);
    return receiver->fd < 0 ? ADAPTER_NO_TARGET : ADAPTER_OK;
}

static enum adapter_status read_trace(struct adapter *adapter, uint8_t *bytes, size_t capacity, size_t *size,
                                      bool *overrun, struct error *error)
{
    const struct port_receiver *receiver = adapter->capture_state;
    const ssize_t got = recv(receiver->fd, bytes, capacity, 0);
    *size = got > 0 ? (size_t)got : 0;
    *overrun = false;
    if (got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR)))
        return ADAPTER_OK;
    stop(adapter, error);
    error_set(error, "%s closed the connection. Restart the server, and capture goes on.", receiver->address);
    return ADAPTER_NO_TARGET;
}

static void close_port(struct adapter *adapter)
{
    struct error ignored;
    stop(adapter, &ignored);
    free(adapter->capture_state);
}

void port_receiver_fit(struct adapter *adapter, const char *address, uint32_t baud)
{
    static const struct capture_ops ops = {.nearest_baud = nearest_baud,
                                           .start = start,
                                           .read = read_trace,
                                           .stop = stop,
                                           .reconnect = reconnect,
                                           .close = close_port};
    struct port_receiver *receiver = must_calloc(1, sizeof *receiver);
    *receiver = (struct port_receiver){address, baud, -1};
    adapter_set_capture(adapter, &ops, receiver);
    adapter->quirks = (struct swo_quirks){.encoding = SWO_NRZ, .hides_overruns = true};
    reconnect(adapter, &(struct error){0});
}

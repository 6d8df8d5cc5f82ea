#include "probe/usb/usb_channel.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <libusb.h>
#include <stdlib.h>

enum {
    STREAM_BYTES = 16384,
    STREAM_TRANSFER_LIMIT = 128,
    HID_SET_REPORT = 0x09,
    HID_OUTPUT_REPORT = 0x0200,
};

/* Some probes never mark the end of a burst, so each transfer takes one packet and many are queued. */
struct stream {
    struct backlog *backlog; /* NULL once it is stopping */
    enum passage passage;
    size_t count, pending;
    struct libusb_transfer *transfers[STREAM_TRANSFER_LIMIT];
    uint8_t bytes[STREAM_BYTES];
};

struct usb_channel {
    struct channel channel;
    libusb_context *context;
    libusb_device_handle *handle;
    struct usb_route route;
    struct stream *stream;
    bool owns_context, detached_driver, may_reset;
};

static struct usb_channel *usb_of(struct channel *channel)
{
    return (struct usb_channel *)channel;
}

static enum passage passage_of(int status)
{
    switch (status) {
    case LIBUSB_ERROR_TIMEOUT:
        return PASSAGE_TIMED_OUT;
    case LIBUSB_ERROR_OVERFLOW:
        return PASSAGE_TOO_LONG;
    case LIBUSB_ERROR_NO_DEVICE:
        return PASSAGE_UNPLUGGED;
    default:
        return status < 0 ? PASSAGE_FAILED : PASSAGE_DONE;
    }
}

static enum passage move(struct usb_channel *usb, struct usb_endpoint endpoint, uint8_t *bytes, size_t size,
                         size_t *moved, unsigned timeout_ms)
{
    int count = 0;
    const int status = (endpoint.bulk ? libusb_bulk_transfer : libusb_interrupt_transfer)(
        usb->handle, endpoint.address, bytes, (int)size, &count, timeout_ms);
    *moved = MIN_OF((size_t)count, size);
    return passage_of(status);
}

static enum passage send_bytes(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct usb_channel *usb = usb_of(channel);
    uint8_t *unchanged = (uint8_t *)bytes; /* libusb has one prototype for both directions */
    if (!usb->route.request.address)
        return passage_of(libusb_control_transfer(
            usb->handle, LIBUSB_REQUEST_TYPE_CLASS | LIBUSB_RECIPIENT_INTERFACE, HID_SET_REPORT,
            HID_OUTPUT_REPORT, usb->route.interface, unchanged, (uint16_t)size, CHANNEL_TIMEOUT_MS));
    size_t sent;
    const enum passage passage = move(usb, usb->route.request, unchanged, size, &sent, CHANNEL_TIMEOUT_MS);
    return passage == PASSAGE_DONE && sent != size ? PASSAGE_FAILED : passage;
}

static enum passage receive_bytes(struct channel *channel, enum inlet inlet, uint8_t *bytes, size_t capacity,
                                  size_t *size, unsigned timeout_ms)
{
    struct usb_channel *usb = usb_of(channel);
    return move(usb, inlet == INLET_TRACE ? usb->route.trace : usb->route.reply, bytes, capacity, size,
                timeout_ms);
}

static void submit(struct stream *stream, struct libusb_transfer *transfer)
{
    const int status = libusb_submit_transfer(transfer);
    if (status == 0)
        stream->pending++;
    else
        stream->passage = passage_of(status);
}

static void LIBUSB_CALL on_stream_packet(struct libusb_transfer *transfer)
{
    struct stream *stream = transfer->user_data;
    stream->pending--;
    if (!stream->backlog)
        return;
    backlog_add(stream->backlog, transfer->buffer, (size_t)MIN_OF(transfer->actual_length, transfer->length));
    if (transfer->status == LIBUSB_TRANSFER_COMPLETED)
        submit(stream, transfer);
    else
        stream->passage = transfer->status == LIBUSB_TRANSFER_NO_DEVICE ? PASSAGE_UNPLUGGED : PASSAGE_FAILED;
}

static enum passage start_stream(struct channel *channel, struct backlog *backlog)
{
    struct usb_channel *usb = usb_of(channel);
    const struct usb_endpoint endpoint = usb->route.trace;
    struct stream *stream = usb->stream = must_calloc(1, sizeof *stream);
    stream->backlog = backlog;
    const size_t wanted = MIN_OF((size_t)STREAM_TRANSFER_LIMIT, sizeof stream->bytes / endpoint.packet_size);
    while (stream->count < wanted && stream->passage == PASSAGE_DONE) {
        struct libusb_transfer *transfer = libusb_alloc_transfer(0);
        if (!transfer)
            return PASSAGE_FAILED;
        libusb_fill_bulk_transfer(transfer, usb->handle, endpoint.address,
                                  stream->bytes + stream->count * endpoint.packet_size, endpoint.packet_size,
                                  on_stream_packet, stream, 0);
        stream->transfers[stream->count++] = transfer;
        submit(stream, transfer);
    }
    return stream->passage;
}

static enum passage poll_stream(struct channel *channel)
{
    struct usb_channel *usb = usb_of(channel);
    const struct stream *stream = usb->stream;
    /* libusb may hand over only some of the finished transfers in one call. */
    for (size_t round = 0; round < stream->count; round++) {
        const size_t before = stream->backlog->size;
        libusb_handle_events_timeout(usb->context, &(struct timeval){0});
        if (stream->backlog->size == before)
            break;
    }
    return stream->passage;
}

static void stop_stream(struct channel *channel)
{
    struct usb_channel *usb = usb_of(channel);
    struct stream *stream = usb->stream;
    if (!stream)
        return;
    usb->stream = NULL;
    stream->backlog = NULL;
    for (size_t i = 0; i < stream->count; i++)
        libusb_cancel_transfer(stream->transfers[i]);
    const uint64_t deadline = host_now_ns() + 2 * NS_PER_SECOND;
    while (stream->pending && host_now_ns() < deadline)
        libusb_handle_events_timeout(usb->context, &(struct timeval){.tv_usec = 10000});
    /* What the kernel has not given back it may still write to, so that must leak. */
    if (stream->pending)
        return;
    for (size_t i = 0; i < stream->count; i++)
        libusb_free_transfer(stream->transfers[i]);
    free(stream);
}

static bool reset(struct channel *channel)
{
    const struct usb_channel *usb = usb_of(channel);
    return usb->may_reset && libusb_reset_device(usb->handle) == 0;
}

static void close_channel(struct channel *channel)
{
    struct usb_channel *usb = usb_of(channel);
    stop_stream(channel);
    libusb_release_interface(usb->handle, usb->route.interface);
    if (usb->detached_driver)
        libusb_attach_kernel_driver(usb->handle, usb->route.interface);
    libusb_close(usb->handle);
    if (usb->owns_context)
        libusb_exit(usb->context);
    free(usb);
}

static const struct channel_ops usb_channel_ops = {
    .send = send_bytes,
    .receive = receive_bytes,
    .start_stream = start_stream,
    .poll_stream = poll_stream,
    .stop_stream = stop_stream,
    .reset = reset,
    .close = close_channel,
};

static bool is_usable(struct usb_endpoint endpoint)
{
    return endpoint.address && endpoint.packet_size >= 8 && endpoint.packet_size <= CHANNEL_PACKET_LIMIT;
}

struct channel *usb_channel_open(libusb_context *context, libusb_device *device,
                                 const struct usb_route *route, bool may_reset, int *status)
{
    libusb_device_handle *handle = NULL;
    const bool complete = is_usable(route->reply) && (route->hid || is_usable(route->request));
    *status = complete ? libusb_open(device, &handle) : LIBUSB_ERROR_NOT_SUPPORTED;
    if (*status != 0)
        return NULL;
    struct usb_channel *usb = must_calloc(1, sizeof *usb);
    usb->channel = (struct channel){.ops = &usb_channel_ops,
                                    .name = "probe",
                                    .packet_size = route->reply.packet_size,
                                    .hid = route->hid,
                                    .least_report = route->least_report,
                                    .has_trace = is_usable(route->trace)};
    usb->context = context;
    usb->handle = handle;
    usb->route = *route;
    usb->may_reset = may_reset;
    /* Another program's claim does not count as a kernel driver, so it is never taken away. */
    usb->detached_driver = route->hid && libusb_kernel_driver_active(handle, route->interface) == 1 &&
                           libusb_detach_kernel_driver(handle, route->interface) == 0;
    *status = libusb_claim_interface(handle, route->interface);
    if (*status == 0)
        return &usb->channel;
    close_channel(&usb->channel);
    return NULL;
}

void usb_channel_adopt_context(struct channel *channel)
{
    usb_of(channel)->owns_context = true;
}

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/usb/driver.h"

#include <libusb.h>
#include <stdlib.h>

enum {
    STREAM_BYTES = 16384,
    STREAM_TRANSFERS = 128,
    STREAM_TRANSFER_LIMIT = 256, /* for a probe that cannot tell of an overrun */
    SMALL_BATCH = 16,            /* libusb stops at 25 transfers, so with fewer it has left none waiting */
    HID_SET_REPORT = 0x09,
    HID_OUTPUT_REPORT = 0x0200,
};

/* Some probes never mark the end of a burst, so each transfer takes one packet and many are queued. */
struct stream {
    struct backlog *backlog; /* NULL once it is stopping */
    enum transfer_status status;
    size_t count, pending;
    size_t finished; /* since none was last known to be waiting */
    struct libusb_transfer *transfers[STREAM_TRANSFER_LIMIT];
    uint8_t bytes[STREAM_TRANSFER_LIMIT * CHANNEL_PACKET_LIMIT];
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

static enum transfer_status transfer_status_of(int status)
{
    switch (status) {
    case LIBUSB_ERROR_TIMEOUT:
        return TRANSFER_TIMED_OUT;
    case LIBUSB_ERROR_OVERFLOW:
        return TRANSFER_TOO_LONG;
    case LIBUSB_ERROR_NO_DEVICE:
        return TRANSFER_UNPLUGGED;
    case LIBUSB_ERROR_PIPE:
        return TRANSFER_STALLED;
    default:
        return status < 0 ? TRANSFER_FAILED : TRANSFER_DONE;
    }
}

static enum transfer_status move(struct usb_channel *usb, struct usb_endpoint endpoint, uint8_t *bytes,
                                 size_t size, size_t *moved, unsigned timeout_ms)
{
    int count = 0;
    const int status = (endpoint.bulk ? libusb_bulk_transfer : libusb_interrupt_transfer)(
        usb->handle, endpoint.address, bytes, (int)size, &count, timeout_ms);
    *moved = MIN_OF((size_t)count, size);
    /* An older Black Magic Probe stalls its endpoint when nobody reads it. */
    if (status == LIBUSB_ERROR_PIPE && endpoint.address == usb->route.trace.address)
        libusb_clear_halt(usb->handle, endpoint.address);
    return transfer_status_of(status);
}

static enum transfer_status send_bytes(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct usb_channel *usb = usb_of(channel);
    uint8_t *unchanged = (uint8_t *)bytes; /* libusb has one prototype for both directions */
    if (!usb->route.request.address)
        return transfer_status_of(libusb_control_transfer(
            usb->handle, LIBUSB_REQUEST_TYPE_CLASS | LIBUSB_RECIPIENT_INTERFACE, HID_SET_REPORT,
            HID_OUTPUT_REPORT, usb->route.interface, unchanged, (uint16_t)size, CHANNEL_TIMEOUT_MS));
    size_t sent;
    const enum transfer_status status =
        move(usb, usb->route.request, unchanged, size, &sent, CHANNEL_TIMEOUT_MS);
    return status == TRANSFER_DONE && sent != size ? TRANSFER_FAILED : status;
}

static enum transfer_status receive_bytes(struct channel *channel, enum in_endpoint endpoint, uint8_t *bytes,
                                          size_t capacity, size_t *size, unsigned timeout_ms)
{
    struct usb_channel *usb = usb_of(channel);
    return move(usb, endpoint == IN_ENDPOINT_TRACE ? usb->route.trace : usb->route.reply, bytes, capacity,
                size, timeout_ms);
}

static enum transfer_status control(struct channel *channel, uint8_t request, uint16_t value,
                                    const uint8_t *bytes, size_t size)
{
    struct usb_channel *usb = usb_of(channel);
    return transfer_status_of(libusb_control_transfer(
        usb->handle, LIBUSB_REQUEST_TYPE_VENDOR | LIBUSB_RECIPIENT_INTERFACE, request, value,
        usb->route.trace_interface, (uint8_t *)bytes, (uint16_t)size, CHANNEL_TIMEOUT_MS));
}

static void submit(struct stream *stream, struct libusb_transfer *transfer)
{
    const int status = libusb_submit_transfer(transfer);
    if (status == 0)
        stream->pending++;
    else
        stream->status = transfer_status_of(status);
}

static void LIBUSB_CALL on_stream_packet(struct libusb_transfer *transfer)
{
    struct stream *stream = transfer->user_data;
    stream->pending--;
    stream->finished++;
    if (!stream->backlog)
        return;
    backlog_add(stream->backlog, transfer->buffer, (size_t)MIN_OF(transfer->actual_length, transfer->length));
    if (transfer->status == LIBUSB_TRANSFER_COMPLETED)
        submit(stream, transfer);
    else if (transfer->status == LIBUSB_TRANSFER_NO_DEVICE)
        stream->status = TRANSFER_UNPLUGGED;
    else if (stream->status == TRANSFER_DONE)
        stream->status = transfer->status == LIBUSB_TRANSFER_STALL ? TRANSFER_STALLED : TRANSFER_FAILED;
}

static enum transfer_status start_stream(struct channel *channel, struct backlog *backlog)
{
    struct usb_channel *usb = usb_of(channel);
    const struct usb_endpoint endpoint = usb->route.trace;
    struct stream *stream = usb->stream = must_calloc(1, sizeof *stream);
    stream->backlog = backlog;
    const size_t wanted = usb->route.silent_buffer
                              ? STREAM_TRANSFER_LIMIT
                              : MIN_OF((size_t)STREAM_TRANSFERS, (size_t)STREAM_BYTES / endpoint.packet_size);
    while (stream->count < wanted && stream->status == TRANSFER_DONE) {
        struct libusb_transfer *transfer = libusb_alloc_transfer(0);
        if (!transfer)
            return TRANSFER_FAILED;
        libusb_fill_bulk_transfer(transfer, usb->handle, endpoint.address,
                                  stream->bytes + stream->count * endpoint.packet_size, endpoint.packet_size,
                                  on_stream_packet, stream, 0);
        stream->transfers[stream->count++] = transfer;
        submit(stream, transfer);
    }
    return stream->status;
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

/* An older Black Magic Probe stalls its endpoint when its buffer overflows. */
static enum transfer_status resume_stream(struct usb_channel *usb)
{
    struct backlog *backlog = usb->stream->backlog;
    stop_stream(&usb->channel);
    libusb_clear_halt(usb->handle, usb->route.trace.address);
    return start_stream(&usb->channel, backlog);
}

static enum transfer_status poll_stream(struct channel *channel)
{
    struct usb_channel *usb = usb_of(channel);
    struct stream *stream = usb->stream;
    bool starved = false;
    /* libusb may hand over only some of the finished transfers in one call. */
    for (size_t round = 0; round < stream->count; round++) {
        const size_t before = stream->finished;
        libusb_handle_events_timeout(usb->context, &(struct timeval){0});
        const size_t taken = stream->finished - before;
        starved |= stream->finished >= stream->count;
        if (taken < SMALL_BATCH)
            stream->finished = 0;
        if (!taken)
            break;
    }
    /* If every transfer may have been full at once, the probe had only its own buffer, and its endpoint's. */
    if ((starved && usb->route.silent_buffer) || stream->status == TRANSFER_STALLED)
        backlog_note_loss(stream->backlog, usb->route.silent_buffer + (size_t)2 * CHANNEL_PACKET_LIMIT);
    return stream->status == TRANSFER_STALLED ? resume_stream(usb) : stream->status;
}

static bool reset(struct channel *channel)
{
    const struct usb_channel *usb = usb_of(channel);
    return usb->may_reset && libusb_reset_device(usb->handle) == 0;
}

static bool has_second_interface(const struct usb_route *route)
{
    return route->silent_buffer && route->trace_interface != route->interface;
}

static void close_channel(struct channel *channel)
{
    struct usb_channel *usb = usb_of(channel);
    stop_stream(channel);
    if (has_second_interface(&usb->route))
        libusb_release_interface(usb->handle, usb->route.trace_interface);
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
    .control = control,
};

static bool is_usable(struct usb_endpoint endpoint)
{
    return endpoint.address && endpoint.packet_size >= 8 && endpoint.packet_size <= CHANNEL_PACKET_LIMIT;
}

struct channel *usb_channel_open(libusb_context *context, libusb_device *device,
                                 const struct usb_route *route, bool may_reset, int *status)
{
    libusb_device_handle *handle = NULL;
    const bool complete = route->reply.address
                              ? is_usable(route->reply) && (route->hid || is_usable(route->request))
                              : is_usable(route->trace);
    *status = complete ? libusb_open(device, &handle) : LIBUSB_ERROR_NOT_SUPPORTED;
    if (*status != 0)
        return NULL;
    struct usb_channel *usb = must_calloc(1, sizeof *usb);
    usb->channel = (struct channel){.ops = &usb_channel_ops,
                                    .name = "probe",
                                    .packet_size = route->reply.packet_size,
                                    .hid = route->hid,
                                    .least_report = route->least_report,
                                    .has_trace = is_usable(route->trace),
                                    .trace_protocol = route->trace_protocol};
    usb->context = context;
    usb->handle = handle;
    usb->route = *route;
    usb->may_reset = may_reset;
    /* Another program's claim does not count as a kernel driver, so it is never taken away. */
    usb->detached_driver = route->hid && libusb_kernel_driver_active(handle, route->interface) == 1 &&
                           libusb_detach_kernel_driver(handle, route->interface) == 0;
    *status = libusb_claim_interface(handle, route->interface);
    if (*status == 0 && has_second_interface(route))
        *status = libusb_claim_interface(handle, route->trace_interface);
    if (*status == 0)
        return &usb->channel;
    close_channel(&usb->channel);
    return NULL;
}

void usb_channel_adopt_context(struct channel *channel)
{
    usb_of(channel)->owns_context = true;
}

#include "probe/usb/channel.h"

#include "probe/base/host.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    DRAIN_TIMEOUT_MS = 5,
    DRAIN_ROUNDS = 256, /* CMSIS-DAP can have 255 replies waiting */
};

static bool is_whole(const struct channel *channel, struct error *error)
{
    if (channel->broken)
        *error = channel->failure;
    return !channel->broken;
}

bool channel_reject(struct channel *channel, struct error *error, const char *format, ...)
{
    char detail[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    error_set(
        &channel->failure,
        "the %s sent a reply that makes no sense (%s). Unplug it and plug it in again; if that does not "
        "help, update its firmware.",
        channel->name, detail);
    channel->broken = true;
    *error = channel->failure;
    return false;
}

bool channel_check(struct channel *channel, enum transfer_status status, struct error *error)
{
    switch (status) {
    case TRANSFER_DONE:
        return true;
    case TRANSFER_TOO_LONG:
        return channel_reject(channel, error, "it is too long");
    case TRANSFER_TIMED_OUT:
        error_set(error, "the %s does not answer. Unplug it and plug it in again.", channel->name);
        break;
    case TRANSFER_UNPLUGGED:
        error_set(error, "the %s was unplugged. Check its USB cable, and plug it in again.", channel->name);
        break;
    case TRANSFER_STALLED:
    case TRANSFER_FAILED:
        error_set(
            error,
            "a USB transfer with the %s failed. Plug it in again, with another cable or without a hub if "
            "it keeps happening.",
            channel->name);
        break;
    }
    channel->failure = *error;
    channel->broken = true;
    return false;
}

bool channel_send(struct channel *channel, const uint8_t *bytes, size_t size, struct error *error)
{
    return is_whole(channel, error) &&
           channel_check(channel, channel->ops->send(channel, bytes, size), error);
}

bool channel_receive(struct channel *channel, enum in_endpoint endpoint, uint8_t *bytes, size_t capacity,
                     size_t *size, struct error *error)
{
    *size = 0;
    if (!is_whole(channel, error))
        return false;
    /* One empty packet may be the end mark of the reply before. */
    for (int round = 0; round < 2; round++) {
        const enum transfer_status status =
            channel->ops->receive(channel, endpoint, bytes, capacity, size, CHANNEL_TIMEOUT_MS);
        /* A reply that fills its last packet and has no end mark is ended by the time-out. */
        if (*size && (status == TRANSFER_DONE || status == TRANSFER_TIMED_OUT))
            return true;
        if (!channel_check(channel, status, error))
            return false;
    }
    return channel_reject(channel, error, "it is empty");
}

bool channel_drain(struct channel *channel, enum in_endpoint endpoint, struct error *error)
{
    uint8_t stale[4 * CHANNEL_PACKET_LIMIT];
    if (!is_whole(channel, error))
        return false;
    for (int round = 0; round < DRAIN_ROUNDS; round++) {
        size_t size = 0;
        const enum transfer_status status =
            channel->ops->receive(channel, endpoint, stale, sizeof stale, &size, DRAIN_TIMEOUT_MS);
        if (status == TRANSFER_UNPLUGGED)
            return channel_check(channel, status, error);
        if (status != TRANSFER_DONE && size == 0)
            break;
    }
    return true;
}

bool channel_control(struct channel *channel, uint8_t request, uint16_t value, const uint8_t *bytes,
                     size_t size, struct error *error)
{
    return is_whole(channel, error) &&
           channel_check(channel, channel->ops->control(channel, request, value, bytes, size), error);
}

bool channel_start_afresh(struct channel *channel, struct backlog *backlog, unsigned stale_ms,
                          struct error *error)
{
    uint8_t stale[CHANNEL_PACKET_LIMIT];
    size_t size;
    if (!is_whole(channel, error))
        return false;
    /* A plain read also clears a stalled endpoint. */
    channel->ops->receive(channel, IN_ENDPOINT_TRACE, stale, sizeof stale, &size, 1);
    enum transfer_status status = channel->ops->start_stream(channel, backlog);
    const uint64_t end = host_now_ns() + stale_ms * NS_PER_MS;
    for (bool last = false; status == TRANSFER_DONE && !last;) {
        last = host_now_ns() >= end;
        host_sleep_ns(DRAIN_TIMEOUT_MS * NS_PER_MS);
        status = channel->ops->poll_stream(channel);
        backlog_clear(backlog);
    }
    return channel_check(channel, status, error);
}

size_t channel_room_for(const struct channel *channel, size_t size)
{
    return (size + channel->packet_size - 1) / channel->packet_size * channel->packet_size;
}

bool channel_revive(struct channel *channel)
{
    if (!channel->ops->reset(channel))
        return false;
    channel->broken = false;
    return true;
}

enum adapter_status channel_hand_over(const struct channel *channel, struct backlog *backlog, uint8_t *bytes,
                                      size_t capacity, size_t *size, bool *overrun, struct error *error)
{
    *size = backlog_take(backlog, bytes, capacity, overrun);
    return *size || is_whole(channel, error) ? ADAPTER_OK : ADAPTER_BROKEN;
}

/* How bytes travel to and from a probe. A driver speaks its protocol over a channel, not over libusb. */
#ifndef ITMTOP_PROBE_USB_CHANNEL_H
#define ITMTOP_PROBE_USB_CHANNEL_H

#include "probe/debug/adapter.h"
#include "probe/debug/backlog.h"

enum {
    CHANNEL_PACKET_LIMIT = 1024, /* the largest packet of any USB endpoint */
    CHANNEL_TIMEOUT_MS = 1000,
};

enum transfer_status {
    TRANSFER_DONE,
    TRANSFER_TIMED_OUT,
    TRANSFER_TOO_LONG,
    TRANSFER_UNPLUGGED,
    TRANSFER_STALLED,
    TRANSFER_FAILED,
};

enum in_endpoint {
    IN_ENDPOINT_REPLY,
    IN_ENDPOINT_TRACE,
};

/* As stlink-server numbers them. */
enum exchange_direction {
    EXCHANGE_WRITE = 0,
    EXCHANGE_READ = 1,
    EXCHANGE_TRACE = 3,
};

/* The first member of each kind's own struct. */
struct channel {
    const struct channel_ops *ops;
    const char *name;    /* of the probe, for messages */
    size_t packet_size;  /* of the reply endpoint: from 8 to CHANNEL_PACKET_LIMIT */
    bool hid;            /* every request must fill a report */
    size_t least_report; /* in bytes, where the endpoint does not show it; else 0 */
    bool has_trace;
    uint8_t trace_protocol; /* of the trace interface, if there is one */

    /* Once requests and replies are out of step, every operation fails as the first one did. */
    bool broken;
    struct error failure;
};

struct channel_ops {
    enum transfer_status (*send)(struct channel *channel, const uint8_t *bytes, size_t size);
    /* `size` counts what came, also when the time ran out. */
    enum transfer_status (*receive)(struct channel *channel, enum in_endpoint endpoint, uint8_t *bytes,
                                    size_t capacity, size_t *size, unsigned timeout_ms);

    /* From start to stop, the trace endpoint fills `backlog` during any operation on the channel. */
    enum transfer_status (*start_stream)(struct channel *channel, struct backlog *backlog);
    enum transfer_status (*poll_stream)(struct channel *channel);
    void (*stop_stream)(struct channel *channel);

    /* Resets the probe's USB side, not the target. False if that failed or is not allowed. */
    bool (*reset)(struct channel *channel);
    void (*close)(struct channel *channel);

    /* A vendor's request to the trace interface. */
    enum transfer_status (*control)(struct channel *channel, uint8_t request, uint16_t value,
                                    const uint8_t *bytes, size_t size);

    /*
     * Only for a server, in place of all but reset() and close(): an ST-Link's command of 16 bytes, with the
     * data that follow it. Another client's may come between two of these. A failure breaks the channel,
     * unless it is one to read trace.
     */
    bool (*exchange)(struct channel *channel, const uint8_t *command, enum exchange_direction direction,
                     uint8_t *bytes, size_t size, struct error *error);
};

/* Each of these breaks the channel when it returns false. */
bool channel_check(struct channel *channel, enum transfer_status status, struct error *error);
bool channel_send(struct channel *channel, const uint8_t *bytes, size_t size, struct error *error);
/* Waits for a reply that is not empty. */
bool channel_receive(struct channel *channel, enum in_endpoint endpoint, uint8_t *bytes, size_t capacity,
                     size_t *size, struct error *error);
/* Throws away what an earlier program left unread. */
bool channel_drain(struct channel *channel, enum in_endpoint endpoint, struct error *error);
bool channel_control(struct channel *channel, uint8_t request, uint16_t value, const uint8_t *bytes,
                     size_t size, struct error *error);
/* Starts the stream, and throws away what it brings at first. */
bool channel_start_afresh(struct channel *channel, struct backlog *backlog, unsigned stale_ms,
                          struct error *error);
/* For a reply that cannot be right; `format` says what is wrong with it. Always false. */
bool channel_reject(struct channel *channel, struct error *error, const char *format, ...) PRINTF_LIKE(3, 4);

/* Ends a driver's capture_ops.read(). Bytes from before the channel broke are returned before the failure. */
enum adapter_status channel_hand_over(const struct channel *channel, struct backlog *backlog, uint8_t *bytes,
                                      size_t capacity, size_t *size, bool *overrun, struct error *error);

/* The room to offer a reply of `size` bytes: whole packets, since the host cannot take part of one. */
size_t channel_room_for(const struct channel *channel, size_t size);
/* Tries to bring a broken channel back. */
bool channel_revive(struct channel *channel);

#endif

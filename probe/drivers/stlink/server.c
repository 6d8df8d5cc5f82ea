/* ST's stlink-server as a channel. Each request has one reply, with no framing; numbers are little-endian. */
#include "probe/base/bytes.h"
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/drivers/stlink/stlink.h"
#include "probe/os/connection.h"
#include "probe/usb/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    REFRESH = 0x00,
    COUNT = 0x01,
    DESCRIBE = 0x02,
    OPEN = 0x03,
    CLOSE = 0x04,
    EXCHANGE = 0x05,
    GET_VERSION = 0x06,

    STATUS_OK = 1,
    STATUS_BUSY = 0x2004,
    BUSY_TRIES = 1000, /* a millisecond apart */

    SERIAL_SIZE = 32,
    DESCRIPTION_SIZE = 41,
    HEADER_SIZE = 32,
    PIECE_LIMIT = 1024, /* a server of API 1 crashes on more than 1428 bytes */
    DEVICE_LIMIT = 64,
};

struct server {
    struct channel channel;
    struct connection *connection;
    bool is_open;
    uint32_t id; /* of the open connection to the probe */
    char serial[SERIAL_SIZE + 1];
};

static const uint8_t *ask(struct server *server, const uint8_t *request, size_t size, size_t reply_size,
                          struct error *error)
{
    return connection_send(server->connection, request, size, error)
               ? connection_take(server->connection, reply_size, error)
               : NULL;
}

/* For a reply that starts with a status. Returns what follows that. */
static const uint8_t *order(struct server *server, const uint8_t *request, size_t size, size_t reply_size,
                            struct error *error)
{
    const uint8_t *reply = ask(server, request, size, 4 + reply_size, error);
    for (int tries = 0; reply && load_le32(reply) == STATUS_BUSY && tries < BUSY_TRIES; tries++) {
        host_sleep_ns(NS_PER_MS);
        reply = ask(server, request, size, 4 + reply_size, error);
    }
    if (!reply || load_le32(reply) == STATUS_OK)
        return reply ? reply + 4 : NULL;
    error_set(error,
              "stlink-server cannot reach the ST-Link (status 0x%lx). Check its USB cable, and that every "
              "program uses it in shared mode.",
              (unsigned long)load_le32(reply));
    return NULL;
}

static bool exchange_once(struct server *server, const uint8_t *command, enum exchange_direction direction,
                          uint8_t *bytes, size_t size)
{
    uint8_t request[HEADER_SIZE + PIECE_LIMIT] = {EXCHANGE, 0, 0, 0, BYTES_LE32(server->id)};
    const size_t written = direction == EXCHANGE_WRITE ? size : 0;
    memcpy(request + 8, command, 16);
    request[24] = (uint8_t)direction;
    store_le32(request + 28, (uint32_t)size);
    if (written)
        memcpy(request + HEADER_SIZE, bytes, written);
    const uint8_t *reply =
        order(server, request, HEADER_SIZE + written, size - written, &server->channel.failure);
    if (reply && size > written)
        memcpy(bytes, reply, size);
    return reply;
}

static bool exchange(struct channel *channel, const uint8_t *command, enum exchange_direction direction,
                     uint8_t *bytes, size_t size, struct error *error)
{
    /* Only trace is ever longer than a piece. */
    bool is_done = !channel->broken;
    for (size_t done = 0; is_done && (!done || done < size); done += PIECE_LIMIT)
        is_done = exchange_once((struct server *)channel, command, direction, bytes + done,
                                MIN_OF(size - done, (size_t)PIECE_LIMIT));
    channel->broken |= !is_done && direction != EXCHANGE_TRACE;
    if (!is_done)
        *error = channel->failure;
    return is_done;
}

static bool never_reset(struct channel *channel)
{
    (void)channel;
    return false;
}

static void close_server(struct channel *channel)
{
    struct server *server = (struct server *)channel;
    struct error ignored;
    if (server->is_open)
        order(server, (const uint8_t[]){CLOSE, 0, 0, 0, BYTES_LE32(server->id)}, 8, 0, &ignored);
    connection_close(server->connection);
    free(server);
}

static bool choose_probe(struct server *server, const char *serial, uint32_t *device, struct error *error)
{
    const uint8_t *reply = ask(server, (const uint8_t[]){GET_VERSION, 1, 0, 0}, 4, 16, error);
    if (reply && load_le32(reply) > UINT8_MAX)
        return connection_reject(server->connection, error);
    if (!reply || !order(server, (const uint8_t[]){REFRESH, 0}, 2, 0, error) ||
        !(reply = ask(server, (const uint8_t[]){COUNT}, 1, 4, error)))
        return false;
    const uint32_t count = MIN_OF(load_le32(reply), (uint32_t)DEVICE_LIMIT);
    for (uint32_t i = 0; i < count && (serial || count == 1); i++) {
        reply = order(server, (const uint8_t[]){DESCRIBE, (uint8_t)i, 0, 0, BYTES_LE32(DESCRIPTION_SIZE)}, 8,
                      DESCRIPTION_SIZE, error);
        if (!reply)
            return false;
        *device = load_le32(reply);
        memcpy(server->serial, reply + 4, SERIAL_SIZE);
        if (count == 1 || strcasecmp(serial, server->serial) == 0)
            return true;
    }
    return error_set(error, "%s",
                     count ? "stlink-server has several ST-Links. Choose one with -i usb:SERIAL, as `itmtop "
                             "probes` lists them."
                           : "stlink-server has no ST-Link. Plug one in.");
}

static bool open_probe(struct server *server, const char *serial, struct error *error)
{
    uint32_t device = 0;
    const uint8_t *reply =
        choose_probe(server, serial, &device, error)
            ? order(server, (const uint8_t[]){OPEN, 0, 0, 0, BYTES_LE32(device)}, 8, 4, error)
            : NULL;
    server->id = reply ? load_le32(reply) : 0;
    server->is_open = reply;
    return reply;
}

struct adapter *stlink_server_open(const char *address, const char *serial, struct error *error)
{
    static const struct channel_ops ops = {.reset = never_reset, .close = close_server, .exchange = exchange};
    struct connection *connection = connection_open(
        address, "stlink-server",
        "Turn on \"Shared ST-LINK\" in STM32CubeIDE's debug configuration, or start stlink-server", error);
    if (!connection)
        return NULL;
    struct server *server = must_calloc(1, sizeof *server);
    server->channel = (struct channel){&ops, "ST-Link", .has_trace = true};
    server->connection = connection;
    struct adapter *adapter =
        open_probe(server, serial, error) ? stlink_driver.open(&server->channel, error) : NULL;
    if (!adapter) {
        close_server(&server->channel);
        return NULL;
    }
    snprintf(adapter->name, sizeof adapter->name, "stlink-server");
    snprintf(adapter->serial, sizeof adapter->serial, "%s", server->serial);
    return adapter;
}

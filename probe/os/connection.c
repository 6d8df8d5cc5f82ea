#include "probe/os/connection.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/os/dialer.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* A server answers nobody while it erases flash. */
#define PATIENCE_NS (10 * NS_PER_SECOND)

struct connection {
    int fd;
    char label[360];
    bool is_broken;
    struct error breakage;
    size_t taken, held;
    char inbox[CONNECTION_REPLY_LIMIT];
};

struct connection *connection_open(const char *address, const char *server, const char *cure,
                                   struct error *error)
{
    const int fd = dial(address, cure, error);
    if (fd < 0)
        return NULL;
    struct connection *connection = must_calloc(1, sizeof *connection);
    connection->fd = fd;
    snprintf(connection->label, sizeof connection->label, "%s at %s", server, address);
    return connection;
}

void connection_close(struct connection *connection)
{
    hang_up_gently(connection->fd);
    free(connection);
}

static bool is_whole(const struct connection *connection, struct error *error)
{
    if (connection->is_broken)
        *error = connection->breakage;
    return !connection->is_broken;
}

static void break_off(struct connection *connection, const char *what)
{
    if (!connection->is_broken)
        error_set(&connection->breakage, "%s %s", connection->label, what);
    connection->is_broken = true;
}

bool connection_reject(struct connection *connection, struct error *error)
{
    break_off(connection, "sent a reply that makes no sense. Check that the port is that server's.");
    return is_whole(connection, error);
}

/* Follows a send() or a recv() that moved nothing. */
static void await(struct connection *connection, ssize_t result, short events, uint64_t deadline)
{
    const bool has_ended = result == 0 || (errno != EAGAIN && errno != EINTR);
    const uint64_t now = host_now_ns();
    if (has_ended)
        break_off(connection, "closed the connection. Start it again.");
    else if (now >= deadline)
        break_off(connection, "does not answer. Check that the port is that server's, or restart it.");
    else
        poll(&(struct pollfd){.fd = connection->fd, .events = events}, 1,
             (int)((deadline - now) / NS_PER_MS) + 1);
}

bool connection_send(struct connection *connection, const void *bytes, size_t size, struct error *error)
{
    const uint64_t deadline = host_now_ns() + PATIENCE_NS;
    for (size_t sent = 0; sent < size && !connection->is_broken;) {
        const ssize_t step = send(connection->fd, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        if (step > 0)
            sent += (size_t)step;
        else
            await(connection, step, POLLOUT, deadline);
    }
    return is_whole(connection, error);
}

static void receive(struct connection *connection, uint64_t deadline)
{
    struct error ignored;
    if (connection->held == sizeof connection->inbox) {
        connection_reject(connection, &ignored);
        return;
    }
    const ssize_t size = recv(connection->fd, connection->inbox + connection->held,
                              sizeof connection->inbox - connection->held, 0);
    if (size > 0)
        connection->held += (size_t)size;
    else
        await(connection, size, POLLIN, deadline);
}

/* Returns the deadline of the next reply. */
static uint64_t drop_taken(struct connection *connection)
{
    connection->held -= connection->taken;
    memmove(connection->inbox, connection->inbox + connection->taken, connection->held);
    connection->taken = 0;
    return host_now_ns() + PATIENCE_NS;
}

const void *connection_take(struct connection *connection, size_t size, struct error *error)
{
    const uint64_t deadline = drop_taken(connection);
    while (!connection->is_broken && connection->held < size)
        receive(connection, deadline);
    if (!is_whole(connection, error))
        return NULL;
    connection->taken = size;
    return connection->inbox;
}

const char *connection_take_until(struct connection *connection, char end, struct error *error)
{
    const uint64_t deadline = drop_taken(connection);
    char *found;
    while (!(found = memchr(connection->inbox, end, connection->held)) && !connection->is_broken)
        receive(connection, deadline);
    if (!is_whole(connection, error) || !found)
        return NULL;
    *found = '\0';
    connection->taken = (size_t)(found + 1 - connection->inbox);
    return connection->inbox;
}

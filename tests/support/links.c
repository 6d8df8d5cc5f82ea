#include "tests/support/links.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Less than a terminal buffers, so that "nothing to read" means that all of it was read. */
#define PORT_CHUNK_SIZE 4000

static void need(bool succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        abort();
    }
}

void send_all(int fd, const void *bytes, size_t size)
{
    for (size_t sent = 0; sent < size;) {
        const ssize_t written = write(fd, (const uint8_t *)bytes + sent, size - sent);
        need(written > 0, "write");
        sent += (size_t)written;
    }
}

struct port port_plug(const char *path)
{
    struct port port = {.path = path, .master = posix_openpt(O_RDWR | O_NOCTTY)};
    need(port.master >= 0 && grantpt(port.master) == 0 && unlockpt(port.master) == 0, "posix_openpt");
    /* Packet mode tells the master of each flush. */
    need(ioctl(port.master, TIOCPKT, &(int){1}) == 0, "TIOCPKT");
    port.slave = open(ptsname(port.master), O_RDWR | O_NOCTTY);
    need(port.slave >= 0 && symlink(ptsname(port.master), path) == 0, path);
    return port;
}

void port_unplug(const struct port *port)
{
    unlink(port->path);
    close(port->slave);
    close(port->master);
}

void port_await_reader(const struct port *port)
{
    uint8_t packet[256];
    do
        need(read(port->master, packet, sizeof packet) > 0, "read");
    while (!(packet[0] & TIOCPKT_FLUSHREAD));
}

void port_send(const struct port *port, const uint8_t *bytes, size_t size)
{
    for (size_t sent = 0; sent < size; sent += PORT_CHUNK_SIZE) {
        send_all(port->master, bytes + sent, MIN_OF(size - sent, PORT_CHUNK_SIZE));
        while (poll(&(struct pollfd){.fd = port->slave, .events = POLLIN}, 1, 0) != 0)
            host_sleep_ns(NS_PER_MS);
    }
}

struct server server_bind(int family)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    const bool is_six = family == AF_INET6;
    struct sockaddr *address = is_six ? (struct sockaddr *)&six : (struct sockaddr *)&four;
    socklen_t size = is_six ? sizeof six : sizeof four;

    struct server server = {.fd = socket(family, SOCK_STREAM, 0)};
    if (server.fd >= 0 &&
        (bind(server.fd, address, size) != 0 || getsockname(server.fd, address, &size) != 0)) {
        close(server.fd);
        server.fd = -1;
    }
    snprintf(server.input, sizeof server.input, "tcp:%s:%u", is_six ? "[::1]" : "127.0.0.1",
             (unsigned)ntohs(is_six ? six.sin6_port : four.sin_port));
    return server;
}

void server_send(const struct server *server, const uint8_t *bytes, size_t size)
{
    const int fd = accept(server->fd, NULL, NULL);
    need(fd >= 0, "accept");
    send_all(fd, bytes, size);
    shutdown(fd, SHUT_WR);
    char unexpected;
    need(read(fd, &unexpected, 1) == 0, "waiting for the reader to hang up");
    close(fd);
}

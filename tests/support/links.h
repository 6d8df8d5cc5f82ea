/* The far end of a serial port or a TCP connection. A failure to set one up aborts the test. */
#ifndef ITMTOP_TESTS_SUPPORT_LINKS_H
#define ITMTOP_TESTS_SUPPORT_LINKS_H

#include <stddef.h>
#include <stdint.h>

void send_all(int fd, const void *bytes, size_t size);

/* A pseudo-terminal, which is reached through a symbolic link so that another can take its place. */
struct port {
    const char *path;
    int master;
    int slave;
};

struct port port_plug(const char *path);
void port_unplug(const struct port *port);
/* Until a reader has set the port up and flushed it, bytes would be lost. */
void port_await_reader(const struct port *port);
/* Returns once the reader has taken every byte. */
void port_send(const struct port *port, const uint8_t *bytes, size_t size);

/* A free loopback port, which refuses connections until listen() is called on `fd`. */
struct server {
    int fd; /* -1 if the host lacks the address family */
    char input[64];
};

struct server server_bind(int family);
/* Serves the next connection, and returns once the reader has taken every byte and hung up. */
void server_send(const struct server *server, const uint8_t *bytes, size_t size);

#endif

#include "probe/os/dialer.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/system.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_NS (4 * NS_PER_SECOND)

enum {
    HOST_SIZE = 256,
    WAIT_INTERVAL_MS = 100,
    KEEPALIVE_SECONDS = 3,
    KEEPALIVE_TRIES = 3,
};

struct dialer {
    const char *address, *cure;
    struct addrinfo *candidates;
    const struct addrinfo *next;
    int fd; /* of the attempt that is under way, or -1 */
    uint64_t deadline_ns;
};

static bool is_port(const char *text)
{
    const unsigned long number = strtoul(text, NULL, 10);
    return text[strspn(text, "0123456789")] == '\0' && number >= 1 && number <= UINT16_MAX;
}

static bool split(const char *address, char host[HOST_SIZE], const char **port, struct error *error)
{
    const bool bracketed = address[0] == '[';
    const char *start = address + bracketed;
    const size_t length = strcspn(start, bracketed ? "]" : ":");
    const char *colon = start + length + (bracketed && start[length]);
    *port = *colon ? colon + 1 : colon;
    if (length == 0 || length >= HOST_SIZE || *colon != ':' || strchr(*port, ':'))
        return error_usage(error, "'%.300s' is not HOST:PORT: write it as localhost:3443 or [::1]:3443",
                           address);
    if (!is_port(*port))
        return error_usage(error, "'%.300s' is not a port number: give one from 1 to 65535", *port);
    snprintf(host, HOST_SIZE, "%.*s", (int)length, start);
    return true;
}

struct dialer *dialer_create(const char *address, const char *cure, struct error *error)
{
    char host[HOST_SIZE];
    const char *port;
    if (!split(address, host, &port, error))
        return NULL;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *candidates;
    const int failure = getaddrinfo(host, port, &hints, &candidates);
    if (failure) {
        error_set(error, "cannot find the host %s: %s. Check its name", host, gai_strerror(failure));
        return NULL;
    }
    const struct dialer dialer = {
        .address = address, .cure = cure, .candidates = candidates, .next = candidates, .fd = -1};
    return must_copy(&dialer, 1, sizeof dialer);
}

static void hang_up(struct dialer *dialer)
{
    if (dialer->fd >= 0)
        close(dialer->fd);
    dialer->fd = -1;
}

void dialer_destroy(struct dialer *dialer)
{
    hang_up(dialer);
    freeaddrinfo(dialer->candidates);
    free(dialer);
}

/* We never send, so only keep-alives tell a pulled cable from a silent target. */
static void keep_alive(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
#ifdef TCP_KEEPIDLE
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){KEEPALIVE_TRIES}, sizeof(int));
#endif
}

/* Dialling a closed local port for long enough ends with the kernel picking that port for our own end. */
static bool is_connected_to_itself(int fd)
{
    struct sockaddr_storage near, far;
    socklen_t near_size = sizeof near, far_size = sizeof far;
    return getsockname(fd, (struct sockaddr *)&near, &near_size) == 0 &&
           getpeername(fd, (struct sockaddr *)&far, &far_size) == 0 && near_size == far_size &&
           memcmp(&near, &far, near_size) == 0;
}

/* These two return 0 once connected, EINPROGRESS until then, or why the attempt failed. */
static int begin_attempt(struct dialer *dialer)
{
    const struct addrinfo *candidate = dialer->next;
    dialer->next = candidate->ai_next;
    dialer->deadline_ns = host_now_ns() + CONNECT_TIMEOUT_NS;
    dialer->fd = system_stream_socket(candidate->ai_family);
    if (dialer->fd < 0)
        return errno;
    keep_alive(dialer->fd);
    return connect(dialer->fd, candidate->ai_addr, candidate->ai_addrlen) == 0 ? EINPROGRESS : errno;
}

static int check_attempt(const struct dialer *dialer)
{
    struct pollfd watched = {.fd = dialer->fd, .events = POLLOUT};
    if (poll(&watched, 1, 0) <= 0)
        return host_now_ns() < dialer->deadline_ns ? EINPROGRESS : ETIMEDOUT;
    int outcome;
    if (getsockopt(dialer->fd, SOL_SOCKET, SO_ERROR, &outcome, &(socklen_t){sizeof outcome}) != 0)
        return errno;
    return outcome == 0 && is_connected_to_itself(dialer->fd) ? ECONNREFUSED : outcome;
}

enum dial_result dialer_advance(struct dialer *dialer, int *fd, struct error *error)
{
    int outcome = dialer->fd < 0 ? begin_attempt(dialer) : check_attempt(dialer);
    while (outcome != 0 && outcome != EINPROGRESS && dialer->next) {
        hang_up(dialer);
        outcome = begin_attempt(dialer);
    }
    if (outcome == EINPROGRESS)
        return DIAL_PENDING;

    dialer->next = dialer->candidates;
    if (outcome == 0) {
        *fd = dialer->fd;
        dialer->fd = -1;
        return DIAL_CONNECTED;
    }
    hang_up(dialer);
    error_set(error, "cannot connect to %s: %s. %s", dialer->address, errno_text(outcome).text,
              outcome == ECONNREFUSED ? dialer->cure : "Check the host's name, the network and any firewall");
    return DIAL_FAILED;
}

bool dialer_connect(struct dialer *dialer, int *fd, struct error *error)
{
    enum dial_result result;
    while ((result = dialer_advance(dialer, fd, error)) == DIAL_PENDING)
        poll(&(struct pollfd){.fd = dialer->fd, .events = POLLOUT}, 1, WAIT_INTERVAL_MS);
    return result == DIAL_CONNECTED;
}

int dialer_fd(const struct dialer *dialer)
{
    return dialer->fd;
}

int dial(const char *address, const char *cure, struct error *error)
{
    struct dialer *dialer = dialer_create(address, cure, error);
    int fd = -1;
    if (!dialer)
        return -1;
    dialer_connect(dialer, &fd, error);
    dialer_destroy(dialer);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

/* For a server that does not close its end when itmtop has: how long it may go on sending, and keep silent.
 */
#define LONGEST_PARTING_NS (500 * NS_PER_MS)
#define QUIET_MS 100

void hang_up_gently(int fd)
{
    uint8_t unread[4096];
    const uint64_t deadline = host_now_ns() + LONGEST_PARTING_NS;
    bool is_open = shutdown(fd, SHUT_WR) == 0;
    while (is_open && host_now_ns() < deadline &&
           poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, QUIET_MS) > 0)
        is_open = read(fd, unread, sizeof unread) > 0;
    close(fd);
}

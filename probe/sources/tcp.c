/* A server's SWO port. A lost connection is made again. */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/os/dialer.h"
#include "probe/sources/descriptor.h"
#include "probe/sources/source.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "tcp:"
#define RETRY_INTERVAL_NS (250 * NS_PER_MS)

struct tcp {
    struct source source;
    const char *address;
    struct dialer *dialer;
    int fd; /* -1 while there is no connection */
    bool has_lost_one;
    uint64_t retry_ns;
    struct pause_watch pause;
};

static bool tcp_claims(const char *input)
{
    return strncmp(input, PREFIX, strlen(PREFIX)) == 0;
}

static void tcp_close(struct source *source)
{
    struct tcp *tcp = (struct tcp *)source;
    if (tcp->fd >= 0)
        hang_up_gently(tcp->fd);
    dialer_destroy(tcp->dialer);
    free(tcp);
}

static struct source *tcp_open(const struct reader_options *options, struct error *error)
{
    const char *address = options->input + strlen(PREFIX);
    struct dialer *dialer =
        dialer_create(address, "Start the server, and check that this is its port for trace", error);
    if (!dialer)
        return NULL;
    struct tcp *tcp = must_calloc(1, sizeof *tcp);
    *tcp = (struct tcp){
        .source = {&tcp_source, .timing = TIMING_LIVE}, .address = address, .dialer = dialer, .fd = -1};
    if (options->patient || dialer_connect(dialer, &tcp->fd, error))
        return &tcp->source;
    tcp_close(&tcp->source);
    return NULL;
}

static void go_down(struct tcp *tcp, struct feed *feed, const struct error *why)
{
    tcp->retry_ns = host_now_ns() + RETRY_INTERVAL_NS;
    feed_link_down(feed, why->message);
}

static void redial(struct tcp *tcp, struct feed *feed)
{
    struct error why;
    switch (dialer_advance(tcp->dialer, &tcp->fd, &why)) {
    case DIAL_PENDING:
        feed_wait(feed, dialer_fd(tcp->dialer), POLLOUT);
        break;
    case DIAL_CONNECTED:
        tcp->pause = (struct pause_watch){0};
        if (tcp->has_lost_one)
            feed_gap(feed, GAP_LINK);
        feed_link_up(feed);
        break;
    case DIAL_FAILED:
        go_down(tcp, feed, &why);
        break;
    }
}

static void receive(struct tcp *tcp, struct feed *feed)
{
    const struct intake intake = descriptor_drain(tcp->fd, feed);
    if (!intake.ended && !intake.failure)
        return;
    close(tcp->fd);
    tcp->fd = -1;
    tcp->has_lost_one = true;

    struct error why;
    if (intake.ended)
        error_set(&why, "%s closed the connection. Restart the server, and capture goes on", tcp->address);
    else
        error_set(&why, "lost the connection to %s: %s. Check the server and the network", tcp->address,
                  errno_text(intake.failure).text);
    go_down(tcp, feed, &why);
}

static enum source_step tcp_step(struct source *source, struct feed *feed, struct error *error)
{
    (void)error;
    struct tcp *tcp = (struct tcp *)source;
    if (tcp->fd < 0 && host_now_ns() >= tcp->retry_ns)
        redial(tcp, feed);
    else if (pause_watch_wait(&tcp->pause, tcp->fd, feed))
        receive(tcp, feed);
    return SOURCE_AGAIN;
}

const struct source_ops tcp_source = {
    .syntax = PREFIX "HOST:PORT",
    .claims = tcp_claims,
    .open = tcp_open,
    .step = tcp_step,
    .close = tcp_close,
};

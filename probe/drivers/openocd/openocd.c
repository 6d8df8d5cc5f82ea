#include "probe/drivers/openocd/openocd.h"

#include "probe/base/memory.h"
#include "probe/drivers/openocd/server.h"
#include "probe/os/dialer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define BANNER "Open On-Chip Debugger "

#define RENEW_LOAN                                                                                           \
    "if {[info exists ::itmtop_timer]} {"                                                                    \
    "set lapse [lindex [after info $::itmtop_timer] 0]; after cancel $::itmtop_timer;"                       \
    "set ::itmtop_timer [after " LOAN_MS " $lapse]"                                                          \
    "} else {lappend news " NOTICE_LAPSE "}"

enum {
    DIAL_INTERVAL_MS = 100,
    REPLY_PATIENCE_MS = 3000,
    PARTING_PATIENCE_MS = 100,
};

const char *openocd_default_address(void)
{
    const char *address = getenv("ITMTOP_OPENOCD"); // NOLINT(concurrency-mt-unsafe): nothing sets variables
    return address && address[0] ? address : "127.0.0.1:6666";
}

/*
 * OpenOCD does not announce a reset that it did not make, and its own poll may take the sticky bit. Its state
 * then shows the reset until the next poll.
 */
void server_post_lookout(struct server *server)
{
    tcl_set_lookout(server->tcl,
                    "if {[%s curstate] eq {reset}} {lappend news {target_reset mode external}};%s",
                    server->routes[0].target.text, server->lent_baud ? RENEW_LOAN : "");
}

static enum adapter_status voltage(struct adapter *adapter, double *volts, struct error *error)
{
    *volts = -1;
    return tcl_listen(server_of(adapter)->tcl, error);
}

/* The debug port and its speed are OpenOCD's own business. */
static enum adapter_status connect_target(struct adapter *adapter, uint32_t swd_hz, uint32_t *dpidr,
                                          struct error *error)
{
    (void)swd_hz;
    const enum adapter_status outcome = server_reach_core(server_of(adapter), dpidr, error);
    return outcome == ADAPTER_OK ? server_find_other_capture(server_of(adapter), error) : outcome;
}

static unsigned take_events(struct adapter *adapter)
{
    struct notices *notices = &server_of(adapter)->notices;
    const unsigned events = notices->events;
    notices->events = 0;
    return events;
}

static int dial(const char *address, struct error *error)
{
    struct dialer *dialer = dialer_create(address, error);
    int fd = -1;
    if (!dialer)
        return -1;
    dialer_set_cure(dialer,
                    "Start OpenOCD, as in `openocd -f interface/stlink.cfg -f target/stm32f4x.cfg`, and "
                    "leave its tcl_port on. If that is not 6666, give -i openocd:HOST:PORT");
    while (dialer_advance(dialer, &fd, error) == DIAL_PENDING)
        poll(&(struct pollfd){.fd = dialer_fd(dialer), .events = POLLOUT}, 1, DIAL_INTERVAL_MS);
    dialer_destroy(dialer);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static struct tcl *open_tcl(struct server *server, int patience_ms, struct error *error)
{
    const int fd = dial(server->address, error);
    return fd < 0 ? NULL
                  : tcl_open(&(struct tcl_setup){fd, server->address, patience_ms, notices_hear,
                                                 &server->notices});
}

static void close_server(struct adapter *adapter)
{
    struct server *server = server_of(adapter);
    struct error ignored;
    server_end_capture(server);
    const bool unfinished = server->has_borrowed && tcl_is_busy(server->tcl);
    tcl_close(server->tcl);
    /* A busy OpenOCD drops this connection at its next reply, but reads a fresh one to the end of its script.
     */
    server->tcl = unfinished ? open_tcl(server, PARTING_PATIENCE_MS, &ignored) : NULL;
    if (server->tcl) {
        server_end_capture(server);
        tcl_close(server->tcl);
    }
    free(server);
}

static const struct memory_ops memory_ops = {
    .repeats_are_apart = true,
    .connect = connect_target,
    .read = server_read,
    .read_repeated = server_read_repeated,
    .write = server_write,
    .take_events = take_events,
};

static const struct port_ops port_ops = {.voltage = voltage, .read_ap = server_read_ap};

static const struct capture_ops capture_ops = {
    .nearest_baud = server_swo_nearest_baud,
    .use_clock = server_swo_use_clock,
    .start = server_swo_start,
    .read = server_swo_read,
    .stop = server_swo_stop,
};

static bool check_version(struct server *server, struct error *error)
{
    char *version = server->adapter.firmware;
    if (tcl_learn_quirks(server->tcl, error) != ADAPTER_OK ||
        tcl_run(server->tcl, TCL_MUTED, error, "version") != ADAPTER_OK)
        return false;
    const char *banner = strstr(tcl_result(server->tcl), BANNER);
    const char *number = banner ? banner + strlen(BANNER) : "";
    snprintf(version, sizeof server->adapter.firmware, "%.*s", (int)strcspn(number, " \n"), number);
    /* Vendors number their builds as they like, so it is the command that counts. */
    const enum adapter_status outcome =
        tcl_run(server->tcl, TCL_MUTED, error, "if {[info commands read_memory] eq {}} {error old}");
    if (outcome == ADAPTER_FAULT)
        error_set(error, "OpenOCD %s at %s is too old: it has no read_memory. Install version 0.12 or later.",
                  version, server->address);
    return outcome == ADAPTER_OK;
}

struct adapter *openocd_open(const char *address, struct error *error)
{
    struct server *server = must_calloc(1, sizeof *server);
    server->adapter = (struct adapter){&memory_ops, &port_ops, &capture_ops, .close = close_server};
    snprintf(server->address, sizeof server->address, "%s", address);
    server->tcl = open_tcl(server, REPLY_PATIENCE_MS, error);
    if (!server->tcl) {
        free(server);
        return NULL;
    }
    if (check_version(server, error) && server_find_targets(server, error) == ADAPTER_OK &&
        server_learn_probe(server, error) == ADAPTER_OK &&
        server_find_other_capture(server, error) == ADAPTER_OK &&
        tcl_run(server->tcl, TCL_MUTED, error, "tcl_notifications on") == ADAPTER_OK)
        return &server->adapter;
    close_server(&server->adapter);
    return NULL;
}

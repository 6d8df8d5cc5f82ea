/* Makes TCP connections to one server. */
#ifndef ITMTOP_PROBE_OS_DIALER_H
#define ITMTOP_PROBE_OS_DIALER_H

#include "probe/base/error.h"

struct dialer;

enum dial_result {
    DIAL_PENDING, /* call again once dialer_fd() is writable, or after a while */
    DIAL_CONNECTED,
    DIAL_FAILED, /* at each of the host's addresses; the next call starts afresh */
};

/*
 * `address` is HOST:PORT or [IPv6]:PORT, and `cure` is what to tell the user when nothing listens there. Both
 * outlive the dialer. The name is looked up now, and only now.
 */
struct dialer *dialer_create(const char *address, const char *cure, struct error *error);
void dialer_destroy(struct dialer *dialer);

/* Once connected, `*fd` is a non-blocking socket for the caller to close. */
enum dial_result dialer_advance(struct dialer *dialer, int *fd, struct error *error);
/* The same, but it waits until the attempt has succeeded or failed. */
bool dialer_connect(struct dialer *dialer, int *fd, struct error *error);
int dialer_fd(const struct dialer *dialer);

/* A non-blocking socket that sends without delay, or -1. */
int dial(const char *address, const char *cure, struct error *error);
/* Closing with bytes unread would reset the connection, and that ends pyOCD's trace server for good. */
void hang_up_gently(int fd);

#endif

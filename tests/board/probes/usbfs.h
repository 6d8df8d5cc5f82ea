/* The kernel's side of open device nodes: claims, and URBs from submission to reaping. */
#ifndef ITMTOP_TESTS_BOARD_PROBES_USBFS_H
#define ITMTOP_TESTS_BOARD_PROBES_USBFS_H

#include "tests/board/probes/channel.h"
#include "tests/board/probes/probe.h"

#include <sys/queue.h>

#define MAX_CLIENTS 64

TAILQ_HEAD(urb_list, urb);

/* One connection. All but the socket is unused until it opens a node. */
struct client {
    int link;
    struct probe *probe; /* NULL again once it is unplugged */
    bool hid;
    bool claimed[MAX_INTERFACES];
    struct urb_list pending, done;
    size_t streak;      /* URBs done since the client last had none to reap */
    int signal_pipe[2]; /* its write end polls as the node would: writable when a URB is done */
    bool signalled;
};

struct usbfs {
    struct client *clients[MAX_CLIENTS];
    size_t client_count;
};

void usbfs_add_client(struct usbfs *usbfs, int link);
void usbfs_drop_client(struct usbfs *usbfs, size_t index);

/* `probe` is NULL if there is no such node. These two send the reply. */
void usbfs_open(struct client *client, struct probe *probe, bool hid);
void usbfs_serve(struct usbfs *usbfs, struct client *client, const struct channel_header *request,
                 const uint8_t *data);
/* Takes one report from a hidraw client. False when it has gone. */
bool usbfs_serve_hid(struct client *client);

/* Moves what the probes have to send into waiting URBs. */
void usbfs_pump(struct usbfs *usbfs);
void usbfs_disconnect(struct usbfs *usbfs, const struct probe *probe);
bool usbfs_in_use(const struct usbfs *usbfs, const struct probe *probe);
/* Whether a client of the probe has long had URBs to reap. */
bool usbfs_is_behind(const struct usbfs *usbfs, const struct probe *probe);

#endif

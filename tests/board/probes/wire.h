/* What the host process and its clients say to each other: one message for a request, one for its reply. */
#ifndef ITMTOP_TESTS_BOARD_PROBES_WIRE_H
#define ITMTOP_TESTS_BOARD_PROBES_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/un.h>

#define WIRE_SOCKET_VARIABLE "BOARD_SOCKET"
#define WIRE_MAX_DATA 131072
#define SETUP_PACKET_SIZE 8

enum wire_request {
    WIRE_COMMAND,  /* data: a line. The reply carries a file that holds the answer */
    WIRE_OPEN_USB, /* data: the node's path. The reply carries the descriptor to poll */
    WIRE_OPEN_HID, /* data: the node's path. After the reply, the socket carries bare reports */
    WIRE_SUBMIT,
    WIRE_REAP,
    WIRE_DISCARD,
    WIRE_CLAIM,
    WIRE_RELEASE,
    WIRE_GET_DRIVER,
    WIRE_DETACH,
    WIRE_ATTACH,
    WIRE_SET_INTERFACE,
    WIRE_RESET,
    WIRE_NOTHING, /* succeeds while the device is there */
};

struct wire_header {
    void *urb; /* an address in the client, which the host only hands back */
    uint32_t request;
    uint32_t target; /* an endpoint or an interface */
    uint32_t length; /* of the URB's buffer */
    uint32_t size;   /* of the data that follows */
    int32_t error;   /* the call's errno */
    int32_t status;  /* the URB's */
};

bool wire_address(struct sockaddr_un *address, const char *path);
/* Reaches the host process that the environment names. Returns -1 on failure. */
int wire_connect(void);
/* `passed` is a descriptor to send along, or -1. */
bool wire_send(int link, const struct wire_header *header, const void *data, int passed);
/* `data` has room for WIRE_MAX_DATA bytes. `passed` may be NULL. False when the other side has gone. */
bool wire_receive(int link, struct wire_header *header, void *data, int *passed);

#endif

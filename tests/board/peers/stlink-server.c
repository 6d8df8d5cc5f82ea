/*
 * A model of ST's stlink-server in front of the virtual ST-Link V2-1 or V3, by what OpenOCD sends and
 * expects. It prints its port, and then the first two bytes of each command that changes the probe's mode,
 * clock or ports.
 */
#include <libusb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CLIENT_LIMIT = 8,
    DATA_LIMIT = 10240,
    TIMEOUT_MS = 2000,
};

static libusb_device_handle *probe;
static struct libusb_device_descriptor descriptor;
static unsigned char serial[33];

static bool take(int fd, uint8_t *bytes, size_t size)
{
    return !size || recv(fd, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static bool transfer(uint8_t endpoint, uint8_t *bytes, uint32_t size)
{
    int done = 0;
    return !size || (libusb_bulk_transfer(probe, endpoint, bytes, (int)size, &done, TIMEOUT_MS) == 0 &&
                     done == (int)size);
}

/* Returns the reply's size. */
static size_t exchange(int fd, uint8_t *request, uint8_t *reply)
{
    static uint8_t data[DATA_LIMIT], trace[2 * DATA_LIMIT];
    static uint32_t held;
    uint8_t *command = request + 8;
    uint32_t size;
    memcpy(&size, request + 28, 4);
    const bool writes = request[24] == 0;
    if (size > DATA_LIMIT || (writes && !take(fd, data, size)))
        return 0;
    if (command[0] == 0xf2 && command[1] && strchr("\x21\x30\x43\x4c\x61", command[1]))
        printf("client %u: f2 %02x\n", request[4], command[1]);
    /* A probe wants its trace read straight after the count, before any other client's command. */
    if (request[24] == 3) {
        reply[0] = size <= held;
        memcpy(reply + 4, trace, size);
        held -= reply[0] ? size : 0;
        memmove(trace, trace + size, held);
        return 4 + size;
    }
    reply[0] = transfer(0x01, command, 16) && transfer(writes ? 0x01 : 0x81, writes ? data : reply + 4, size);
    if (command[0] == 0xf2 && command[1] == 0x42) {
        held = reply[4] | (uint32_t)reply[5] << 8;
        reply[0] = held <= DATA_LIMIT && transfer(0x82, trace, held);
    }
    if (!reply[0])
        printf("client %u failed: %02x %02x\n", request[4], command[0], command[1]);
    return 4 + (writes ? 0 : size);
}

static bool serve(int fd)
{
    static const uint8_t request_sizes[] = {2, 1, 8, 8, 8, 32, 4};
    static uint8_t reply[4 + DATA_LIMIT], opened;
    uint8_t request[32];
    size_t size = 4;
    if (!take(fd, request, 1) || request[0] >= sizeof request_sizes ||
        !take(fd, request + 1, request_sizes[request[0]] - 1U))
        return false;
    memset(reply, 0, 64);
    reply[0] = 1; /* success, the number of probes, or the version of the interface */
    if (request[0] == 2) {
        reply[4] = 7;
        memcpy(reply + 8, serial, 32);
        memcpy(reply + 40, (uint16_t[]){descriptor.idVendor, descriptor.idProduct}, 4);
        size = 45;
    } else if (request[0] == 3) {
        reply[0] = request[4] == 7;
        reply[4] = ++opened;
        size = 8;
    } else if (request[0] == 5) {
        size = exchange(fd, request, reply);
    } else if (request[0] == 6) {
        reply[4] = 2;
        size = 16;
    }
    return size && send(fd, reply, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool open_probe(void)
{
    libusb_device **devices;
    return libusb_init(NULL) == 0 && libusb_get_device_list(NULL, &devices) > 0 &&
           libusb_get_device_descriptor(devices[0], &descriptor) == 0 &&
           libusb_open(devices[0], &probe) == 0 &&
           libusb_get_string_descriptor_ascii(probe, descriptor.iSerialNumber, serial, sizeof serial) > 0 &&
           libusb_claim_interface(probe, 0) == 0;
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct pollfd sockets[1 + CLIENT_LIMIT] = {{socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0}};
    if (!open_probe() || bind(sockets[0].fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(sockets[0].fd, CLIENT_LIMIT) != 0 ||
        getsockname(sockets[0].fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return 1;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("port %u\n", ntohs(address.sin_port));
    for (nfds_t count = 1; poll(sockets, count, -1) >= 0;) {
        for (nfds_t i = count - 1; i > 0; i--) {
            if (sockets[i].revents && !serve(sockets[i].fd)) {
                close(sockets[i].fd);
                sockets[i] = sockets[--count];
            }
        }
        if (sockets[0].revents && count <= CLIENT_LIMIT) {
            sockets[count] = (struct pollfd){accept(sockets[0].fd, NULL, NULL), POLLIN, 0};
            setsockopt(sockets[count++].fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        }
    }
    return 1;
}

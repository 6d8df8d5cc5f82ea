/*
 * What a GDB server, pyOCD or stlink-server says, to the whole adapter. Input: g, p or s, the plan of
 * workout.h up to a line's end, and then all the server's bytes. For pyOCD, the id is put before each line.
 */
#include "probe/drivers/gdb/gdb_client.h"
#include "probe/drivers/pyocd/pyocd.h"
#include "probe/drivers/stlink/stlink.h"
#include "probe/os/dialer.h"
#include "tests/fuzz/workout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static struct {
    char kind;
    struct input rest;
    unsigned requests;
} peer;

__typeof__(dial) STAND_IN(dial);
__typeof__(hang_up_gently) STAND_IN(hang_up_gently);
__typeof__(send) STAND_IN(send);
__typeof__(recv) STAND_IN(recv);

int STAND_IN(dial)(const char *address, const char *cure, struct error *error)
{
    (void)address, (void)cure, (void)error;
    return 0;
}

void STAND_IN(hang_up_gently)(int fd)
{
    (void)fd;
}

ssize_t STAND_IN(send)(int fd, const void *bytes, size_t size, int flags)
{
    (void)fd, (void)flags;
    /* No packet may change whether the core runs. */
    REQUIRE(peer.kind != 'g' || size == 1 || strchr("mM", ((const char *)bytes)[1]));
    peer.requests++;
    return (ssize_t)size;
}

/* A GDB packet gets its right checksum. */
ssize_t STAND_IN(recv)(int fd, void *bytes, size_t capacity, int flags)
{
    (void)fd, (void)flags;
    const struct input part = peer.kind == 's' ? take_bytes(&peer.rest, MIN_OF(capacity, (size_t)16))
                                               : take_until(&peer.rest, '\n');
    unsigned sum = 0;
    if (!part.size || capacity < part.size + 32)
        return 0;
    if (peer.kind == 's') {
        memcpy(bytes, part.bytes, part.size);
        return (ssize_t)part.size;
    }
    char *text = input_text(part);
    for (const char *at = text; *at; at++)
        sum += (unsigned char)*at;
    const int size = peer.kind == 'g' ? snprintf(bytes, capacity, "+$%s#%02x", text, sum & 0xff)
                                      : snprintf(bytes, capacity, "{\"id\":%u,%s}\n", peer.requests, text);
    free(text);
    return size;
}

void fuzz_one(struct input input)
{
    struct error error = {0};
    peer.kind = take_one_of(&input, "gps");
    const struct input plan = take_until(&input, '\n');
    peer.rest = input;
    peer.requests = 0;
    workout_begin_operation();
    struct adapter *adapter = peer.kind == 'g'   ? gdb_client_open("host:1", &(bool){false}, &error)
                              : peer.kind == 'p' ? pyocd_open("host:1", true, &error)
                                                 : stlink_server_open("host:1", NULL, &error);
    REQUIRE(adapter || error.message[0]);
    if (adapter)
        workout(adapter, plan);
}

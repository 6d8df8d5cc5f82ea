/*
 * What OpenOCD says, to the whole adapter. There is no socket: the dialer, send() and recv() are stand-ins.
 *
 * Input: a line with the plan of workout.h, then a line for each thing that the server does. Its first byte:
 *
 * - 0 or 1: answers the oldest script with that status and the rest of the line
 * - =: answers it with as many words as the script reads, each the rest of the line
 * - !: sends the rest as an unasked message
 * - *: sends the rest as the bytes of a long message of trace
 * - .: stays silent for one wait
 * - #: hangs up
 * - @: does what the line before did, for ever
 * - another: sends the rest as it is
 */
#include "probe/drivers/openocd/openocd.h"
#include "probe/base/host.h"
#include "probe/os/dialer.h"
#include "tests/fuzz/workout.h"
#include "tests/support/encoder.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define END "\032"
#define SECOND_MESSAGE                                                                                       \
    END "if {[info exists ::itmtop_volume]} {debug_level $::itmtop_volume; unset ::itmtop_volume};" END

enum {
    LONG_REPEATS = 2048,
    EXCHANGE_NS = 20 * NS_PER_MS,
};

static struct {
    struct input lines, last;
    struct bytes outbox;
    size_t delivered;
    unsigned asked, answered, words_wanted;
    bool hung_up, has_second_message;
} peer;

__typeof__(dial) STAND_IN(dial);
__typeof__(send) STAND_IN(send);
__typeof__(recv) STAND_IN(recv);
__typeof__(poll) STAND_IN(poll);

/* The descriptor is only there to be closed. */
int STAND_IN(dial)(const char *address, const char *cure, struct error *error)
{
    int ends[2];
    (void)address, (void)cure;
    (void)error;
    REQUIRE(pipe(ends) == 0);
    close(ends[1]);
    peer.asked = peer.answered = 0;
    peer.outbox.size = peer.delivered = 0;
    return ends[0];
}

/* Whatever the server has called its objects, a script is one message whose braces match. */
static void require_one_script(const char *script, size_t size)
{
    int depth = 0;
    REQUIRE(strlen(script) == size && strchr(script, *END) == script + size - 1);
    for (const char *at = strpbrk(script, "{}"); at; at = strpbrk(at + 1, "{}")) {
        depth += *at == '{' ? 1 : -1;
        REQUIRE(depth >= 0);
    }
    REQUIRE(depth == 0);
}

ssize_t STAND_IN(send)(int fd, const void *bytes, size_t size, int flags)
{
    (void)fd;
    (void)flags;
    char *script = input_text((struct input){bytes, size});
    char *second = strstr(script, SECOND_MESSAGE);
    peer.has_second_message = second;
    if (second)
        second[1] = '\0';
    require_one_script(script, second ? size - strlen(SECOND_MESSAGE) + 1 : size);
    peer.asked++;
    const char *count = strstr(script, " 32 ");
    peer.words_wanted = count ? (unsigned)strtoul(count + strlen(" 32 "), NULL, 10) : 1;
    free(script);
    return (ssize_t)size;
}

static void say(const char *before, struct input text, unsigned repeats, const char *after)
{
    bytes_append(&peer.outbox, (const uint8_t *)before, strlen(before));
    for (unsigned i = 0; i < repeats && peer.outbox.size < 100000; i++)
        bytes_append(&peer.outbox, text.bytes, text.size);
    bytes_append(&peer.outbox, (const uint8_t *)after, strlen(after));
}

/* An answer waits for its script. */
static void act(void)
{
    struct input rest = peer.lines, line = take_until(&rest, '\n');
    if (line.size && line.bytes[0] == '@') {
        rest = peer.lines;
        line = peer.last;
    }
    const struct input whole_line = line;
    const uint8_t kind = take_byte(&line);
    if (kind == '0' || kind == '1' || kind == '=') {
        char start[32];
        if (peer.answered == peer.asked)
            return;
        snprintf(start, sizeof start, "itmtop %u %d", ++peer.answered, kind == '1');
        say(start, line, kind == '=' ? peer.words_wanted : 1, peer.has_second_message ? END END : END);
    } else if (kind == '!') {
        say("type ", line, 1, "\r\n" END);
    } else if (kind == '*') {
        say("type target_trace data ", line, LONG_REPEATS, "\r\n" END);
    } else if (kind == '#' || !peer.lines.size) {
        peer.hung_up = true;
    } else if (kind != '.') {
        say("", line, 1, "");
    }
    peer.last = whole_line;
    peer.lines = rest;
}

ssize_t STAND_IN(recv)(int fd, void *bytes, size_t capacity, int flags)
{
    (void)fd;
    (void)flags;
    REQUIRE(capacity);
    workout_pass_time(EXCHANGE_NS);
    if (peer.delivered == peer.outbox.size && !peer.hung_up) {
        peer.outbox.size = peer.delivered = 0;
        act();
    }
    const size_t size = MIN_OF(capacity, peer.outbox.size - peer.delivered);
    errno = EAGAIN;
    if (!size)
        return peer.hung_up ? 0 : -1;
    memcpy(bytes, peer.outbox.data + peer.delivered, size);
    peer.delivered += size;
    return (ssize_t)size;
}

// NOLINTNEXTLINE(readability-non-const-parameter): poll() fixes the type
int STAND_IN(poll)(struct pollfd *watched, nfds_t count, int timeout_ms)
{
    (void)watched;
    (void)count;
    REQUIRE(timeout_ms >= 0);
    const bool silent = peer.lines.size && peer.lines.bytes[0] == '.';
    workout_pass_time((uint64_t)(silent ? timeout_ms : MIN_OF(timeout_ms, 200)) * NS_PER_MS);
    return !silent;
}

void fuzz_one(struct input input)
{
    const struct input plan = take_until(&input, '\n');
    struct error error = {0};
    peer.lines = input;
    peer.last = (struct input){input.bytes, 0};
    peer.hung_up = false;
    workout_begin_operation();
    struct adapter *adapter = openocd_open("nowhere", &error);
    REQUIRE(adapter || error.message[0]);
    if (adapter)
        workout(adapter, plan);
}

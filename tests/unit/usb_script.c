#include "tests/unit/usb_script.h"

#include "tests/support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP_LIMIT = 8192
};

static struct script *script_of(struct channel *channel)
{
    return (struct script *)channel;
}

static size_t take_step(struct script *script, uint8_t *bytes)
{
    size_t size = 0;
    char *end;
    for (script->next++; *script->next && *script->next != ','; script->next = end) {
        const uint8_t byte = (uint8_t)strtoul(script->next, &end, 16);
        assert_ptr_not_equal(end, script->next);
        const size_t count = *end == '*' ? strtoul(end + 1, &end, 10) : 1;
        assert_true(size + count <= STEP_LIMIT);
        memset(bytes + size, byte, count);
        size += count;
    }
    script->next += strspn(script->next, ", ");
    return size;
}

static enum transfer_status send_bytes(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct script *script = script_of(channel);
    uint8_t expected[STEP_LIMIT] = {0};
    if (*script->next == '!')
        return TRANSFER_UNPLUGGED;
    if (*script->next != '>')
        fail_msg("a request that begins %02x came before \"%s\"", bytes[0], script->next);
    const char *step = script->next;
    if (take_step(script, expected) > size || memcmp(bytes, expected, size) != 0) {
        for (size_t i = 0; i < size && i < 32; i++)
            print_error("%02x ", bytes[i]);
        fail_msg("came in place of \"%s\"", step);
    }
    script->request_size = size;
    return TRANSFER_DONE;
}

static enum transfer_status receive_bytes(struct channel *channel, enum in_endpoint endpoint, uint8_t *bytes,
                                          size_t capacity, size_t *size, unsigned timeout_ms)
{
    struct script *script = script_of(channel);
    uint8_t step[STEP_LIMIT];
    const char sign = *script->next;
    assert_in_range(timeout_ms, 1, CHANNEL_TIMEOUT_MS);
    *size = 0;
    if (sign == '!')
        return TRANSFER_UNPLUGGED;
    if (endpoint == IN_ENDPOINT_TRACE ? sign != 't' : sign != '<' && sign != '~')
        return TRANSFER_TIMED_OUT;
    const size_t count = take_step(script, step);
    script->reply_room = capacity;
    if (count > capacity)
        return TRANSFER_TOO_LONG;
    memcpy(bytes, step, *size = count);
    return sign == '~' ? TRANSFER_TIMED_OUT : TRANSFER_DONE;
}

static enum transfer_status start_stream(struct channel *channel, struct backlog *backlog)
{
    script_of(channel)->stream = backlog;
    return TRANSFER_DONE;
}

static enum transfer_status poll_stream(struct channel *channel)
{
    struct script *script = script_of(channel);
    uint8_t step[STEP_LIMIT];
    while (*script->next == 's')
        backlog_add(script->stream, step, take_step(script, step));
    return *script->next == '!' ? TRANSFER_UNPLUGGED : TRANSFER_DONE;
}

static void stop_stream(struct channel *channel)
{
    script_of(channel)->stream = NULL;
}

static bool reset(struct channel *channel)
{
    struct script *script = script_of(channel);
    uint8_t step[STEP_LIMIT];
    return *script->next == 'r' && take_step(script, step) == 0;
}

static void close_script(struct channel *channel)
{
    script_of(channel)->closed = true;
}

void script_open(struct script *script, size_t packet_size, bool hid, bool has_trace)
{
    static const struct channel_ops ops = {send_bytes,  receive_bytes, start_stream, poll_stream,
                                           stop_stream, reset,         close_script, .control = NULL};
    *script = (struct script){.channel = {.ops = &ops,
                                          .name = "probe",
                                          .packet_size = packet_size,
                                          .hid = hid,
                                          .has_trace = has_trace},
                              .next = ""};
}

void script_play(struct script *script, const char *steps)
{
    script_expect_end(script);
    assert_true((size_t)snprintf(script->text, sizeof script->text, "%s", steps) < sizeof script->text);
    script->next = script->text;
}

void script_expect_end(const struct script *script)
{
    if (strcmp(script->next, "!") != 0)
        assert_string_equal(script->next, "");
}

/*
 * What a USB probe says, to each driver, over a channel that has no device behind it.
 *
 * Input: a byte that picks the driver, one for the kind of channel, a line with the probe's name, one
 * with the plan of workout.h, and then the steps of the probe. A step is a sign, a count, and that many
 * bytes: <        a reply               ~  one that a time-out ends        d  stale bytes, which a drain
 * finds
 *   *        a reply of so many words as the first byte says, plus one, made by repeating the rest
 *   0 to 2   a reply that fills the room: the request's command, 0 to 2 bytes of its count, then these
 * repeated s        bytes for the stream  S  many copies of them .        silence               !  the probe
 * is unplugged          ?  a transfer fails [        a mark                ]  the steps from the mark on come
 * again, for ever
 */
#include "probe/base/host.h"
#include "probe/usb/driver.h"
#include "tests/fuzz/workout.h"

#include <stdlib.h>
#include <string.h>

#define SIGNS "<~d*012sS.!?[]"

enum {
    EXCHANGE_NS = NS_PER_MS / 2,
    LONGEST_DRAIN_MS = 50,
    REQUEST_COUNT_AT = 2,
    ORBFLOW = 0x10,
    LONG_STREAM_REPEATS = 64,
};

static const struct probe_driver *const drivers[] = {&stlink_driver, &cmsis_dap_driver, &orbtrace_driver,
                                                     &blackmagic_driver};

struct fake {
    struct channel channel;
    struct input steps, marked;
    uint8_t request[4];
    struct backlog *stream;
    bool can_reset;
    unsigned closings;
};

struct step {
    char sign;
    struct input bytes, rest;
};

static struct fake *fake_of(struct channel *channel)
{
    struct fake *fake = (struct fake *)channel;
    REQUIRE(!fake->closings);
    workout_pass_time(EXCHANGE_NS);
    return fake;
}

static struct step step_at(struct input steps)
{
    if (!steps.size)
        return (struct step){'!', steps, steps};
    const char sign = take_one_of(&steps, SIGNS);
    const struct input bytes = take_bytes(&steps, take_byte(&steps));
    return (struct step){sign, bytes, steps};
}

/* It stays the next until its `rest` takes the place of the steps. */
static struct step next_step(struct fake *fake)
{
    struct step step = step_at(fake->steps);
    if (step.sign == '[')
        step = step_at(fake->steps = fake->marked = step.rest);
    if (step.sign == ']')
        step = step_at(fake->steps = fake->marked);
    return step;
}

static enum transfer_status send_bytes(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct fake *fake = fake_of(channel);
    free(must_copy(bytes, size, 1)); /* ASan then vouches for all of it */
    REQUIRE(size && (!channel->hid || size >= 64));
    memcpy(fake->request, bytes, MIN_OF(size, sizeof fake->request));
    return next_step(fake).sign == '!' ? TRANSFER_UNPLUGGED : TRANSFER_DONE;
}

static void repeat(uint8_t *to, size_t size, struct input pattern)
{
    for (size_t i = 0; i < size; i++)
        to[i] = pattern.size ? pattern.bytes[i % pattern.size] : 0;
}

static enum transfer_status reply(const struct fake *fake, struct step step, uint8_t *bytes, size_t capacity,
                                  size_t *size)
{
    const bool echoes = step.sign >= '0' && step.sign <= '2';
    const size_t wanted = echoes             ? capacity
                          : step.sign == '*' ? 4 * ((size_t)take_byte(&step.bytes) + 1)
                                             : step.bytes.size;
    if (wanted > capacity)
        return TRANSFER_TOO_LONG;
    const size_t echoed = echoes ? MIN_OF(capacity, (size_t)(1 + step.sign - '0')) : 0;
    for (size_t i = 0; i < echoed; i++)
        bytes[i] = fake->request[i ? REQUEST_COUNT_AT + i - 1 : 0];
    repeat(bytes + echoed, wanted - echoed, step.bytes);
    *size = wanted;
    return step.sign == '~' ? TRANSFER_TIMED_OUT : TRANSFER_DONE;
}

static enum transfer_status receive_bytes(struct channel *channel, enum in_endpoint endpoint, uint8_t *bytes,
                                          size_t capacity, size_t *size, unsigned timeout_ms)
{
    struct fake *fake = fake_of(channel);
    const struct step step = next_step(fake);
    REQUIRE(timeout_ms && capacity && (endpoint == IN_ENDPOINT_REPLY || channel->has_trace));
    memset(bytes, 0xa5, capacity); /* a device may fill all the room that it is offered */
    *size = 0;
    if (step.sign == '!')
        return TRANSFER_UNPLUGGED;
    const bool waits = timeout_ms <= LONGEST_DRAIN_MS && step.sign != 'd';
    if (!waits)
        fake->steps = step.rest;
    if (waits || step.sign == '.' || step.sign == '~')
        workout_pass_time(timeout_ms * NS_PER_MS);
    if (waits || step.sign == '.')
        return TRANSFER_TIMED_OUT;
    return step.sign == '?' ? TRANSFER_FAILED : reply(fake, step, bytes, capacity, size);
}

static enum transfer_status start_stream(struct channel *channel, struct backlog *backlog)
{
    REQUIRE(channel->has_trace);
    fake_of(channel)->stream = backlog;
    return TRANSFER_DONE;
}

static enum transfer_status poll_stream(struct channel *channel)
{
    struct fake *fake = fake_of(channel);
    const struct step step = next_step(fake);
    REQUIRE(fake->stream);
    /* What comes at once is thrown away by some drivers, which would use up the steps. */
    if ((step.sign == 's' || step.sign == 'S') && workout_is_reading()) {
        for (int left = step.sign == 'S' ? LONG_STREAM_REPEATS : 1; left; left--)
            backlog_add(fake->stream, step.bytes.bytes, step.bytes.size);
        fake->steps = step.rest;
    }
    return step.sign == '!' ? TRANSFER_UNPLUGGED : TRANSFER_DONE;
}

static void stop_stream(struct channel *channel)
{
    fake_of(channel)->stream = NULL;
}

static bool reset(struct channel *channel)
{
    return fake_of(channel)->can_reset;
}

static enum transfer_status control(struct channel *channel, uint8_t request, uint16_t value,
                                    const uint8_t *bytes, size_t size)
{
    (void)request;
    (void)value;
    REQUIRE(channel->has_trace && (bytes || !size));
    const char sign = next_step(fake_of(channel)).sign;
    return sign == '!' ? TRANSFER_UNPLUGGED : sign == '?' ? TRANSFER_FAILED : TRANSFER_DONE;
}

static void close_fake(struct channel *channel)
{
    fake_of(channel)->closings++;
}

void fuzz_one(struct input input)
{
    static const struct channel_ops ops = {.send = send_bytes,
                                           .receive = receive_bytes,
                                           .start_stream = start_stream,
                                           .poll_stream = poll_stream,
                                           .stop_stream = stop_stream,
                                           .reset = reset,
                                           .close = close_fake,
                                           .control = control};
    static const size_t packet_sizes[] = {64, 512, CHANNEL_PACKET_LIMIT, 8};
    const struct probe_driver *driver = drivers[take_byte(&input) % COUNT_OF(drivers)];
    const uint8_t kind = take_byte(&input);
    char *name = input_text(take_until(&input, '\n'));
    const struct input plan = take_until(&input, '\n');
    struct fake fake = {.channel = {.ops = &ops,
                                    .name = name,
                                    .packet_size = packet_sizes[kind & 3],
                                    .hid = kind & 4 && driver != &stlink_driver,
                                    .least_report = kind & 64 ? 512 : 0,
                                    .has_trace = kind & 8 || driver == &blackmagic_driver,
                                    .trace_protocol = kind & 32 ? ORBFLOW : 0},
                        .steps = input,
                        .marked = input,
                        .can_reset = kind & 16};
    struct error error = {0};
    workout_begin_operation();
    struct adapter *adapter = driver->open(&fake.channel, &error);
    REQUIRE(adapter || error.message[0]);
    if (adapter)
        workout(adapter, plan);
    REQUIRE(fake.closings == (adapter != NULL));
    free(name);
}

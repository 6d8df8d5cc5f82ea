/*
 * One ITM stream. The fast path must give the events that packet-by-packet decoding gives, however the bytes
 * are cut, and each byte must be accounted for.
 *
 * Input: a byte for the timebase, one for the cuts, and the stream.
 */
#include "src/trace/decoder.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/random.h"

#include <stdlib.h>

struct decoded {
    struct event *events; /* all but local timestamps, which the fast path folds away */
    size_t count, capacity;
    uint64_t bytes, timestamps, time;
};

static void keep(void *context, const struct event *events, size_t count)
{
    struct decoded *decoded = context;
    decoded->events =
        must_reserve(decoded->events, &decoded->capacity, decoded->count + count, sizeof *events);
    for (const struct event *event = events; event < events + count; event++) {
        REQUIRE(event->kind < PACKET_KIND_COUNT && event->stamp <= STAMP_NONE);
        REQUIRE(event->time >= decoded->time);
        decoded->time = event->time;
        decoded->bytes +=
            event->kind == PACKET_SKIPPED ? event->value : event_length(event) + event_folded_length(event);
        decoded->timestamps += event->kind == PACKET_TIMESTAMP || event_folded_length(event);
        if (event->kind != PACKET_TIMESTAMP)
            decoded->events[decoded->count++] = *event;
    }
}

static struct decoded decode(struct input stream, uint8_t timebase, bool every_packet, uint64_t cuts)
{
    struct decoded decoded = {0};
    struct decoder *decoder = decoder_new((struct event_sink){keep, &decoded}, every_packet);
    const uint32_t longest = 1U << cuts % 10;
    decoder_set_timebase(decoder, 1U << 2 * (timebase & 3), timebase >> 2 & 1);
    for (const bool whole = !cuts; stream.size; decoder_deliver(decoder)) {
        const struct input part = take_bytes(&stream, whole ? SIZE_MAX : random_between(&cuts, 1, longest));
        decoder_feed(decoder, part.bytes, part.size);
    }
    decoder_end(decoder);
    decoder_deliver(decoder);
    decoder_free(decoder);
    return decoded;
}

static void require_same(const struct decoded *slow, struct decoded fast)
{
    REQUIRE(fast.count == slow->count && fast.bytes == slow->bytes);
    REQUIRE(fast.timestamps == slow->timestamps && fast.time == slow->time);
    for (size_t i = 0; i < fast.count; i++) {
        const struct event *one = &slow->events[i], *other = &fast.events[i];
        REQUIRE(one->kind == other->kind && one->id == other->id && one->value == other->value);
        REQUIRE(one->time == other->time && one->stamp == other->stamp);
        REQUIRE(event_length(one) == event_length(other));
    }
    free(fast.events);
}

void fuzz_one(struct input input)
{
    const uint8_t timebase = take_byte(&input), cuts = take_byte(&input);
    if (input.size) {
        const struct packet first = packet_parse(input.bytes, input.size);
        REQUIRE(first.length <= MIN_OF(input.size, PACKET_MAX_LENGTH));
    }
    const struct decoded slow = decode(input, timebase, true, 0);
    REQUIRE(slow.bytes == input.size);
    require_same(&slow, decode(input, timebase, false, 0));
    require_same(&slow, decode(input, timebase, false, cuts + 1U));
    free(slow.events);
}

/* The bytes of a link with an ETM on it. Its packets do not depend on how the bytes are cut into pieces. */
#include "src/etm/flow.h"
#include "src/etm/link.h"
#include "tests/fuzz/fuzz.h"

struct tally {
    struct flow *flow;
    uint64_t hash;
};

static void check_steps(void *context, const struct traced_step *steps, size_t count)
{
    (void)context;
    REQUIRE(count && steps[count - 1].kind <= TRACED_GAP);
}

static void check_cycles(void *context, const struct etm_packet *count)
{
    (void)context;
    REQUIRE(count->kind == ETM_CYCLES);
}

static void take_packet(void *context, unsigned version, const struct etm_packet *packet)
{
    struct tally *tally = context;
    REQUIRE(packet->atom_count <= 32);
    tally->hash = ((tally->hash * 31 + packet->kind) * 31 + packet->address) * 31 + packet->atoms;
    flow_take(tally->flow, version, packet);
}

static uint64_t decode(struct input input, size_t piece_size)
{
    const struct input whole = input;
    struct tally tally = {flow_new((struct flow_sink){check_steps, check_cycles, NULL}), 0};
    struct etm_link *link = etm_link_new((struct etm_sink){take_packet, &tally}, 0);
    while (input.size) {
        const struct input piece = take_bytes(&input, piece_size);
        etm_link_feed(link, piece.bytes, piece.size);
    }
    etm_link_flush(link, false);
    flow_take_records(tally.flow, whole.bytes, whole.size);
    flow_end(tally.flow);
    etm_link_free(link);
    flow_free(tally.flow);
    return tally.hash;
}

void fuzz_one(struct input input)
{
    REQUIRE(decode(input, SIZE_MAX) == decode(input, 7));
}

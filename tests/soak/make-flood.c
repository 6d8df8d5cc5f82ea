/*
 * make-flood KIND COUNT
 *
 * Writes trace that names COUNT things of one kind, all different and in no order, as noise or a firmware
 * gone wrong would. Tasks come from comparator 0. In TPIU frames, `streams` talk at once and `cores` in turn.
 */
#include "probe/base/memory.h"
#include "tests/support/encoder.h"
#include "tests/support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GAP_CYCLES = 64,
    CALL_PORT = 30,
    SPAN_PORT = 28,
};

struct flood {
    struct bytes bytes;
    uint32_t now, count;
    uint64_t seed;
};

/* One to one, never 0, and such as code could lie at. */
static uint32_t scatter(uint32_t index)
{
    return (index + 1) * UINT32_C(0x9e3779b1) << 1 & UINT32_C(0x3ffffffe);
}

static void stamp(struct flood *flood)
{
    flood->now += GAP_CYCLES;
    encode_timestamp(&flood->bytes, GAP_CYCLES - 1, 0);
}

static void add_exception(struct flood *flood, unsigned function, unsigned number)
{
    encode_exception(&flood->bytes, function, number);
    stamp(flood);
}

static void add_write(struct flood *flood, unsigned port, uint32_t value, unsigned size)
{
    encode_stimulus(&flood->bytes, port, value, size);
    stamp(flood);
}

static void add_address(struct flood *flood, uint32_t index)
{
    encode_hardware(&flood->bytes, 2, scatter(index), 4);
    stamp(flood);
}

static void add_task(struct flood *flood, uint32_t index)
{
    encode_hardware(&flood->bytes, 17, scatter(index), 4);
    stamp(flood);
}

static void add_run(struct flood *flood, uint32_t index)
{
    const unsigned number = 1 + index * 100 % 511;
    add_exception(flood, 1, number);
    const uint32_t ticks = random_between(&flood->seed, 1, 4000);
    flood->now += ticks + 1;
    encode_timestamp(&flood->bytes, ticks, 0);
    add_exception(flood, 2, number);
    add_exception(flood, 3, 0);
}

static void add_hook(struct flood *flood, uint32_t tag, uint32_t index)
{
    add_write(flood, CALL_PORT, tag << 28 | (flood->now & 0xfffffff), 4);
    add_write(flood, CALL_PORT, scatter(index), 4);
}

static void add_call(struct flood *flood, uint32_t index)
{
    add_hook(flood, 0xa, index);
    add_hook(flood, 0xb, index);
}

/* The last one returns from them all. */
static void add_level(struct flood *flood, uint32_t index)
{
    add_hook(flood, 0xa, index);
    for (uint32_t level = flood->count; index == flood->count - 1 && level--;)
        add_hook(flood, 0xb, level);
}

static void add_unit(struct flood *flood, uint32_t index)
{
    for (uint32_t head = 0xb100; head <= 0xb200; head += 0x100) {
        const uint32_t now = flood->now;
        add_write(flood, SPAN_PORT, head, 2);
        add_write(flood, SPAN_PORT, scatter(index), 4);
        add_write(flood, SPAN_PORT, now, 4);
    }
}

static void add_counter(struct flood *flood, uint32_t index)
{
    add_write(flood, SPAN_PORT, 0xb300, 2);
    add_write(flood, SPAN_PORT, scatter(0), 4);
    add_write(flood, SPAN_PORT, scatter(index), 4);
    add_write(flood, SPAN_PORT, 1, 4);
}

/* Four bytes of any value. */
static void add_text(struct flood *flood, uint32_t index)
{
    add_write(flood, index % 16, (uint32_t)random_next(&flood->seed), 4);
}

static void add_everything(struct flood *flood, uint32_t index)
{
    add_task(flood, index % 2048);
    add_run(flood, (uint32_t)random_next(&flood->seed) % 511);
    add_address(flood, index);
    add_call(flood, index);
    add_unit(flood, index);
    add_counter(flood, index);
    add_text(flood, index);
}

/* Frames copies of what is written so far, one for each stream, with so many streams talking at a time. */
static void frame_copies(struct flood *flood, uint32_t together)
{
    struct bytes framed = {0}, *streams = must_calloc(together, sizeof *streams);
    uint8_t *ids = must_calloc(together, sizeof *ids);
    for (uint32_t first = 1; first <= flood->count; first += together) {
        for (uint32_t i = 0; i < together; i++) {
            streams[i] = flood->bytes;
            ids[i] = (uint8_t)(first + i);
        }
        struct bytes part = encode_tpiu(streams, ids, together, (struct tpiu_style){.syncs = true}, 1);
        bytes_append(&framed, part.data, part.size);
        bytes_free(&part);
    }
    bytes_free(&flood->bytes);
    flood->bytes = framed;
    free(streams);
    free(ids);
}

static void add_stream(struct flood *flood, uint32_t index, uint32_t together)
{
    for (uint32_t run = 0; !index && run < 300; run++)
        add_run(flood, 0);
    if (index == flood->count - 1)
        frame_copies(flood, together);
}

static void add_busy_stream(struct flood *flood, uint32_t index)
{
    add_stream(flood, index, flood->count);
}

static void add_core(struct flood *flood, uint32_t index)
{
    add_stream(flood, index, 1);
}

static const struct kind {
    const char *name;
    void (*add)(struct flood *flood, uint32_t index);
} kinds[] = {
    {"addresses", add_address},   {"tasks", add_task}, {"exceptions", add_run},       {"calls", add_call},
    {"levels", add_level},        {"units", add_unit}, {"counters", add_counter},     {"text", add_text},
    {"streams", add_busy_stream}, {"cores", add_core}, {"everything", add_everything}};

int main(int argc, char **argv)
{
    const struct kind *kind = kinds;
    while (argc == 3 && kind < kinds + COUNT_OF(kinds) && strcmp(kind->name, argv[1]) != 0)
        kind++;
    if (argc != 3 || kind == kinds + COUNT_OF(kinds)) {
        fputs("usage: make-flood KIND COUNT\n", stderr);
        return 2;
    }
    struct flood flood = {.count = (uint32_t)strtoul(argv[2], NULL, 10)};
    encode_sync(&flood.bytes);
    add_exception(&flood, 3, 0);
    for (uint32_t index = 0; index < flood.count; index++)
        kind->add(&flood, index);
    const bool written = fwrite(flood.bytes.data, 1, flood.bytes.size, stdout) == flood.bytes.size;
    bytes_free(&flood.bytes);
    return !written;
}

#include "src/export/ctf/ctf_packets.h"

#include "probe/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    PACKET_BYTES = 256 * 1024, /* the sink holds a whole one in memory, and a reader seeks by packets */
    BATCH_BYTES = 60 * 1024,   /* about what a pipe holds */
};

static void flush(struct ctf_packets *packets)
{
    if (packets->size) {
        fwrite(&packets->size, sizeof packets->size, 1, packets->messages);
        fwrite(packets->batch, 1, packets->size, packets->messages);
    }
    packets->size = 0;
}

static inline void put(struct ctf_packets *packets, size_t stream, const void *bytes, size_t size)
{
    if (packets->size + size > packets->capacity)
        packets->batch = must_reserve(packets->batch, &packets->capacity, packets->size + size, 1);
    memcpy(packets->batch + packets->size, bytes, size);
    packets->size += size;
    packets->filled[stream] += size;
}

static void put_header(struct ctf_packets *packets, size_t stream, enum ctf_message_kind kind,
                       size_t class_index)
{
    const struct ctf_message header = {packets->now, (uint32_t)class_index, (uint16_t)stream, (uint16_t)kind};
    if (packets->size >= BATCH_BYTES)
        flush(packets);
    put(packets, stream, &header, sizeof header);
}

void ctf_packets_open(struct ctf_packets *packets, const struct ctf_schema *schema, FILE *messages,
                      uint64_t tick)
{
    *packets = (struct ctf_packets){.messages = messages, .schema = schema, .now = tick};
    for (size_t stream = 0; stream < schema->stream_count; stream++) {
        put_header(packets, stream, CTF_STREAM_BEGINS, 0);
        put_header(packets, stream, CTF_PACKET_BEGINS, 0);
    }
}

void ctf_packets_close(struct ctf_packets *packets)
{
    for (size_t stream = 0; stream < packets->schema->stream_count; stream++) {
        put_header(packets, stream, CTF_PACKET_ENDS, 0);
        put_header(packets, stream, CTF_STREAM_ENDS, 0);
    }
    flush(packets);
    free(packets->batch);
}

void ctf_packets_advance(struct ctf_packets *packets, uint64_t tick)
{
    packets->now = MAX_OF(packets->now, tick);
}

void ctf_packets_add(struct ctf_packets *packets, size_t stream, size_t class_index,
                     const union ctf_value values[CTF_FIELD_LIMIT])
{
    const struct ctf_field *fields = packets->schema->classes[class_index].fields;
    if (packets->filled[stream] >= PACKET_BYTES)
        ctf_packets_cut(packets, stream);
    put_header(packets, stream, CTF_EVENT, class_index);
    for (size_t i = 0; fields[i].name; i++) {
        if (fields[i].type == CTF_TEXT)
            put(packets, stream, values[i].text, strlen(values[i].text) + 1);
        else
            put(packets, stream, &values[i].number, sizeof values[i].number);
    }
}

void ctf_packets_discard(struct ctf_packets *packets, size_t stream)
{
    put_header(packets, stream, CTF_DISCARDED, 0);
}

void ctf_packets_cut(struct ctf_packets *packets, size_t stream)
{
    put_header(packets, stream, CTF_PACKET_ENDS, 0);
    put_header(packets, stream, CTF_PACKET_BEGINS, 0);
    packets->filled[stream] = 0;
}

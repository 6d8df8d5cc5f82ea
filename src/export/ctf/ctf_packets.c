#include "src/export/ctf/ctf_packets.h"

#include "probe/base/memory.h"

#include <stdbool.h>
#include <string.h>

/* The sink holds a whole packet in memory, and a reader seeks by packets. */
enum {
    PACKET_BYTES = 256 * 1024
};

static void put(struct ctf_packets *packets, size_t stream, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, packets->messages);
    packets->filled[stream] += size;
}

static void put_header(struct ctf_packets *packets, size_t stream, enum ctf_message_kind kind,
                       size_t class_index)
{
    const struct ctf_message header = {packets->now, (uint32_t)class_index, (uint16_t)stream, (uint16_t)kind};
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
        const bool is_text = fields[i].type == CTF_TEXT;
        const uint64_t number = is_text ? strlen(values[i].text) : values[i].number;
        put(packets, stream, &number, sizeof number);
        if (is_text)
            put(packets, stream, values[i].text, (size_t)number);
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

/* Puts events into streams and packets, as messages. Whoever opened the file looks for write errors. */
#ifndef ITMTOP_SRC_EXPORT_CTF_CTF_PACKETS_H
#define ITMTOP_SRC_EXPORT_CTF_CTF_PACKETS_H

#include "src/export/ctf/ctf_schema.h"

#include <stdio.h>

struct ctf_packets {
    FILE *messages;
    const struct ctf_schema *schema;
    uint64_t now; /* in ticks of the schema's clock; whatever is added happens then */
    size_t filled[CTF_STREAM_LIMIT];
    uint8_t *batch;
    size_t size, capacity;
};

/* As the field's type has it. Text is valid UTF-8. */
union ctf_value {
    uint64_t number;
    const char *text;
};

void ctf_packets_open(struct ctf_packets *packets, const struct ctf_schema *schema, FILE *messages,
                      uint64_t tick);
void ctf_packets_close(struct ctf_packets *packets);

/* Time does not go back. */
void ctf_packets_advance(struct ctf_packets *packets, uint64_t tick);
void ctf_packets_add(struct ctf_packets *packets, size_t stream, size_t class_index,
                     const union ctf_value values[CTF_FIELD_LIMIT]);
/* Says that events are missing somewhere in the open packet. */
void ctf_packets_discard(struct ctf_packets *packets, size_t stream);
/* Ends the open packet, and begins the next. */
void ctf_packets_cut(struct ctf_packets *packets, size_t stream);

#endif

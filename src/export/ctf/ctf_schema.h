/* A CTF trace's metadata, and the messages from which it is written. Nothing here needs the library. */
#ifndef ITMTOP_SRC_EXPORT_CTF_CTF_SCHEMA_H
#define ITMTOP_SRC_EXPORT_CTF_CTF_SCHEMA_H

#include <stddef.h>
#include <stdint.h>

#define CTF_FIELD_LIMIT 8
#define CTF_STREAM_LIMIT 8
#define CTF_STREAM_NAME "core%zu"

enum ctf_type {
    CTF_FLAG,
    CTF_U8,
    CTF_U16,
    CTF_U32,
    CTF_U64,
    CTF_HEX32,
    CTF_TEXT,
};

struct ctf_class {
    const char *name;
    struct ctf_field {
        const char *name; /* NULL after the last */
        enum ctf_type type;
    } fields[CTF_FIELD_LIMIT + 1];
};

/* An entry of the trace's environment: `text`, or `number` if that is NULL. */
struct ctf_entry {
    char name[48];
    char *text;
    int64_t number;
};

/* All text is valid UTF-8. */
struct ctf_schema {
    const char *clock_name, *clock_description;
    uint64_t clock_hz;
    const struct ctf_class *classes;
    size_t class_count;
    const struct ctf_entry *environment;
    size_t entry_count;
    size_t stream_count;
};

enum ctf_message_kind {
    CTF_STREAM_BEGINS,
    CTF_PACKET_BEGINS,
    CTF_EVENT,
    CTF_DISCARDED,
    CTF_PACKET_ENDS,
    CTF_STREAM_ENDS,
};

/*
 * One of the library's messages. Each field of an event follows it, as a uint64_t or as text with its
 * terminator. They travel in batches of whole messages, each after its size as a size_t.
 */
struct ctf_message {
    uint64_t tick; /* never falling, whatever the stream */
    uint32_t class_index;
    uint16_t stream;
    uint16_t kind;
};

#endif

/* The bytes of a recording, as man/itmtop-recording.5 gives them. Every later release must read them. */
#ifndef ITMTOP_PROBE_RECORDING_FORMAT_H
#define ITMTOP_PROBE_RECORDING_FORMAT_H

#include "probe/base/error.h"
#include "probe/record/message.h"

#define RECORDING_VERSION 1
#define RECORDING_MAGIC_SIZE 16
#define RECORDING_HEAD_SIZE 52
#define RECORDING_WRITER_SIZE 32

#define CHUNK_HEAD_SIZE 48
#define CHUNK_MARK 0x51 /* the first byte of every chunk */
#define CHUNK_PLAIN_LIMIT ((size_t)4 << 20)
#define CHUNK_PACKED_LIMIT (CHUNK_PLAIN_LIMIT + 65536)

struct recording_head {
    uint32_t version;
    char writer[RECORDING_WRITER_SIZE + 1];
};

/* Whether these bytes, however few, are how a recording begins. */
bool recording_magic_matches(const uint8_t *bytes, size_t size);
void recording_head_encode(uint8_t bytes[RECORDING_HEAD_SIZE]);
struct recording_head recording_head_decode(const uint8_t bytes[RECORDING_HEAD_SIZE]);

struct chunk_head {
    uint32_t packed_size, plain_size;
    uint32_t preamble_size; /* bytes at the start of the plain bytes that only repeat earlier chunks */
    uint64_t sequence;
    uint64_t host_ns;      /* the last host time before this chunk */
    uint64_t trace_offset; /* the bytes of core 0's SWO before it */
};

void chunk_head_encode(uint8_t bytes[CHUNK_HEAD_SIZE], const struct chunk_head *head);
/* False unless the checksum holds and the sizes are within the limits. */
bool chunk_head_decode(const uint8_t bytes[CHUNK_HEAD_SIZE], struct chunk_head *head);

/* Records end to end, as in a chunk. All zeros is an empty list; free `bytes` when done. */
struct record_list {
    uint8_t *bytes;
    size_t size, capacity;
};

void record_list_add(struct record_list *list, const struct record *record);
void record_list_add_message(struct record_list *list, const struct message *message);
/* Reads the record at `*at` and steps past it. False at the end, or if it is not whole. */
bool record_list_next(const struct record_list *list, size_t *at, struct record *record);

/*
 * The state that the records so far leave standing. Each chunk starts with it, so that decoding can resume
 * there after damage. The manual calls it the recap.
 */
struct chunk_preamble;

struct chunk_preamble *chunk_preamble_new(void);
void chunk_preamble_free(struct chunk_preamble *preamble);

/* `message` is the record, decoded. */
void chunk_preamble_take(struct chunk_preamble *preamble, const struct record *record,
                         const struct message *message);
/* Adds records that say it all, in less than three quarters of CHUNK_PLAIN_LIMIT. */
void chunk_preamble_write(const struct chunk_preamble *preamble, struct record_list *list);

#endif

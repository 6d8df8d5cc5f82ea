#include "probe/recording/unpacker.h"

#include "probe/base/memory.h"
#include "probe/recording/codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct unpacker {
    const char *name;
    struct codec *codec;

    uint8_t *input;
    size_t at, end, capacity;
    bool input_ended, past_head, has_skipped;

    /* To be given out, in this order. */
    struct record_list remarks, records;
    size_t next_remark, next_record;

    uint64_t sequence, trace_offset; /* what the next chunk has, unless some are lost */
    uint64_t damaged_places, lost_bytes;
    bool has_trace, done;
    bool has_wrapped_trace[CORE_LIMIT][CORE_STREAM_LIMIT];
};

struct unpacker *unpacker_new(const char *name, struct error *error)
{
    struct codec *codec = codec_open(CODEC_FAST, error);
    if (!codec)
        return NULL;
    struct unpacker *unpacker = must_calloc(1, sizeof *unpacker);
    unpacker->name = name;
    unpacker->codec = codec;
    unpacker->input = must_reserve(NULL, &unpacker->capacity, RECORDING_HEAD_SIZE, 1);
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    codec_close(unpacker->codec);
    free(unpacker->input);
    free(unpacker->remarks.bytes);
    free(unpacker->records.bytes);
    free(unpacker);
}

void unpacker_feed(struct unpacker *unpacker, const uint8_t *bytes, size_t size)
{
    const size_t left = unpacker->end - unpacker->at;
    if (unpacker->at >= left) {
        memmove(unpacker->input, unpacker->input + unpacker->at, left);
        unpacker->at = 0;
        unpacker->end = left;
    }
    unpacker->input = must_reserve(unpacker->input, &unpacker->capacity, unpacker->end + size, 1);
    memcpy(unpacker->input + unpacker->end, bytes, size);
    unpacker->end += size;
}

void unpacker_skip(struct unpacker *unpacker)
{
    unpacker->at = unpacker->end = unpacker->records.size = unpacker->next_record = 0;
    unpacker->has_skipped = true;
    unpacker->input_ended = false;
}

void unpacker_end(struct unpacker *unpacker)
{
    unpacker->input_ended = true;
}

static void warn(struct unpacker *unpacker, const char *code, const char *text)
{
    record_list_add_message(&unpacker->remarks,
                            &(struct message){MESSAGE_NOTICE, .notice = {code, text, true}});
}

static bool take_head(struct unpacker *unpacker, struct error *error)
{
    if (!recording_magic_matches(unpacker->input, unpacker->end))
        return error_set(error, "%s is not a recording. Make one with itmtop record.", unpacker->name);
    if (unpacker->end < RECORDING_HEAD_SIZE)
        return error_set(error, "%s is a recording that ends inside its header. Copy or record it again.",
                         unpacker->name);
    const struct recording_head head = recording_head_decode(unpacker->input);
    if (head.version > RECORDING_VERSION)
        return error_set(error,
                         "%.700s is a recording of version %" PRIu32
                         ", written by %s. This is " PACKAGE_STRING
                         ", which reads up to version %d. Install a newer itmtop.",
                         unpacker->name, head.version, head.writer, RECORDING_VERSION);
    unpacker->at = RECORDING_HEAD_SIZE;
    unpacker->past_head = true;
    return true;
}

/* Whether records fill the chunk exactly, and one of them starts where the preamble ends. */
static bool is_well_formed(const struct record_list *records, size_t preamble_size)
{
    struct record record;
    size_t at = 0;
    bool parted = preamble_size == 0;
    while (record_list_next(records, &at, &record))
        parted |= at == preamble_size;
    return parted && at == records->size;
}

static void note_loss(struct unpacker *unpacker, uint64_t bytes)
{
    struct error notice;
    unpacker->damaged_places++;
    unpacker->lost_bytes += bytes;
    if (bytes)
        record_list_add_message(&unpacker->remarks, &(struct message){MESSAGE_GAP, .gap = {GAP_LINK, bytes}});
    /* A chunk's head counts only core 0's SWO, so any other stream may have lost some. */
    for (unsigned core = 0; core < CORE_LIMIT; core++)
        for (unsigned stream = 0; stream < CORE_STREAM_LIMIT; stream++)
            if (unpacker->has_wrapped_trace[core][stream])
                record_list_add_message(
                    &unpacker->remarks,
                    &(struct message){MESSAGE_GAP, (uint8_t)core, (uint8_t)stream, .gap.cause = GAP_LINK});
    error_set(&notice,
              "The recording is damaged in %" PRIu64 " place%s, which held %" PRIu64
              " bytes of trace. The rest is read. Copy the file again, if there is an original.",
              unpacker->damaged_places, unpacker->damaged_places == 1 ? "" : "s", unpacker->lost_bytes);
    warn(unpacker, "recording-damaged", notice.message);
}

static bool open_chunk(struct unpacker *unpacker, const struct chunk_head *head, const uint8_t *packed)
{
    if (head->sequence < unpacker->sequence || head->trace_offset < unpacker->trace_offset ||
        !codec_unpack(unpacker->codec, head, packed, &unpacker->records) ||
        !is_well_formed(&unpacker->records, head->preamble_size)) {
        unpacker->records.size = 0;
        return false;
    }
    const bool joins = head->sequence == unpacker->sequence && head->trace_offset == unpacker->trace_offset;
    if (!joins && !unpacker->has_skipped)
        note_loss(unpacker, head->trace_offset - unpacker->trace_offset);
    unpacker->has_skipped = false;
    unpacker->next_record = joins ? head->preamble_size : 0;
    unpacker->sequence = head->sequence + 1;
    unpacker->trace_offset = head->trace_offset;
    return true;
}

/* Opens the next sound chunk, passing over whatever is none. False if the bytes at hand hold no more. */
static bool find_chunk(struct unpacker *unpacker)
{
    while (unpacker->end - unpacker->at >= CHUNK_HEAD_SIZE) {
        const uint8_t *here = unpacker->input + unpacker->at;
        const size_t left = unpacker->end - unpacker->at;
        struct chunk_head head;
        if (chunk_head_decode(here, &head)) {
            const size_t size = CHUNK_HEAD_SIZE + (size_t)head.packed_size;
            if (size > left && !unpacker->input_ended)
                return false;
            if (size <= left && open_chunk(unpacker, &head, here + CHUNK_HEAD_SIZE)) {
                unpacker->at += size;
                return true;
            }
        }
        const uint8_t *mark = memchr(here + 1, CHUNK_MARK, left - 1);
        unpacker->at += mark ? (size_t)(mark - here) : left;
    }
    return false;
}

static void take_end(struct unpacker *unpacker, const struct record *record)
{
    union message_storage storage;
    const struct message message = message_decode(record, &storage);
    struct error notice;
    unpacker->done = true;
    if (message.type != MESSAGE_END || !message.end.failure)
        return;
    error_set(&notice, "The capture in this recording ended in a failure: %s", message.end.failure);
    warn(unpacker, "capture-failed", notice.message);
}

static void take_torn_end(struct unpacker *unpacker)
{
    unpacker->done = true;
    warn(unpacker, "recording-cut",
         "The recording has no proper end: itmtop was killed, the disk was full, or the file is cut short or "
         "damaged. All before that is read. If it is still growing, give --follow.");
}

static enum unpacked refuse_empty(const struct unpacker *unpacker, struct error *error)
{
    error_set(error,
              "%s is a recording, but it is cut short or damaged, and no trace is left in it. Copy or record "
              "it again.",
              unpacker->name);
    return UNPACKED_REFUSED;
}

/* False if the bytes at hand hold no more. */
static bool find_record(struct unpacker *unpacker, struct record *record)
{
    for (;;) {
        if (record_list_next(&unpacker->remarks, &unpacker->next_remark, record))
            return true;
        unpacker->remarks.size = unpacker->next_remark = 0;
        if (unpacker->done)
            return false;
        if (record_list_next(&unpacker->records, &unpacker->next_record, record)) {
            if (record->type != RECORD_END)
                return true;
            take_end(unpacker, record);
        } else if (!find_chunk(unpacker)) {
            if (!unpacker->input_ended || !unpacker->has_trace)
                return false;
            take_torn_end(unpacker);
        }
    }
}

static void count_data(struct unpacker *unpacker, const struct record *record)
{
    union message_storage storage;
    const struct message message = message_decode(record, &storage);
    unpacker->has_trace |= message_properties[message.type].is_data;
    if (record->type == RECORD_TRACE)
        unpacker->trace_offset += record->size;
    else if (message.type == MESSAGE_TRACE)
        unpacker->has_wrapped_trace[message.core][message.stream] = true;
}

enum unpacked unpacker_next(struct unpacker *unpacker, struct record *record, struct error *error)
{
    if (!unpacker->past_head && unpacker->end < RECORDING_HEAD_SIZE && !unpacker->input_ended)
        return UNPACKED_NEEDS_INPUT;
    if (!unpacker->past_head && !take_head(unpacker, error))
        return UNPACKED_REFUSED;
    if (find_record(unpacker, record)) {
        count_data(unpacker, record);
        return UNPACKED_RECORD;
    }
    if (!unpacker->done && !unpacker->input_ended)
        return UNPACKED_NEEDS_INPUT;
    const bool intact = unpacker->done && !unpacker->lost_bytes;
    return unpacker->has_trace || intact ? UNPACKED_ALL : refuse_empty(unpacker, error);
}

/*
 * make-demo IN OUT [whole]
 *
 * Makes the demo out of a recording of the virtual board. It labels it as simulated, drops the host's time,
 * which only says how fast the board was emulated, and cuts both ends in thread mode, between spans, so that
 * it can loop. With `whole` it only labels it.
 */
#include "firmware/itmtop.h"
#include "probe/base/memory.h"
#include "probe/recording/writer.h"
#include "probe/sources/reader.h"
#include "src/trace/packet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPAN_BEGINS = 0xb1,
    SPAN_ENDS = 0xb2
};

struct take {
    bool is_whole;
    struct record_list records;
    uint8_t *trace;
    size_t size, capacity;
    size_t first, end; /* the part of the trace to keep */
};

static bool read_take(struct take *take, const char *path, struct error *error)
{
    struct reader *reader = reader_open(&(struct reader_options){.input = path}, error);
    if (!reader)
        return false;
    bool whole = true;
    for (struct record record; (record = reader_next(reader)).type != RECORD_END;) {
        record_list_add(&take->records, &record);
        whole &= record.type != RECORD_GAP || !take->size;
        if (record.type != RECORD_TRACE)
            continue;
        take->trace = must_reserve(take->trace, &take->capacity, take->size + record.size, 1);
        memcpy(take->trace + take->size, record.payload, record.size);
        take->size += record.size;
    }
    reader_close(reader);
    return whole || take->is_whole || error_set(error, "the trace has a gap");
}

static int count_open_spans(int open, struct packet packet)
{
    if (packet.kind != PACKET_STIMULUS || packet.id != ITMTOP_SPAN_PORT || packet.length != 3)
        return open;
    return MAX_OF(open + (packet.value >> 8 == SPAN_BEGINS) - (packet.value >> 8 == SPAN_ENDS), 0);
}

/* It starts at the last return to thread mode before a task switch, so that the task is soon known. */
static bool find_cuts(struct take *take, struct error *error)
{
    size_t last_return = 0;
    bool returned = false;
    int open_spans = 0;
    for (size_t at = 0; at < take->size;) {
        const struct packet packet = packet_parse(take->trace + at, take->size - at);
        if (!packet.length)
            break;
        if (take->first && (packet.kind == PACKET_INVALID || packet.kind == PACKET_OVERFLOW))
            return error_set(error, "packets are lost at offset %zu", at);
        if (packet.kind == PACKET_DATA_WRITE && !take->first)
            take->first = last_return;
        if (packet.kind == PACKET_TIMESTAMP && returned)
            take->end = at + packet.length;
        open_spans = count_open_spans(open_spans, packet);
        returned = packet.kind == PACKET_RETURN && !packet.value && !open_spans;
        last_return = returned ? at : last_return;
        at += packet.length;
    }
    return (take->first && take->end > take->first) || error_set(error, "the trace has no task switch");
}

static void add_settings(struct writer *writer, struct settings settings, bool is_whole)
{
    uint8_t payload[SETTINGS_MAX_SIZE];
    if (settings_has(&settings, SETTING_TIMING)) {
        settings_set(&settings, SETTING_TIMING, is_whole ? TIMING_LIVE : TIMING_NONE);
        settings_set(&settings, SETTING_MODE, MODE_SIMULATED);
    }
    writer_add(writer,
               &(struct record){RECORD_SETTINGS, (uint32_t)settings_encode(payload, &settings), payload});
}

static void add_other(struct writer *writer, struct record record, bool is_whole)
{
    union message_storage storage;
    if (message_decode(&record, &storage).type == MESSAGE_SOURCE_NAME)
        writer_add_message(writer, &(struct message){MESSAGE_SOURCE_NAME, .source_name = "simulated board"});
    else if (is_whole ||
             (record.type != RECORD_HOST_TIME && record.type != RECORD_GAP && record.type != RECORD_LINK))
        writer_add(writer, &record);
}

static bool write_demo(const struct take *take, const char *path, struct error *error)
{
    struct writer *writer = writer_open(path, true, CODEC_SMALL, error);
    if (!writer)
        return false;
    struct record record;
    for (size_t at = 0, offset = 0; record_list_next(&take->records, &at, &record);) {
        if (record.type == RECORD_TRACE) {
            const size_t from = MAX_OF(offset, take->first), to = MIN_OF(offset + record.size, take->end);
            if (from < to)
                writer_add(writer, &(struct record){RECORD_TRACE, (uint32_t)(to - from), take->trace + from});
            offset += record.size;
        } else if (record.type == RECORD_SETTINGS) {
            add_settings(writer, settings_decode(&record), take->is_whole);
        } else {
            add_other(writer, record, take->is_whole);
        }
    }
    writer_keep(writer);
    writer_finish(writer);
    const bool sound = writer_is_sound(writer, error);
    writer_close(writer);
    return sound;
}

int main(int argc, char **argv)
{
    struct take take = {.is_whole = argc == 4, .end = argc == 4 ? SIZE_MAX : 0};
    struct error error = {.message = "usage: make-demo IN OUT [whole]"};
    const bool made = (argc == 3 || take.is_whole) && read_take(&take, argv[1], &error) &&
                      (take.is_whole || find_cuts(&take, &error)) && write_demo(&take, argv[2], &error);
    if (!made)
        fprintf(stderr, "make-demo: %s\n", error.message);
    free(take.records.bytes);
    free(take.trace);
    return !made;
}

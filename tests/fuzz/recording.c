/*
 * A recording, through the unpacker, the images and the pipeline to reports and views. Its records must not
 * depend on how the file is cut, and the snapshot that they lead to must be one that can be saved and loaded.
 *
 * Input: a byte of flags, then a file, or records that are packed into one here. Either way the checksums
 * are made to hold.
 */
#include "probe/base/bytes.h"
#include "probe/recording/codec.h"
#include "probe/recording/unpacker.h"
#include "src/pipeline/pipeline.h"
#include "src/saved/snapshot_codec.h"
#include "src/session/images.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reports.h"
#include "tests/fuzz/screens.h"
#include "tests/support/encoder.h"

#include <stdlib.h>
#include <string.h>

enum flag {
    FLAG_RECORDS = 1 << 0,
    FLAG_SCREEN = 1 << 1,
    FLAG_MANY_CHUNKS = 1 << 2,
    FLAG_LOST_CHUNK = 1 << 3,
    FLAG_RANGE = 1 << 4,
    FLAG_DURATION = 1 << 5,
};

enum {
    RECORDS_IN_A_CHUNK = 3,
    LOST_CHUNK = 2,
};

static void repair_heads(const struct bytes *file)
{
    for (size_t at = 0; at + CHUNK_HEAD_SIZE <= file->size; at++) {
        uint8_t *head = file->data + at;
        if (head[0] == CHUNK_MARK && head[1] == 0x2a && head[2] == 0x4d)
            chunk_head_encode(head, &(struct chunk_head){.sequence = load_le64(head + 8),
                                                         .host_ns = load_le64(head + 16),
                                                         .trace_offset = load_le64(head + 24),
                                                         .packed_size = load_le32(head + 32),
                                                         .plain_size = load_le32(head + 36),
                                                         .preamble_size = load_le32(head + 40)});
    }
}

static void add_chunk(struct bytes *file, struct chunk_head head, const struct record_list *records)
{
    static uint8_t chunk[CHUNK_HEAD_SIZE + CHUNK_PACKED_LIMIT];
    static struct codec *codec;
    struct error error;
    codec = codec ? codec : codec_open(CODEC_FAST, &error);
    head.plain_size = (uint32_t)records->size;
    head.packed_size = (uint32_t)codec_pack(codec, records, chunk + CHUNK_HEAD_SIZE);
    chunk_head_encode(chunk, &head);
    bytes_append(file, chunk, CHUNK_HEAD_SIZE + head.packed_size);
}

/* Only the low bytes of a type and a size count, and a record is cut to fit, so that any input is well
 * formed. */
static struct record take_record(struct input *input)
{
    uint8_t head[8];
    for (size_t i = 0; i < sizeof head; i++)
        head[i] = take_byte(input);
    const struct input payload = take_bytes(input, load_le16(head + 4));
    return (struct record){head[0] % 16U, (uint32_t)payload.size, payload.bytes};
}

static void pack(struct bytes *file, struct input input, unsigned flags)
{
    uint8_t start[RECORDING_HEAD_SIZE];
    struct record_list records = {0};
    recording_head_encode(start);
    bytes_append(file, start, sizeof start);
    for (struct chunk_head next = {0}; input.size; next.sequence++, records.size = 0) {
        const struct chunk_head head = next;
        for (size_t count = 0; input.size && (count < RECORDS_IN_A_CHUNK || !(flags & FLAG_MANY_CHUNKS));
             count++) {
            const struct record record = take_record(&input);
            record_list_add(&records, &record);
            next.trace_offset += record.type == RECORD_TRACE ? record.size : 0;
        }
        if (head.sequence != LOST_CHUNK || !(flags & FLAG_LOST_CHUNK))
            add_chunk(file, head, &records);
    }
    free(records.bytes);
}

/* Ends with RECORD_END, as the reader would. */
static struct record_list unpack(struct input file, size_t step)
{
    struct record_list records = {0};
    struct error error = {0};
    struct record record;
    struct unpacker *unpacker = unpacker_new("run.itmtop", &error);
    enum unpacked result;
    while ((result = unpacker_next(unpacker, &record, &error)) <= UNPACKED_NEEDS_INPUT) {
        if (result == UNPACKED_RECORD) {
            REQUIRE(record.type != RECORD_END && record.size <= RECORD_MAX_SIZE);
            record_list_add(&records, &record);
        } else if (file.size) {
            const struct input part = take_bytes(&file, step);
            unpacker_feed(unpacker, part.bytes, part.size);
        } else {
            unpacker_end(unpacker);
        }
    }
    REQUIRE((result == UNPACKED_REFUSED) == (error.message[0] != '\0'));
    record_list_add_message(&records, &(struct message){MESSAGE_END, .end = {error.message}});
    unpacker_free(unpacker);
    return records;
}

static void keep_latest(void *context, const struct snapshot *snapshot, double due)
{
    const struct snapshot **latest = context;
    REQUIRE(due >= 0);
    snapshot_release(*latest);
    *latest = snapshot;
}

static const struct snapshot *play(const struct record_list *records, struct image_store *store,
                                   unsigned flags)
{
    const struct snapshot *latest = NULL;
    const struct pipeline_options options = {.interval = flags & FLAG_SCREEN ? 1 : 0,
                                             .keeps_history = flags & FLAG_SCREEN,
                                             .from = {flags & FLAG_RANGE ? 2000 : 0, true},
                                             .duration = {flags & FLAG_DURATION ? 1 : 0, false},
                                             .store = store};
    struct pipeline *pipeline =
        pipeline_new(&options, (struct pipeline_output){.publish = keep_latest, .context = &latest});
    struct images *images = images_new(store, pipeline_notices(pipeline), NULL);
    struct record record;
    bool going = true;
    for (size_t at = 0; going && record_list_next(records, &at, &record);) {
        /* By itself, so that ASan sees a read past its end. */
        uint8_t *payload = must_copy(record.payload, record.size, 1);
        record.payload = payload;
        union message_storage storage;
        const struct message message = message_decode(&record, &storage);
        if (images_take(images, &message))
            pipeline_set_build(pipeline, images_running_build(images));
        going = pipeline_feed(pipeline, &message);
        free(payload);
    }
    struct error error = {0};
    REQUIRE(!going && latest && latest->state == CAPTURE_ENDED);
    REQUIRE(pipeline_succeeded(pipeline, &error) || error.message[0]);
    images_free(images);
    pipeline_free(pipeline);
    return latest;
}

static void require_savable(const struct snapshot *snapshot)
{
    const struct wire_writer saved = snapshot_encode(snapshot);
    const struct snapshot *loaded =
        snapshot_decode((struct wire_reader){saved.bytes, saved.bytes + saved.size});
    REQUIRE(loaded && loaded->total.cycles == snapshot->total.cycles);
    snapshot_release(loaded);
    free(saved.bytes);
}

static void show(const struct record_list *records, unsigned flags)
{
    struct error error;
    struct image_store *store = image_store_open(&error);
    const struct snapshot *snapshot = play(records, store, flags);
    if (flags & FLAG_SCREEN) {
        draw_views(snapshot, &snapshot->window, store);
        require_savable(snapshot);
    } else if (snapshot->has_trace) {
        free(report_as_json(snapshot, store));
        report_as_text(snapshot, store);
    }
    snapshot_release(snapshot);
    image_store_close(store);
}

void fuzz_one(struct input input)
{
    const unsigned flags = take_byte(&input);
    struct bytes file = {0};
    if (flags & FLAG_RECORDS) {
        pack(&file, input, flags);
    } else if (input.size) {
        bytes_append(&file, input.bytes, input.size);
        repair_heads(&file);
    } else {
        return;
    }
    const struct input bytes = {file.data, file.size};
    const struct record_list whole = unpack(bytes, SIZE_MAX), in_parts = unpack(bytes, 1 + file.size % 61);
    REQUIRE(whole.size == in_parts.size && memcmp(whole.bytes, in_parts.bytes, whole.size) == 0);
    show(&whole, flags);
    free(whole.bytes);
    free(in_parts.bytes);
    bytes_free(&file);
}

#include "probe/base/bytes.h"
#include "probe/base/memory.h"
#include "probe/base/whole_file.h"
#include "probe/record/message.h"
#include "probe/record/settings.h"
#include "probe/recording/unpacker.h"
#include "probe/recording/writer.h"
#include "src/session/images.h"
#include "tests/support/note.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNKS = 4,
    TRACE_PER_CHUNK = 40,
    TYPE_OF_THE_FUTURE = 4000,
};

struct sample {
    char folder[32], path[64];
    struct whole_file file;
    struct record_list written;
    size_t chunk_at[CHUNKS + 1];
};

/* What came out of a recording. */
struct reading {
    enum unpacked outcome;
    struct error error;
    struct record_list records;
    unsigned chunks; /* a bit for each whose trace came, unchanged */
    uint64_t lost, clock;
    unsigned other_gaps; /* in the stream of the second core */
    bool damaged, cut, named;
};

static void write_list(struct writer *writer, const struct record_list *list, size_t at)
{
    for (struct record record; record_list_next(list, &at, &record);)
        writer_add(writer, &record);
}

/* Each chunk has trace that is all its own number. Only the first has the clock and the name. */
static void add_chunk(struct record_list *list, uint8_t number)
{
    uint8_t bytes[MAX_OF(TRACE_PER_CHUNK, SETTINGS_MAX_SIZE)];
    struct settings settings = {0};
    settings_set(&settings, SETTING_CLOCK_HZ, 72000000);
    if (!number) {
        record_list_add(
            list, &(struct record){RECORD_SETTINGS, (uint32_t)settings_encode(bytes, &settings), bytes});
        record_list_add_note(list, RECORD_LABEL, LABEL_TASK, 7, "idle");
    }
    memset(bytes, number, TRACE_PER_CHUNK);
    record_list_add_note(list, RECORD_HOST_TIME, 0, UINT64_C(1000) * (number + 1U), NULL);
    record_list_add(list, &(struct record){RECORD_TRACE, TRACE_PER_CHUNK, bytes});
    record_list_add_message(list,
                            &(struct message){MESSAGE_TRACE, .core = 1, .stream = 2, .trace = {bytes, 3}});
    record_list_add(list, &(struct record){TYPE_OF_THE_FUTURE, number, bytes});
}

static size_t find_chunks(struct sample *sample)
{
    size_t count = 0;
    struct chunk_head head;
    for (size_t at = RECORDING_HEAD_SIZE; at < sample->file.size; at += CHUNK_HEAD_SIZE + head.packed_size) {
        assert_true(chunk_head_decode(sample->file.bytes + at, &head));
        if (count < CHUNKS)
            sample->chunk_at[count] = at;
        count++;
    }
    sample->chunk_at[CHUNKS] = sample->file.size;
    return count;
}

static void write_sample(struct sample *sample)
{
    struct error error;
    struct writer *writer = writer_open(sample->path, true, CODEC_FAST, &error);
    assert_non_null(writer);
    sample->written.size = 0;
    for (unsigned number = 0; number < CHUNKS; number++) {
        const size_t at = sample->written.size;
        add_chunk(&sample->written, (uint8_t)number);
        writer_cut(writer);
        write_list(writer, &sample->written, at);
    }
    writer_keep(writer);
    writer_close(writer);
    free(sample->file.bytes);
    assert_int_equal(whole_file_read(sample->path, 1 << 20, &sample->file), 0);
}

static int set_up(void **state)
{
    struct sample *sample = *state = must_calloc(1, sizeof *sample);
    snprintf(sample->folder, sizeof sample->folder, "/tmp/itmtop-test-XXXXXX");
    assert_non_null(mkdtemp(sample->folder));
    snprintf(sample->path, sizeof sample->path, "%s/run", sample->folder);
    /* On a host that stalls, a chunk may close by its age. */
    do
        write_sample(sample);
    while (find_chunks(sample) != CHUNKS);
    return unlink(sample->path);
}

static int tear_down(void **state)
{
    struct sample *sample = *state;
    unlink(sample->path);
    const int status = rmdir(sample->folder);
    free(sample->file.bytes);
    free(sample->written.bytes);
    free(sample);
    return status;
}

static void take(struct reading *reading, const struct record *record)
{
    struct note note;
    union message_storage storage;
    const struct message message = message_decode(record, &storage);
    reading->other_gaps += message.type == MESSAGE_GAP && message.core == 1 && message.stream == 2;
    record_list_add(&reading->records, record);
    if (record->type == RECORD_TRACE) {
        assert_int_equal(record->size, TRACE_PER_CHUNK);
        assert_memory_equal(record->payload, record->payload + 1, TRACE_PER_CHUNK - 1);
        assert_true(1U << record->payload[0] > reading->chunks);
        assert_true(reading->named && reading->clock == 72000000);
        reading->chunks |= 1U << record->payload[0];
    } else if (record->type == RECORD_SETTINGS) {
        reading->clock = settings_decode(record).value[SETTING_CLOCK_HZ];
    } else if (note_decode(record, &note)) {
        reading->lost += record->type == RECORD_GAP ? note.value : 0;
        reading->named |= strcmp(note.text, "idle") == 0;
        reading->damaged |= strstr(note.text, "recording-damaged ") == note.text;
        reading->cut |= strstr(note.text, "recording-cut ") == note.text;
    }
}

static struct reading read_in_steps(const uint8_t *bytes, size_t size, size_t step)
{
    struct reading reading = {0};
    struct unpacker *unpacker = unpacker_new("run", &reading.error);
    for (size_t at = 0; reading.outcome < UNPACKED_ALL;) {
        struct record record;
        reading.outcome = unpacker_next(unpacker, &record, &reading.error);
        const size_t part = MIN_OF(step, size - at);
        if (reading.outcome == UNPACKED_RECORD) {
            take(&reading, &record);
        } else if (part) {
            unpacker_feed(unpacker, bytes + at, part);
            at += part;
        } else {
            unpacker_end(unpacker);
        }
    }
    unpacker_free(unpacker);
    return reading;
}

static struct reading read_all(const uint8_t *bytes, size_t size)
{
    struct reading reading = read_in_steps(bytes, size, 97);
    free(reading.records.bytes);
    reading.records = (struct record_list){0};
    return reading;
}

static void every_record_comes_back_however_the_file_is_read(void **state)
{
    const struct sample *sample = *state;
    for (size_t step = 1; step < 2 * sample->file.size; step *= 2) {
        const struct reading reading = read_in_steps(sample->file.bytes, sample->file.size, step);
        assert_int_equal(reading.outcome, UNPACKED_ALL);
        assert_int_equal(reading.records.size, sample->written.size);
        assert_memory_equal(reading.records.bytes, sample->written.bytes, sample->written.size);
        free(reading.records.bytes);
    }
}

static void heads_say_where_each_chunk_lies(void **state)
{
    const struct sample *sample = *state;
    for (size_t i = 0; i < CHUNKS; i++) {
        struct chunk_head head;
        assert_true(chunk_head_decode(sample->file.bytes + sample->chunk_at[i], &head));
        assert_int_equal(head.sequence, i);
        assert_int_equal(head.host_ns, 1000 * i);
        assert_int_equal(head.trace_offset, TRACE_PER_CHUNK * i);
    }
}

static void every_truncation_gives_the_whole_chunks(void **state)
{
    const struct sample *sample = *state;
    for (size_t size = 0, whole = 0; size < sample->file.size; size++) {
        whole += size == sample->chunk_at[whole + 1];
        const struct reading reading = read_all(sample->file.bytes, size);
        assert_int_equal(reading.outcome, whole ? UNPACKED_ALL : UNPACKED_REFUSED);
        assert_int_equal(reading.chunks, (1U << whole) - 1);
        assert_int_equal(reading.cut, whole > 0);
        assert_false(reading.damaged);
    }
}

static void expect_only_loss_of(const struct reading *reading, size_t chunk)
{
    const bool last = chunk == CHUNKS - 1;
    assert_int_equal(reading->outcome, UNPACKED_ALL);
    assert_int_equal(reading->chunks, ((1U << CHUNKS) - 1) & ~(1U << chunk));
    assert_int_equal(reading->lost, last ? 0 : TRACE_PER_CHUNK);
    assert_int_equal(reading->damaged, !last);
    assert_int_equal(reading->cut, last);
}

static void a_flipped_bit_costs_its_chunk_at_most(void **state)
{
    const struct sample *sample = *state;
    for (size_t at = RECORDING_HEAD_SIZE, chunk = 0; at < sample->file.size; at++) {
        chunk += at == sample->chunk_at[chunk + 1];
        for (unsigned bit = 0; bit < 8; bit++) {
            sample->file.bytes[at] ^= (uint8_t)(1U << bit);
            const struct reading reading = read_in_steps(sample->file.bytes, sample->file.size, 97);
            sample->file.bytes[at] ^= (uint8_t)(1U << bit);
            /* A frame has a few bits that do not bear on its content. */
            if (reading.records.size != sample->written.size ||
                memcmp(reading.records.bytes, sample->written.bytes, sample->written.size) != 0)
                expect_only_loss_of(&reading, chunk);
            free(reading.records.bytes);
        }
    }
}

static void a_missing_byte_costs_its_chunk(void **state)
{
    const struct sample *sample = *state;
    uint8_t *copy = must_calloc(sample->file.size, 1);
    for (size_t at = sample->chunk_at[1]; at < sample->chunk_at[2] - 1; at++) {
        memcpy(copy, sample->file.bytes, at);
        memcpy(copy + at, sample->file.bytes + at + 1, sample->file.size - at - 1);
        const struct reading reading = read_all(copy, sample->file.size - 1);
        assert_int_equal(reading.chunks & 0xd, 0xd);
        assert_int_equal(reading.damaged, reading.chunks == 0xd);
    }
    free(copy);
}

static void decoding_can_start_at_any_chunk(void **state)
{
    const struct sample *sample = *state;
    for (size_t chunk = 1; chunk < CHUNKS; chunk++) {
        memset(sample->file.bytes + RECORDING_HEAD_SIZE, CHUNK_MARK,
               sample->chunk_at[chunk] - RECORDING_HEAD_SIZE);
        const struct reading reading = read_all(sample->file.bytes, sample->file.size);
        assert_int_equal(reading.chunks, (1U << CHUNKS) - (1U << chunk));
        assert_int_equal(reading.lost, chunk * TRACE_PER_CHUNK);
    }
}

static void a_head_that_lies_costs_its_chunk(void **state)
{
    const struct sample *sample = *state;
    uint8_t *place = sample->file.bytes + sample->chunk_at[1];
    struct chunk_head honest;
    assert_true(chunk_head_decode(place, &honest));
    const uint32_t sizes[] = {1,         13, CHUNK_PLAIN_LIMIT, CHUNK_PACKED_LIMIT, CHUNK_PACKED_LIMIT + 1,
                              UINT32_MAX};
    for (size_t i = 0; i < 3 * COUNT_OF(sizes); i++) {
        struct chunk_head head = honest;
        uint32_t *fields[] = {&head.packed_size, &head.plain_size, &head.preamble_size};
        *fields[i % 3] = sizes[i / 3];
        chunk_head_encode(place, &head);
        const struct reading reading = read_all(sample->file.bytes, sample->file.size);
        expect_only_loss_of(&reading, 1);
    }
}

static void a_lost_chunk_leaves_a_gap_in_every_stream(void **state)
{
    const struct sample *sample = *state;
    assert_int_equal(read_all(sample->file.bytes, sample->file.size).other_gaps, 0);
    sample->file.bytes[sample->chunk_at[1]] ^= 1;
    const struct reading reading = read_all(sample->file.bytes, sample->file.size);
    assert_int_equal(reading.lost, TRACE_PER_CHUNK);
    assert_int_equal(reading.other_gaps, 1);
}

static void a_record_must_fit_its_chunk_and_the_limit(void **state)
{
    (void)state;
    struct record_list list = {must_calloc(2, RECORD_MAX_SIZE), 2 * (size_t)RECORD_MAX_SIZE, 0};
    struct record record;
    store_le32(list.bytes + 4, RECORD_MAX_SIZE);
    assert_true(record_list_next(&list, &(size_t){0}, &record));
    store_le32(list.bytes + 4, RECORD_MAX_SIZE + 1);
    assert_false(record_list_next(&list, &(size_t){0}, &record));
    store_le32(list.bytes + 4, 93);
    list.size = 100;
    assert_false(record_list_next(&list, &(size_t){0}, &record));
    free(list.bytes);
}

static void a_newer_version_is_refused_by_name(void **state)
{
    const struct sample *sample = *state;
    store_le32(sample->file.bytes + RECORDING_MAGIC_SIZE, 2);
    memset(sample->file.bytes + RECORDING_MAGIC_SIZE + 4, 'x', RECORDING_WRITER_SIZE);
    const struct reading reading = read_all(sample->file.bytes, sample->file.size);
    assert_int_equal(reading.outcome, UNPACKED_REFUSED);
    assert_non_null(
        strstr(reading.error.message, "version 2, written by xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx. "));
    assert_non_null(strstr(reading.error.message, "up to version 1"));
}

static void a_hostile_image_is_left_out_with_a_warning(void **state)
{
    (void)state;
    static uint8_t filler[IMAGE_TAIL_LIMIT];
    memset(filler, 0x1b, sizeof filler);
    const struct image_piece cases[][2] = {
        {{IMAGE_FILE, .file_size = UINT32_MAX}, {IMAGE_DATA, .tail_size = 8}},
        {{IMAGE_FILE, .file_size = 500 << 20}, {IMAGE_DATA, .position = 400 << 20, .tail_size = 8}},
        {{IMAGE_FILE, .file_size = 4}, {IMAGE_DATA, .tail_size = 8}},
        {{IMAGE_FILE, .file = UINT32_MAX}, {IMAGE_DATA, .file = UINT32_MAX, .tail_size = 8}},
        {{IMAGE_FILE, .file_size = 8, .tail_size = sizeof filler}, {IMAGE_DATA, .tail_size = 8}},
        {{.step = IMAGE_FILE}, {.step = 2, .file = UINT32_MAX}}, /* the build runs, with that many files */
        {{.step = IMAGE_FILE}, {.step = UINT16_MAX}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct image_store *store = image_store_open(&(struct error){0});
        struct diagnostic_list notices = {0};
        struct images *images = images_new(store, &notices, "folder/run");
        for (size_t n = 0; n < 2; n++) {
            static uint8_t payload[RECORD_MAX_SIZE];
            union message_storage storage;
            struct message message = {MESSAGE_IMAGE_PIECE, .image_piece = cases[i][n]};
            message.image_piece.tail = filler;
            const struct record record = message_encode(payload, &message);
            message = message_decode(&record, &storage);
            images_take(images, &message);
        }
        images_take(images, &(struct message){MESSAGE_BUILD, .build.file_count = 1});
        assert_null(image_store_firmware(store, 0));
        assert_string_equal(notices.items[0].code, "recording-elf");
        images_free(images);
        image_store_close(store);
    }
}

enum {
    FLOOD_RECORDS = 1200 /* more than the writer will hold */
};

static void *flood(void *writer)
{
    static const uint8_t zeros[RECORD_MAX_SIZE];
    for (int i = 0; i < FLOOD_RECORDS; i++)
        writer_add(writer, &(struct record){RECORD_TRACE, sizeof zeros, zeros});
    writer_close(writer);
    return NULL;
}

static void a_disk_that_stalls_loses_nothing(void **state)
{
    const struct sample *sample = *state;
    struct error error;
    assert_int_equal(mkfifo(sample->path, 0600), 0);
    const int disk = open(sample->path, O_RDONLY | O_NONBLOCK);
    const int clog = open(sample->path, O_WRONLY | O_NONBLOCK);
    uint8_t block[512] = {0};
    size_t clogged = 0;
    while (write(clog, block, sizeof block) > 0)
        clogged += sizeof block;
    struct writer *writer = writer_open(sample->path, true, CODEC_FAST, &error);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, flood, writer), 0);
    close(clog);
    fcntl(disk, F_SETFL, 0);
    usleep(300000);
    for (; clogged; clogged -= sizeof block)
        assert_int_equal(read(disk, block, sizeof block), sizeof block);

    struct unpacker *unpacker = unpacker_new("run", &error);
    for (ssize_t size; (size = read(disk, block, sizeof block)) > 0;)
        unpacker_feed(unpacker, block, (size_t)size);
    unpacker_end(unpacker);
    size_t count = 0;
    for (struct record record; unpacker_next(unpacker, &record, &error) == UNPACKED_RECORD; count++)
        assert_int_equal(record.type, RECORD_TRACE);
    assert_int_equal(count, FLOOD_RECORDS);
    unpacker_free(unpacker);
    pthread_join(thread, NULL);
    close(disk);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_record_comes_back_however_the_file_is_read),
        TEST(heads_say_where_each_chunk_lies),
        TEST(every_truncation_gives_the_whole_chunks),
        TEST(a_flipped_bit_costs_its_chunk_at_most),
        TEST(a_missing_byte_costs_its_chunk),
        TEST(a_lost_chunk_leaves_a_gap_in_every_stream),
        TEST(decoding_can_start_at_any_chunk),
        TEST(a_head_that_lies_costs_its_chunk),
        TEST(a_newer_version_is_refused_by_name),
        TEST(a_disk_that_stalls_loses_nothing),
        cmocka_unit_test(a_record_must_fit_its_chunk_and_the_limit),
        cmocka_unit_test(a_hostile_image_is_left_out_with_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

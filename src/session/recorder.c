#include "src/session/recorder.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "src/elf/svd.h"
#include "src/saved/snapshot_codec.h"
#include "src/session/images.h"
#include "src/snapshot/timeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static bool is_expendable(const char *path, const char *input, const struct firmware *firmware,
                          struct error *error)
{
    if (path_is_same_file(path, input))
        return error_usage(error, "%s is the input, so it cannot be the recording too. Choose another name.",
                           path);
    if (firmware_is_read_from(firmware, path))
        return error_usage(
            error, "%s is the firmware, so it cannot be the recording too. Choose another name.", path);
    return true;
}

static void add_piece(const struct recorder *recorder, const struct image_piece *piece)
{
    writer_add_message(recorder->writer,
                       &(struct message){MESSAGE_IMAGE_PIECE, recorder->core, .image_piece = *piece});
}

static void add_file(const struct recorder *recorder, const struct firmware *firmware, uint16_t build,
                     uint32_t file)
{
    const struct firmware_content content = firmware_content(firmware, file);
    const char *path = firmware_path(firmware, file);
    const size_t most = IMAGE_TAIL_LIMIT - (recorder->core ? WRAPPER_SIZE : 0);
    add_piece(recorder, &(struct image_piece){.step = IMAGE_FILE,
                                              .build = build,
                                              .file = file,
                                              .file_size = (uint32_t)content.size,
                                              .load_offset = firmware_offset(firmware, file),
                                              .tail = (const uint8_t *)path,
                                              .tail_size = strnlen(path, most)});
    for (size_t at = 0; at < content.size; at += most)
        add_piece(recorder, &(struct image_piece){.step = IMAGE_DATA,
                                                  .build = build,
                                                  .file = file,
                                                  .position = (uint32_t)at,
                                                  .tail = content.bytes + at,
                                                  .tail_size = MIN_OF(content.size - at, most)});
}

/* Files that did not come as records, as those of a live capture, come from the store. */
static void add_runs(struct recorder *recorder, struct running_build runs)
{
    const struct firmware *firmware = image_store_firmware(recorder->store, runs.number);
    const bool embeds = firmware && !recorder->no_elf && !recorder->written[runs.number];
    if (firmware || recorder->no_elf)
        runs.file_count = recorder->no_elf ? 0 : (uint32_t)firmware_file_count(firmware);
    for (uint32_t file = 0; embeds && file < runs.file_count; file++)
        add_file(recorder, firmware, runs.number, file);
    writer_add_message(recorder->writer, &(struct message){MESSAGE_BUILD, recorder->core, .build = runs});
    recorder->written[runs.number] = true;
    /* Then damage to the first trace does not cost the names as well. */
    if (embeds)
        writer_cut(recorder->writer);
}

void recorder_add_build(struct recorder *recorder, uint16_t build)
{
    const struct firmware *firmware = image_store_firmware(recorder->store, build);
    add_runs(recorder, (struct running_build){build, .code_sum = firmware ? images_code_sum(firmware) : 0});
}

static void add_svd_names(const struct recorder *recorder, uint16_t build)
{
    const struct svd *svd = firmware_svd(image_store_names(recorder->store, build));
    for (uint16_t exception = 0; exception < (uint16_t)EXCEPTION_COUNT; exception++) {
        const char *name = svd_interrupt_name(svd, exception);
        if (name)
            writer_add_message(recorder->writer,
                               &(struct message){MESSAGE_SVD_NAME, .svd_name = {exception, name}});
    }
}

bool recorder_open(struct recorder *recorder, const struct recorder_options *options,
                   const struct reader_options *reader, struct image_store *store, struct error *error)
{
    const struct firmware *firmware = image_store_firmware(store, 0);
    if (!is_expendable(options->path, reader->input, firmware, error))
        return false;
    *recorder = (struct recorder){.writer = writer_open(options->path, options->force, CODEC_FAST, error),
                                  .overrides = reader->settings,
                                  .store = store,
                                  .no_elf = options->no_elf};
    if (recorder->writer)
        add_svd_names(recorder, 0);
    if (recorder->writer && firmware)
        recorder_add_build(recorder, 0);
    return recorder->writer;
}

/* The user's settings outrank the source's, and must do so again in a replay that is given none. */
static void add_settings(const struct recorder *recorder, const struct record *record,
                         const struct settings *changes)
{
    uint8_t payload[RECORD_MAX_SIZE];
    struct settings outranking = recorder->overrides;
    outranking.present &= changes->present;
    size_t size = MIN_OF(record->size, RECORD_MAX_SIZE - SETTINGS_MAX_SIZE);
    size -= size % SETTING_SIZE;
    memcpy(payload, record->payload, size);
    size += settings_encode(payload + size, &outranking);
    writer_add(recorder->writer, &(struct record){RECORD_SETTINGS, (uint32_t)size, payload});
}

void recorder_take(struct recorder *recorder, const struct record *record, const struct message *message)
{
    if (message->type == MESSAGE_SETTINGS && !message->core)
        add_settings(recorder, record, &message->settings);
    else if (message->type == MESSAGE_BUILD && message->core == recorder->core)
        add_runs(recorder, message->build);
    else if (message->type != MESSAGE_IMAGE_PIECE ||
             (!recorder->no_elf &&
              (message->core != recorder->core || !recorder->written[message->image_piece.build])))
        writer_add(recorder->writer, record);
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

/* Those that its samples belong to, and last the one that ran. */
static void add_builds(struct recorder *recorder, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->total.sample_rows; i++)
        if (!recorder->written[snapshot->total.samples[i].build])
            recorder_add_build(recorder, snapshot->total.samples[i].build);
    for (size_t i = 0; snapshot->timeline && i < snapshot->timeline->count; i++)
        if (!recorder->written[snapshot->timeline->chunks[i]->build])
            recorder_add_build(recorder, snapshot->timeline->chunks[i]->build);
    recorder_add_build(recorder, snapshot->build);
}

static bool write_all(struct recorder *recorder, const struct snapshot *snapshot, struct error *error)
{
    struct wire_writer whole = snapshot_encode(snapshot);
    add_svd_names(recorder, snapshot->build);
    add_builds(recorder, snapshot);
    for (size_t at = 0; at < whole.size; at += SNAPSHOT_PIECE_LIMIT) {
        const struct message piece = snapshot_piece(&whole, at);
        writer_add_message(recorder->writer, &piece);
    }
    free(whole.bytes);
    /* Part of a snapshot is worth nothing, so the file is kept only once all of it is written. */
    writer_keep(recorder->writer);
    writer_finish(recorder->writer);
    return writer_is_sound(recorder->writer, error);
}

bool snapshot_save(const struct snapshot *snapshot, struct image_store *store, const char *path, bool no_elf,
                   struct error *error)
{
    if (exists(path))
        return error_set(error, "%s exists already, and is left as it is. Choose another name.", path);
    struct recorder *recorder = must_calloc(1, sizeof *recorder);
    recorder->store = store;
    recorder->no_elf = no_elf;
    recorder->writer = writer_open(path, false, CODEC_FAST, error);
    const bool saved = recorder->writer && write_all(recorder, snapshot, error);
    writer_close(recorder->writer);
    free(recorder);
    return saved;
}

void snapshot_propose_name(char *name, size_t size)
{
    const time_t now = time(NULL);
    struct tm local;
    char moment[32] = "";
    if (localtime_r(&now, &local))
        strftime(moment, sizeof moment, "-%Y%m%d-%H%M%S", &local);
    snprintf(name, size, "snapshot%s.itmtop", moment);
    for (unsigned number = 2; exists(name); number++)
        snprintf(name, size, "snapshot%s-%u.itmtop", moment, number);
}

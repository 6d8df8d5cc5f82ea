#include "src/session/snapshot_file.h"

#include "probe/base/memory.h"
#include "src/saved/snapshot_codec.h"
#include "src/session/recorder.h"
#include "src/snapshot/timeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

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

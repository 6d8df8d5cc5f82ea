/*
 * A file or a pipe that is not plain trace: a recording, Saleae's CSV, or anything compressed. It takes every
 * pipe, since only the first bytes show what comes through one, and hands those with plain trace on to the
 * pipe source.
 */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/recording/format.h"
#include "probe/recording/unpacker.h"
#include "probe/sources/content.h"
#include "probe/sources/decompressor.h"
#include "probe/sources/saleae.h"
#include "probe/sources/source.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOLLOW_INTERVAL_MS 30

struct replay {
    struct source source;
    const struct reader_options *options;
    struct feed *feed;
    int fd;
    bool is_pipe, announced, looped, has_skipped, was_stopped;
    uint64_t opened_ns;
    bool is_known;       /* what the input holds; then at most one of the next three is set */
    struct source *pipe; /* it has the descriptor then */
    struct unpacker *unpacker;
    struct saleae *saleae;
    struct decompressor *decompressor;
    size_t size, compressed_size; /* of the bytes below that are still to be used */
    uint8_t bytes[RECORD_MAX_SIZE], compressed[RECORD_MAX_SIZE];
};

static enum content content_of_file(const char *input, struct error *why)
{
    uint8_t head[CONTENT_HEAD_SIZE];
    const int fd = path_open(input, why);
    if (fd < 0)
        return CONTENT_TRACE;
    const ssize_t size = pread(fd, head, sizeof head, lseek(fd, 0, SEEK_CUR));
    close(fd);
    return content_of(head, (size_t)MAX_OF(size, 0), input, why);
}

static bool replay_claims(const char *input)
{
    if (path_is_stdin(input) && isatty(STDIN_FILENO))
        return false;
    return file_source.claims(input) ? content_of_file(input, &(struct error){0}) != CONTENT_TRACE
                                     : pipe_source.claims(input);
}

static void replay_close(struct source *source)
{
    struct replay *replay = (struct replay *)source;
    if (replay->pipe)
        replay->pipe->ops->close(replay->pipe);
    else
        close(replay->fd);
    unpacker_free(replay->unpacker);
    saleae_free(replay->saleae);
    decompressor_free(replay->decompressor);
    free(replay);
}

static bool start_unpacking(struct replay *replay, struct error *error)
{
    unpacker_free(replay->unpacker);
    replay->unpacker = unpacker_new(path_name(replay->options->input), error);
    return replay->unpacker;
}

static struct source *replay_open(const struct reader_options *options, struct error *error)
{
    const bool is_pipe = !file_source.claims(options->input);
    if (!is_pipe && content_of_file(options->input, error) == CONTENT_REFUSED)
        return NULL;
    const int fd = path_open(options->input, error);
    if (fd < 0)
        return NULL;
    struct replay *replay = must_calloc(1, sizeof *replay);
    replay->is_pipe = is_pipe;
    replay->source = (struct source){&replay_source, .timing = replay->is_pipe ? TIMING_LOOSE : TIMING_NONE};
    path_label(options->input, replay->source.label, sizeof replay->source.label);
    replay->options = options;
    replay->fd = fd;
    replay->opened_ns = host_now_ns();
    return &replay->source;
}

/* The recorded time decides when --duration is up, unless the recording stops coming. */
static enum source_step idle(const struct replay *replay)
{
    const uint64_t limit = replay->options->duration_ns;
    return limit && host_now_ns() - replay->opened_ns >= limit ? SOURCE_ENDED : SOURCE_AGAIN;
}

/* The decompressor cannot be left and resumed, so this waits, until capture is stopped. */
static size_t supply_compressed(void *context, const uint8_t **bytes)
{
    struct replay *replay = context;
    ssize_t size = (ssize_t)replay->compressed_size;
    replay->compressed_size = 0;
    *bytes = replay->compressed;
    while (size <= 0 && !(replay->was_stopped = !feed_tick(replay->feed))) {
        if (replay->is_pipe && !feed_wait(replay->feed, replay->fd, POLLIN))
            continue;
        size = read(replay->fd, replay->compressed, sizeof replay->compressed);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            break;
    }
    return (size_t)MAX_OF(size, 0);
}

/* Adds to the bytes that are still to be used, if any more are ready. */
static enum source_step read_more(struct replay *replay, struct error *error)
{
    uint8_t *const place = replay->bytes + replay->size;
    const size_t room = sizeof replay->bytes - replay->size;
    if (replay->is_pipe && !replay->decompressor && !feed_wait(replay->feed, replay->fd, POLLIN))
        return SOURCE_AGAIN;
    const ssize_t size = replay->decompressor ? decompressor_read(replay->decompressor, place, room, error)
                                              : read(replay->fd, place, room);
    replay->size += (size_t)MAX_OF(size, 0);
    if (size >= 0 || replay->was_stopped)
        return size > 0 ? SOURCE_AGAIN : SOURCE_ENDED;
    if (replay->decompressor)
        return SOURCE_FAILED;
    if (errno == EAGAIN || errno == EINTR)
        return SOURCE_AGAIN;
    error_set(error, "cannot read %s: %s", path_name(replay->options->input), errno_text(errno).text);
    return SOURCE_FAILED;
}

static void pass_on_trace(struct replay *replay)
{
    uint8_t *place = replay->size ? feed_reserve(replay->feed) : NULL;
    if (place) {
        memcpy(place, replay->bytes, replay->size);
        feed_commit(replay->feed, FIRST_SWO, replay->size);
    }
    replay->size = 0;
}

/* A pipe may be live, so it is judged by what comes first, unless that may yet become a recording's magic. */
static enum source_step find_content(struct replay *replay, struct error *error)
{
    const char *const input = replay->options->input;
    const enum source_step step = read_more(replay, error);
    if (step == SOURCE_FAILED || (step == SOURCE_AGAIN && replay->size < RECORDING_MAGIC_SIZE &&
                                  recording_magic_matches(replay->bytes, replay->size)))
        return step;
    const enum content content = content_of(replay->bytes, replay->size, input, error);
    replay->is_known = content != CONTENT_COMPRESSED || replay->decompressor;
    if (content == CONTENT_RECORDING)
        return start_unpacking(replay, error) ? SOURCE_AGAIN : SOURCE_FAILED;
    if (content == CONTENT_SALEAE_CSV) {
        replay->saleae = saleae_new(path_name(input), replay->bytes, replay->size);
    } else if (content == CONTENT_COMPRESSED && replay->decompressor) {
        error_set(error, "%s holds another archive. Unpack it, and give the capture.", path_name(input));
        return SOURCE_FAILED;
    } else if (content == CONTENT_COMPRESSED) {
        replay->decompressor =
            decompressor_new(path_name(input), replay->bytes, MIN_OF(replay->size, CONTENT_HEAD_SIZE),
                             supply_compressed, replay);
        memcpy(replay->compressed, replay->bytes, replay->size);
        replay->compressed_size = replay->size;
        replay->size = 0;
    } else if (content == CONTENT_TRACE && !replay->decompressor) {
        replay->pipe = pipe_adopt(replay->fd, replay->size > 0, replay->options);
        pass_on_trace(replay);
    }
    return content == CONTENT_REFUSED ? SOURCE_FAILED : SOURCE_AGAIN;
}

static enum source_step read_capture(struct replay *replay, struct error *error)
{
    const enum source_step step = replay->size ? SOURCE_AGAIN : read_more(replay, error);
    if (!replay->saleae)
        pass_on_trace(replay);
    else if ((replay->size || step == SOURCE_ENDED) &&
             !saleae_take(replay->saleae, replay->bytes, replay->size, replay->feed, error))
        return SOURCE_FAILED;
    replay->size = 0;
    return step;
}

static enum source_step supply_unpacker(struct replay *replay, struct error *error)
{
    const enum source_step step = replay->size ? SOURCE_AGAIN : read_more(replay, error);
    const size_t size = replay->size;
    replay->size = 0;
    if (size)
        unpacker_feed(replay->unpacker, replay->bytes, size);
    else if (step == SOURCE_ENDED && replay->options->follow && !replay->is_pipe && !replay->decompressor)
        feed_nap(replay->feed, FOLLOW_INTERVAL_MS);
    else if (step == SOURCE_ENDED)
        unpacker_end(replay->unpacker);
    const bool waits = !size && (step == SOURCE_AGAIN || replay->options->follow);
    return step == SOURCE_FAILED ? step : waits ? idle(replay) : SOURCE_AGAIN;
}

static enum source_step start_over(struct replay *replay, struct feed *feed, struct error *error)
{
    if (!replay->options->loop || replay->decompressor || lseek(replay->fd, 0, SEEK_SET) != 0)
        return SOURCE_ENDED;
    replay->looped = true;
    feed_gap(feed, GAP_SEAM);
    return start_unpacking(replay, error) ? SOURCE_AGAIN : SOURCE_FAILED;
}

/* The firmware comes before the first data. */
static bool skips_ahead(struct replay *replay, const struct record *record)
{
    const uint64_t offset = replay->options->resumption.offset;
    union message_storage storage;
    if (!offset || replay->has_skipped || !message_properties[message_decode(record, &storage).type].is_data)
        return false;
    replay->has_skipped = true;
    replay->size = 0;
    lseek(replay->fd, (off_t)offset, SEEK_SET);
    unpacker_skip(replay->unpacker);
    return true;
}

static enum source_step replay_step(struct source *source, struct feed *feed, struct error *error)
{
    struct replay *replay = (struct replay *)source;
    if (replay->pipe)
        return replay->pipe->ops->step(replay->pipe, feed, error);
    replay->feed = feed;
    if (!replay->unpacker)
        return replay->is_known ? read_capture(replay, error) : find_content(replay, error);
    if (!replay->announced)
        feed_begin_replay(feed);
    replay->announced = true;
    if (!feed_make_room(feed))
        return SOURCE_AGAIN;

    struct record record;
    union message_storage storage;
    switch (unpacker_next(replay->unpacker, &record, error)) {
    case UNPACKED_RECORD:
        if (skips_ahead(replay, &record))
            return SOURCE_AGAIN;
        if (!replay->looped || message_decode(&record, &storage).type != MESSAGE_IMAGE_PIECE)
            feed_record(feed, &record);
        return SOURCE_AGAIN;
    case UNPACKED_NEEDS_INPUT:
        return supply_unpacker(replay, error);
    case UNPACKED_ALL:
        return start_over(replay, feed, error);
    default:
        return SOURCE_FAILED;
    }
}

const struct source_ops replay_source = {
    .syntax = "a recording",
    .claims = replay_claims,
    .open = replay_open,
    .step = replay_step,
    .close = replay_close,
};

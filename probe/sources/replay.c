/*
 * A recording as a source. It takes every pipe too, since only the first bytes show what comes through one,
 * and hands those that carry plain trace on to the pipe source.
 */
#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/recording/format.h"
#include "probe/recording/unpacker.h"
#include "probe/sources/source.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FOLLOW_INTERVAL_MS = 30,
    LEAST_MAGIC = 4, /* a file that ends this far into the magic is a recording cut short */
};

struct replay {
    struct source source;
    const struct reader_options *options;
    int fd;
    bool is_pipe, announced, looped;
    uint64_t opened_ns;
    size_t sniffed;
    struct source *pipe;       /* once it is known to be no recording; it has the descriptor then */
    struct unpacker *unpacker; /* once it is known to be one */
    uint8_t bytes[RECORD_MAX_SIZE];
};

static bool is_recording_file(const char *input)
{
    struct error ignored;
    const int fd = file_source.claims(input) ? path_open(input, &ignored) : -1;
    if (fd < 0)
        return false;
    uint8_t magic[RECORDING_MAGIC_SIZE];
    const ssize_t size = pread(fd, magic, sizeof magic, lseek(fd, 0, SEEK_CUR));
    close(fd);
    return size >= LEAST_MAGIC && recording_magic_matches(magic, (size_t)size);
}

static bool replay_claims(const char *input)
{
    if (path_is_stdin(input) && isatty(STDIN_FILENO))
        return false;
    return file_source.claims(input) ? is_recording_file(input) : pipe_source.claims(input);
}

static void replay_close(struct source *source)
{
    struct replay *replay = (struct replay *)source;
    if (replay->pipe)
        replay->pipe->ops->close(replay->pipe);
    else
        close(replay->fd);
    unpacker_free(replay->unpacker);
    free(replay);
}

static bool start_unpacking(struct replay *replay, struct error *error)
{
    unpacker_free(replay->unpacker);
    replay->unpacker = unpacker_new(path_name(replay->options->input), error);
    if (replay->unpacker)
        unpacker_feed(replay->unpacker, replay->bytes, replay->sniffed);
    return replay->unpacker;
}

static struct source *replay_open(const struct reader_options *options, struct error *error)
{
    const int fd = path_open(options->input, error);
    if (fd < 0)
        return NULL;
    struct replay *replay = must_calloc(1, sizeof *replay);
    replay->is_pipe = !file_source.claims(options->input);
    replay->source = (struct source){&replay_source, .timing = replay->is_pipe ? TIMING_LOOSE : TIMING_NONE};
    path_label(options->input, replay->source.label, sizeof replay->source.label);
    replay->options = options;
    replay->fd = fd;
    replay->opened_ns = host_now_ns();
    if (replay->is_pipe || start_unpacking(replay, error))
        return &replay->source;
    replay_close(&replay->source);
    return NULL;
}

/* Reads a byte at a time, so as to hold back none that cannot be the magic. */
static enum source_step sniff(struct replay *replay, struct feed *feed, struct error *error)
{
    if (!feed_wait(feed, replay->fd, POLLIN))
        return SOURCE_AGAIN;
    const ssize_t size = read(replay->fd, replay->bytes + replay->sniffed, 1);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return SOURCE_AGAIN;
    replay->sniffed += size > 0;
    if (size > 0 && recording_magic_matches(replay->bytes, replay->sniffed))
        return replay->sniffed < RECORDING_MAGIC_SIZE || start_unpacking(replay, error) ? SOURCE_AGAIN
                                                                                        : SOURCE_FAILED;
    replay->pipe = pipe_adopt(replay->fd, replay->options);
    uint8_t *place = replay->sniffed ? feed_reserve(feed) : NULL;
    if (place) {
        memcpy(place, replay->bytes, replay->sniffed);
        feed_commit(feed, FIRST_SWO, replay->sniffed);
    }
    return SOURCE_AGAIN;
}

/* The recorded time decides when --duration is up, unless the recording stops coming. */
static enum source_step idle(const struct replay *replay)
{
    const uint64_t limit = replay->options->duration_ns;
    return limit && host_now_ns() - replay->opened_ns >= limit ? SOURCE_ENDED : SOURCE_AGAIN;
}

static enum source_step read_more(struct replay *replay, struct feed *feed, struct error *error)
{
    if (replay->is_pipe && !feed_wait(feed, replay->fd, POLLIN))
        return idle(replay);
    const ssize_t size = read(replay->fd, replay->bytes, sizeof replay->bytes);
    if (size > 0) {
        unpacker_feed(replay->unpacker, replay->bytes, (size_t)size);
    } else if (size == 0 && replay->options->follow && !replay->is_pipe) {
        feed_nap(feed, FOLLOW_INTERVAL_MS);
        return idle(replay);
    } else if (size == 0) {
        unpacker_end(replay->unpacker);
    } else if (errno != EAGAIN && errno != EINTR) {
        error_set(error, "cannot read %s: %s", path_name(replay->options->input), errno_text(errno).text);
        return SOURCE_FAILED;
    }
    return SOURCE_AGAIN;
}

static enum source_step start_over(struct replay *replay, struct feed *feed, struct error *error)
{
    if (!replay->options->loop || lseek(replay->fd, 0, SEEK_SET) != 0)
        return SOURCE_ENDED;
    replay->looped = true;
    feed_gap(feed, GAP_SEAM);
    return start_unpacking(replay, error) ? SOURCE_AGAIN : SOURCE_FAILED;
}

static enum source_step replay_step(struct source *source, struct feed *feed, struct error *error)
{
    struct replay *replay = (struct replay *)source;
    if (replay->pipe)
        return replay->pipe->ops->step(replay->pipe, feed, error);
    if (!replay->unpacker)
        return sniff(replay, feed, error);
    if (!replay->announced)
        feed_begin_replay(feed);
    replay->announced = true;
    if (!feed_make_room(feed))
        return SOURCE_AGAIN;

    struct record record;
    union message_storage storage;
    switch (unpacker_next(replay->unpacker, &record, error)) {
    case UNPACKED_RECORD:
        if (!replay->looped || message_decode(&record, &storage).type != MESSAGE_IMAGE_PIECE)
            feed_record(feed, &record);
        return SOURCE_AGAIN;
    case UNPACKED_NEEDS_INPUT:
        return read_more(replay, feed, error);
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

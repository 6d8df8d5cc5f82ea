/* A regular file: read to its end, or followed as it grows. */
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/sources/descriptor.h"
#include "probe/sources/source.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FOLLOW_INTERVAL_MS = 30,
    TAIL_SIZE = 256,
};

struct file {
    struct source source;
    const char *path;
    bool follow;
    int fd;
    /* The last bytes read. Size alone would miss a file that is cut short and regrows between two looks. */
    uint8_t tail[TAIL_SIZE];
    size_t tail_size;
};

static bool file_claims(const char *input)
{
    struct stat status;
    return path_stat(input, &status) && S_ISREG(status.st_mode);
}

static struct source *file_open(const struct reader_options *options, struct error *error)
{
    const int fd = path_open(options->input, error);
    if (fd < 0)
        return NULL;
    struct file *file = must_calloc(1, sizeof *file);
    file->source = (struct source){&file_source, .timing = options->follow ? TIMING_LOOSE : TIMING_NONE};
    path_label(options->input, file->source.label, sizeof file->source.label);
    file->path = options->input;
    file->follow = options->follow;
    file->fd = fd;
    return &file->source;
}

static void remember_tail(struct file *file, const struct intake *intake)
{
    const size_t fresh = MIN_OF(intake->size, TAIL_SIZE);
    const size_t kept = MIN_OF(file->tail_size, TAIL_SIZE - fresh);
    memmove(file->tail, file->tail + file->tail_size - kept, kept);
    memcpy(file->tail + kept, intake->bytes + intake->size - fresh, fresh);
    file->tail_size = kept + fresh;
}

static bool was_rewritten(const struct file *file)
{
    uint8_t now[TAIL_SIZE];
    const off_t start = lseek(file->fd, 0, SEEK_CUR) - (off_t)file->tail_size;
    const ssize_t size = pread(file->fd, now, file->tail_size, start);
    return size >= 0 && ((size_t)size != file->tail_size || memcmp(now, file->tail, file->tail_size) != 0);
}

/* Returns whether the path has come to name another file, which is then the one that is open. */
static bool open_replacement(struct file *file)
{
    struct stat named, held;
    if (path_is_stdin(file->path) || !path_stat(file->path, &named) || !S_ISREG(named.st_mode) ||
        fstat(file->fd, &held) != 0 || (named.st_dev == held.st_dev && named.st_ino == held.st_ino))
        return false;
    struct error ignored;
    const int fd = path_open(file->path, &ignored);
    if (fd < 0)
        return false;
    close(file->fd);
    file->fd = fd;
    return true;
}

static void restart(struct file *file, struct feed *feed)
{
    lseek(file->fd, 0, SEEK_SET);
    file->tail_size = 0;
    feed_gap(feed, GAP_LINK);
}

static enum source_step file_step(struct source *source, struct feed *feed, struct error *error)
{
    struct file *file = (struct file *)source;
    /* Wait for room first, so that the file has no time to change between the check and the read. */
    if (file->follow && feed_make_room(feed) && was_rewritten(file))
        restart(file, feed);

    const struct intake intake = descriptor_read(file->fd, feed);
    if (intake.failure) {
        error_set(error, "cannot read %s: %s", path_name(file->path), errno_text(intake.failure).text);
        return SOURCE_FAILED;
    }
    if (!file->follow)
        return intake.ended ? SOURCE_ENDED : SOURCE_AGAIN;

    if (intake.size)
        remember_tail(file, &intake);
    else if (intake.ended && open_replacement(file))
        restart(file, feed);
    else
        feed_nap(feed, FOLLOW_INTERVAL_MS);
    return SOURCE_AGAIN;
}

static void file_close(struct source *source)
{
    struct file *file = (struct file *)source;
    close(file->fd);
    free(file);
}

const struct source_ops file_source = {
    .syntax = "a capture file",
    .claims = file_claims,
    .open = file_open,
    .step = file_step,
    .close = file_close,
};

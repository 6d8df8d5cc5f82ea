#include "probe/recording/seek.h"

#include "probe/base/memory.h"
#include "probe/recording/codec.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the decoder to find its step before the anchor, and after it to learn periods and the current task. */
#define LEAD_SECONDS 1.0
#define LEAD_CYCLES 1e8                   /* the same, with no clock */
#define LEAST_SKIPPED ((uint64_t)4 << 20) /* bytes of trace */
#define WINDOW_SIZE ((size_t)32 << 10)

struct search {
    int fd;
    uint64_t size;
    struct codec *codec;
    uint8_t *packed;
    struct record_list records;
};

struct found {
    uint64_t offset, trace_offset; /* the first is 0 if there is none */
    struct checkpoint checkpoint;
};

static bool read_chunk(struct search *search, uint64_t offset, const struct chunk_head *head,
                       struct found *found)
{
    if (pread(search->fd, search->packed, head->packed_size, (off_t)(offset + CHUNK_HEAD_SIZE)) !=
            (ssize_t)head->packed_size ||
        !codec_unpack(search->codec, head, search->packed, &search->records))
        return false;
    *found = (struct found){offset, head->trace_offset,
                            .checkpoint.cycle = head->trace_offset ? CHECKPOINT_NO_MORE : 0};
    struct record record;
    for (size_t at = 0; at < head->preamble_size && record_list_next(&search->records, &at, &record);)
        if (record.type == RECORD_CHECKPOINT)
            checkpoint_decode(&record, &found->checkpoint);
    return true;
}

/* The first sound one that starts in that part of the file. */
static struct found find_chunk(struct search *search, uint64_t from, uint64_t end)
{
    uint8_t window[WINDOW_SIZE + CHUNK_HEAD_SIZE];
    struct found found = {0};
    for (; from < end; from += WINDOW_SIZE) {
        const ssize_t size = pread(search->fd, window, sizeof window, (off_t)from);
        for (size_t at = 0; (ssize_t)(at + CHUNK_HEAD_SIZE) <= size && at < WINDOW_SIZE && from + at < end;
             at++) {
            struct chunk_head head;
            if (window[at] == CHUNK_MARK && chunk_head_decode(window + at, &head) &&
                read_chunk(search, from + at, &head, &found))
                return found;
        }
    }
    return found;
}

static double lead_of(const struct checkpoint *checkpoint)
{
    return checkpoint->clock_hz ? LEAD_SECONDS * (double)checkpoint->clock_hz : LEAD_CYCLES;
}

static bool is_well_before(const struct checkpoint *checkpoint, struct seek_target target)
{
    if (checkpoint->cycle == CHECKPOINT_NO_MORE)
        return false;
    if (target.unit == SEEK_DUE)
        return (double)checkpoint->due_ns / 1e9 + LEAD_SECONDS <= target.amount;
    return !checkpoint->cycle ||
           (double)checkpoint->cycle + lead_of(checkpoint) <=
               target.amount * (target.unit == SEEK_SECONDS ? (double)checkpoint->clock_hz : 1);
}

static struct found find_last_before(struct search *search, struct seek_target target)
{
    struct found best = {0};
    for (uint64_t low = RECORDING_HEAD_SIZE, high = search->size; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        const struct found found = find_chunk(search, middle, high);
        if (found.offset && is_well_before(&found.checkpoint, target)) {
            best = found;
            low = found.offset + 1;
        } else {
            high = middle;
        }
    }
    return best;
}

struct resumption recording_seek(const char *path, struct seek_target target)
{
    struct search search = {.fd = open(path, O_RDONLY | O_CLOEXEC)};
    struct resumption resumption = {0};
    uint8_t magic[RECORDING_MAGIC_SIZE];
    struct stat status;
    if (search.fd < 0)
        return resumption;
    if (fstat(search.fd, &status) == 0 && pread(search.fd, magic, sizeof magic, 0) == sizeof magic &&
        recording_magic_matches(magic, sizeof magic))
        search.codec = codec_open(CODEC_FAST, &(struct error){0});
    if (search.codec) {
        search.size = (uint64_t)status.st_size;
        search.packed = must_calloc(CHUNK_PACKED_LIMIT, 1);
        const struct checkpoint anchor = find_last_before(&search, target).checkpoint;
        const struct found start =
            find_last_before(&search, (struct seek_target){SEEK_CYCLES, (double)anchor.cycle});
        if (start.trace_offset >= LEAST_SKIPPED)
            resumption = (struct resumption){start.offset, anchor};
        codec_close(search.codec);
    }
    free(search.packed);
    free(search.records.bytes);
    close(search.fd);
    return resumption;
}

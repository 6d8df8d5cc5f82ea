/* The bytes of one stream, with the frames taken off. */
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "src/cmd/export_state.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

/* Written on the decoder thread. */
struct copying {
    FILE *to;
    uint64_t bytes;
    atomic_int failure; /* an errno value */
    /* With --time: how far the packets so far reach, and where those in the range lie. */
    uint64_t offset, from, to_offset;
    bool began;
};

static void take_bytes(void *context, const uint8_t *bytes, size_t size)
{
    struct copying *copying = context;
    copying->bytes += size;
    if (fwrite(bytes, 1, size, copying->to) != size && !atomic_load(&copying->failure))
        atomic_store(&copying->failure, errno);
}

static void measure_packets(void *context, const struct event_batch *batch)
{
    struct copying *copying = context;
    if (batch->in_range && !copying->began)
        copying->from = copying->offset;
    copying->began |= batch->in_range;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++)
        copying->offset += event->kind == PACKET_SKIPPED ? event->value : event_length(event);
    if (batch->in_range)
        copying->to_offset = copying->offset;
}

static bool is_sound(const void *context, struct error *error)
{
    const int failure = atomic_load(&((const struct copying *)context)->failure);
    if (failure == EPIPE)
        *error = (struct error){.kind = ERROR_CLOSED_PIPE};
    else if (failure)
        error_set(error, "cannot write the export: %s. Check the disk's free space.",
                  errno_text(failure).text);
    return !failure;
}

static bool copy_range(struct export_job *job, struct copying *copying, struct error *error)
{
    uint8_t buffer[65536];
    const uint64_t size = MIN_OF(copying->to_offset, copying->bytes) - MIN_OF(copying->from, copying->bytes);
    bool fine = fseeko(copying->to, (off_t)copying->from, SEEK_SET) == 0;
    while (fine && job->written < size) {
        const size_t part = (size_t)MIN_OF(size - job->written, sizeof buffer);
        fine = fread(buffer, 1, part, copying->to) == part;
        job->written += fwrite(buffer, 1, fine ? part : 0, job->to);
        if (ferror(job->to))
            return true; /* whoever opened it says so */
    }
    job->skipped = copying->bytes - job->written;
    return fine || error_set(error, "cannot use a temporary file: %s. Make room beside the output.",
                             errno_text(errno).text);
}

bool export_raw(struct exporting *exporting, struct error *error)
{
    struct export_job *job = &exporting->job;
    struct session_options options = exporting->options->session;
    struct pipeline_options *pipeline = &options.pipeline;
    const bool cut = pipeline->from.amount > 0 || pipeline->to.amount > 0 ||
                     (pipeline->duration.amount > 0 && path_is_plain_file(options.reader.input));
    if (isatty(fileno(job->to)))
        return error_usage(error, "raw trace is not for a terminal. Give -o a file, or pipe it on.");
    struct copying copying = {.to = cut ? destination_scratch(&exporting->destination, error) : job->to};
    if (!copying.to)
        return false;
    /* Only an ITM stream has times, and only one that is decoded. Any other is taken as it comes. */
    const uint8_t stream = cut ? 0 : (uint8_t)settings_get(&options.reader.settings, SETTING_STREAM, 0);
    pipeline->tapped_stream = stream;
    pipeline->tap = (struct stream_tap){take_bytes, &copying};
    if (stream)
        settings_set(&pipeline->overrides, SETTING_STREAM, 0);
    if (cut)
        pipeline->sink =
            (struct batch_sink){.take = measure_packets, .context = &copying, .every_packet = true};

    struct export_pass reading = {0};
    bool fine = export_read(exporting, options, &reading, is_sound, &copying, error);
    if (reading.session)
        session_close(reading.session);
    if (fine && stream && !copying.bytes)
        fine = error_set(error, "There is no stream %u in the input. itmtop report names those that it has.",
                         stream);
    if (fine && reading.last->total.losses.events > reading.last->total.losses.overflows)
        job->remark = "Trace was lost or damaged on the way, and the bytes do not show where.";
    snapshot_release(reading.last);
    if (cut) {
        fine = fine && copy_range(job, &copying, error);
        fclose(copying.to);
    } else {
        job->written = copying.bytes;
    }
    return fine;
}

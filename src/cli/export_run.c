#include "src/cli/export_run.h"

#include "probe/base/atomic_file.h"
#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/base/signals.h"
#include "src/cli/run.h"
#include "src/symbols/image_store.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A file's windows go by target time, and each costs a snapshot. */
#define PROGRESS_INTERVAL_OF_A_FILE 5.0

struct exporting {
    const struct options *options;
    const struct export_options *own;
    struct atomic_file destination;
    struct export_job job;
    struct progress progress;
    struct run run;

    /* Of the other cores, by stream id. The decoder thread writes these. */
    struct step_spool *spools[STREAM_COUNT];
    bool is_left_out[STREAM_COUNT];
    struct error spool_failure;
};

static bool is_interrupted(struct error *error)
{
    return signals_caught() && !error_set(error, "The export was interrupted, and nothing is kept.");
}

static bool is_plain_file(const struct session_options *options)
{
    return path_is_plain_file(options->reader.input) && !options->reader.follow;
}

/* Reads the input to its end, or until `is_sound` fails. */
static bool export_read(struct exporting *exporting, struct session_options options,
                        bool (*is_sound)(const void *context, struct error *error), const void *context,
                        struct error *error)
{
    struct run *run = &exporting->run;
    const bool is_file = is_plain_file(&options);
    options.pipeline.interval = !is_file                          ? PROGRESS_SECONDS
                                : exporting->progress.on_terminal ? PROGRESS_INTERVAL_OF_A_FILE
                                                                  : 0;
    bool fine = run_open(run, options, error), live = options.reader.follow;
    while (fine && run_next(run)) {
        const enum capture_state state = run->snapshot->state;
        live |= state != CAPTURE_REPLAY && state != CAPTURE_ENDED;
        if (state != CAPTURE_ENDED && run->snapshot->has_trace)
            progress_show(&exporting->progress, "Reading: %s of trace%s",
                          progress_size(run->snapshot->total.bytes).text,
                          live ? ". Ctrl-C ends the capture." : "");
        fine = is_sound(context, error);
    }
    fine = run_end(run, fine, error);
    progress_clear(&exporting->progress);
    /* Part of a file is no export of it, but a live capture has no other end. */
    if (!is_file)
        signals_forget();
    return !is_interrupted(error) && fine;
}

static bool is_spool_sound(const void *spool, struct error *error)
{
    return !spool || step_spool_is_sound(spool, error);
}

static bool go_on(void *context, double share)
{
    struct exporting *exporting = context;
    progress_show(&exporting->progress, "Writing: %.0f%%", share * 100);
    return !signals_caught() && !(exporting->job.to && ferror(exporting->job.to));
}

static struct step_spool *open_spool(struct exporting *exporting, struct step_sink *steps,
                                     struct error *error)
{
    FILE *scratch = atomic_file_scratch(&exporting->destination, error);
    struct step_spool *spool = scratch ? step_spool_new(scratch) : NULL;
    *steps = (struct step_sink){step_spool_take, spool};
    return spool;
}

static bool open_sweep_spool(struct exporting *exporting, struct sweep_sink *sweeps, struct error *error)
{
    FILE *scratch = atomic_file_scratch(&exporting->destination, error);
    exporting->job.sweeps = scratch ? sweep_spool_new(scratch) : NULL;
    *sweeps = (struct sweep_sink){sweep_spool_take, exporting->job.sweeps};
    return scratch;
}

static bool follow_other_core(void *context, uint8_t stream, struct step_sink *steps)
{
    struct exporting *exporting = context;
    exporting->is_left_out[stream] = !steps;
    exporting->spools[stream] = steps ? open_spool(exporting, steps, &exporting->spool_failure) : NULL;
    return exporting->spools[stream];
}

/* Whether --time ended the reading, rather than the input's own end. */
static bool reaches_end_of_range(const struct export_core *core, const struct pipeline_options *options)
{
    const uint64_t clock_hz = settings_get(&core->snapshot->settings, SETTING_CLOCK_HZ, 0);
    const double end = options->to.in_cycles ? options->to.amount : options->to.amount * (double)clock_hz;
    return end > 0 && (double)step_spool_range(core->spool).to + 1 >= end;
}

static const struct snapshot *snapshot_of_stream(const struct snapshot *first, uint8_t stream)
{
    for (size_t i = 0; i < OTHER_CORE_LIMIT && first->other_cores[i]; i++)
        if (settings_get(&first->other_cores[i]->settings, SETTING_STREAM, 0) == stream)
            return first->other_cores[i];
    return NULL;
}

/* In order of stream. They get the `empty` store, since the ELF files are the first core's. */
static bool add_other_cores(struct exporting *exporting, struct image_store *empty, struct error *error)
{
    struct export_job *job = &exporting->job;
    const struct session_options *options = &exporting->options->session;
    if (exporting->spool_failure.message[0]) {
        *error = exporting->spool_failure;
        return false;
    }
    for (uint8_t id = 1; id <= STREAM_LAST_SOURCE; id++) {
        struct export_core core = {snapshot_of_stream(job->cores->snapshot, id), empty,
                                   .spool = exporting->spools[id]};
        if (exporting->is_left_out[id])
            tell_userf("Stream %u: it is left out, as an export holds no more cores. Pick it with --stream.",
                       id);
        if (!core.snapshot)
            continue;
        step_spool_rewind(core.spool, (struct step_spool_watcher){go_on, exporting});
        if (!core.snapshot->has_trace)
            tell_userf("Stream %u: it has no packet in the range of --time, and is left out.", id);
        if (!is_plain_file(options) && reaches_end_of_range(job->cores, &options->pipeline) &&
            !(core.snapshot->has_trace && reaches_end_of_range(&core, &options->pipeline)))
            tell_userf("Stream %u: capture ended when the first core reached the end of --time, and this "
                       "core had not. "
                       "For all of its range, record first and export the recording.",
                       id);
        if (!core.snapshot->has_trace)
            continue;
        if (!selection_resolve(&(struct selection){0}, core.snapshot, empty, &core.selected, error))
            return false;
        job->cores[job->core_count++] = core;
    }
    if (job->core_count > 1)
        tell_user(
            "Each core's times count from its own first timestamp, and all are taken to have one clock. "
            "If their clocks differ, export each with its own --stream and --clock.");
    return true;
}

static bool convert(struct exporting *exporting, struct error *error)
{
    struct export_job *job = &exporting->job;
    bool fine = exporting->own->format->write(job, error);
    progress_clear(&exporting->progress);
    for (size_t i = 0; i < job->core_count; i++)
        fine = fine && is_spool_sound(job->cores[i].spool, error);
    return !is_interrupted(error) && fine && sweep_spool_is_sound(job->sweeps, error);
}

static bool export_profile(struct exporting *exporting, struct error *error)
{
    const struct options *options = exporting->options;
    const struct export_format *format = exporting->own->format;
    struct export_core *first = &exporting->job.cores[exporting->job.core_count++];
    struct session_options wanted = options->session;
    const bool every_core = format->wants_every_core && !options->selection.count &&
                            !settings_has(&wanted.reader.settings, SETTING_STREAM) &&
                            !settings_has(&wanted.reader.settings, SETTING_WANTED_CORE);
    wanted.pipeline.other_cores.follow = every_core ? follow_other_core : NULL;
    wanted.pipeline.other_cores.context = exporting;
    if (format->input == EXPORT_STEPS &&
        !(first->spool = open_spool(exporting, &wanted.pipeline.step_sink, error)))
        return false;

    const bool has_spools = !first->spool || open_sweep_spool(exporting, &wanted.pipeline.sweep_sink, error);
    struct image_store *empty = has_spools ? image_store_open(error) : NULL;
    bool fine = empty && export_read(exporting, wanted, is_spool_sound, first->spool, error);
    if (fine) {
        first->snapshot = exporting->run.snapshot;
        first->store = exporting->run.store;
        first->names = image_store_names(first->store, first->snapshot->build);
        if (first->spool && snapshot_is_saved(first->snapshot)) {
            step_spool_take_saved(first->spool, first->snapshot);
            tell_user("This is a saved snapshot, so the export has only what its timeline kept.");
        }
        if (first->spool)
            step_spool_rewind(first->spool, (struct step_spool_watcher){go_on, exporting});
        if (first->snapshot->total.monitored && options->selection.count)
            tell_user("While the monitor was awake, samples had no context, so --only leaves them out.");
        print_warnings_except(&first->snapshot->total,
                              every_core && !snapshot_is_saved(first->snapshot) ? "several-streams" : NULL);
    }
    fine = fine &&
           selection_resolve(&options->selection, first->snapshot, first->store, &first->selected, error) &&
           add_other_cores(exporting, empty, error) && convert(exporting, error);

    step_spool_free(first->spool);
    sweep_spool_free(exporting->job.sweeps);
    for (size_t id = 0; id < STREAM_COUNT; id++)
        step_spool_free(exporting->spools[id]);
    image_store_close(empty);
    return fine;
}

/* The raw format: one stream's bytes, with the frames taken off. Written on the decoder thread. */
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

static bool is_copy_sound(const void *context, struct error *error)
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

static bool export_raw(struct exporting *exporting, struct error *error)
{
    struct export_job *job = &exporting->job;
    struct session_options options = exporting->options->session;
    struct pipeline_options *pipeline = &options.pipeline;
    const bool cut = pipeline->from.amount > 0 || pipeline->to.amount > 0 ||
                     (pipeline->duration.amount > 0 && path_is_plain_file(options.reader.input));
    if (isatty(fileno(job->to)))
        return error_usage(error, "raw trace is not for a terminal. Give -o a file, or pipe it on.");
    struct copying copying = {.to = cut ? atomic_file_scratch(&exporting->destination, error) : job->to};
    if (!copying.to)
        return false;
    /* Only an ITM stream has times, and only one that is decoded. Any other is taken as it comes. */
    const uint8_t stream = cut ? 0 : (uint8_t)settings_get(&options.reader.settings, SETTING_STREAM, 0);
    run_keep_exception_trace(&options);
    pipeline->tapped_stream = stream;
    pipeline->tap = (struct stream_tap){take_bytes, &copying};
    if (stream)
        settings_set(&pipeline->overrides, SETTING_STREAM, 0);
    if (cut)
        pipeline->sink =
            (struct batch_sink){.take = measure_packets, .context = &copying, .every_packet = true};

    bool fine = export_read(exporting, options, is_copy_sound, &copying, error);
    if (fine && stream && !copying.bytes)
        fine = error_set(error, "There is no stream %u in the input. itmtop report names those that it has.",
                         stream);
    if (fine &&
        exporting->run.snapshot->total.losses.events > exporting->run.snapshot->total.losses.overflows)
        job->remark = "Trace was lost or damaged on the way, and the bytes do not show where.";
    if (fine)
        tell_of_monitor(&exporting->run.snapshot->total);
    if (cut) {
        fine = fine && copy_range(job, &copying, error);
        fclose(copying.to);
    } else {
        job->written = copying.bytes;
    }
    return fine;
}

static void tell_outcome(const struct exporting *exporting)
{
    const struct export_job *job = &exporting->job;
    const char *output = exporting->own->output;
    if (job->remark)
        tell_user(job->remark);
    tell_userf("wrote %" PRIu64 " %s to %.700s, and skipped %" PRIu64 ".", job->written, job->unit,
               path_is_stdin(output) ? "standard output" : output, job->skipped);
}

bool export_run(const struct options *options, const struct export_options *own, struct error *error)
{
    struct exporting *exporting = must_calloc(1, sizeof *exporting);
    struct atomic_file *destination = &exporting->destination;
    exporting->own = own;
    exporting->options = options;
    exporting->progress = progress_begin();
    bool fine = atomic_file_open(destination, own->output, own->format->wants_folder, own->force, error);
    if (fine) {
        exporting->job.to = destination->file;
        exporting->job.folder = destination->pending;
        exporting->job.table = own->table;
        exporting->job.unit = own->format->unit;
        exporting->job.prefers_samples = own->prefers_samples;
        exporting->job.wants_protobuf = fnmatch("*.pftrace", own->output, 0) == 0;
        exporting->job.wants_waits = own->wants_waits;
        fine = (own->format->input == EXPORT_BYTES ? export_raw : export_profile)(exporting, error);
        if (!fine)
            atomic_file_discard(destination);
    }
    fine = fine && atomic_file_commit(destination, error);
    if (fine)
        tell_outcome(exporting);
    run_close(&exporting->run);
    free(exporting);
    return fine;
}

#include "src/session/session.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "src/session/elf_watch.h"
#include "src/session/images.h"
#include "src/symbols/chip_names.h"
#include "src/symbols/facts.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

struct session {
    enum session_pace pace;
    struct catalog *catalog;
    struct svd *svd;
    struct source_hints sources;
    struct reader *reader;
    struct pipeline *pipeline;
    struct images *images;
    struct elf_watch *watch;
    struct recorder recorder;
    bool recording, following;
    uint64_t started;

    pthread_t decoder;
    bool decoder_runs;
    _Atomic(const struct snapshot *) mailbox;
    atomic_bool stopping, closing;
    struct bell main_bell, decoder_bell;
};

static void keep_pace(struct session *session, double due)
{
    while (!atomic_load(&session->stopping)) {
        const double early = due - (double)(host_now_ns() - session->started) / 1e9;
        if (early <= 0)
            return;
        bell_wait(&session->decoder_bell, (int)fmin(ceil(early * 1e3), 60e3));
    }
}

static void post(void *context, const struct snapshot *snapshot, double due)
{
    struct session *session = context;
    if (session->pace == PACE_SCREEN && !session->following)
        keep_pace(session, due);
    while (session->pace == PACE_COMMAND && atomic_load(&session->mailbox) && !atomic_load(&session->closing))
        bell_wait(&session->decoder_bell, -1);
    snapshot_release(atomic_exchange(&session->mailbox, snapshot));
    bell_ring(&session->main_bell);
}

/* The screen goes on without the recording. A command has nobody to watch it, and ends. */
static void check_recording(struct session *session)
{
    struct error failure;
    if (!session->recording || writer_is_sound(session->recorder.writer, &failure))
        return;
    session->recording = false;
    if (session->pace == PACE_COMMAND) {
        reader_stop(session->reader);
        return;
    }
    diagnostics_set(pipeline_notices(session->pipeline), "recording-failed", SEVERITY_WARNING, "itmtop %s",
                    failure.message);
    pipeline_show_recording(session->pipeline, false);
}

static void keep_recording_if_worth_it(const struct session *session)
{
    if (session->recording && pipeline_has_trace(session->pipeline))
        writer_keep(session->recorder.writer);
}

static void end_recording(void *context)
{
    struct session *session = context;
    keep_recording_if_worth_it(session);
    if (session->recorder.writer)
        writer_finish(session->recorder.writer);
    check_recording(session);
    session->recording = false;
    pipeline_show_recording(session->pipeline, false);
}

static bool pass_request(void *context, const struct request *request)
{
    const struct session *session = context;
    struct request stamped = *request;
    stamped.image = images_running(session->images);
    return reader_request(session->reader, &stamped);
}

static void *run_decoder(void *context)
{
    struct session *session = context;
    for (;;) {
        const struct record record = reader_next(session->reader);
        if (session->recording)
            recorder_take(&session->recorder, &record);
        if (images_take(session->images, &record))
            pipeline_set_image(session->pipeline, images_running(session->images));
        if (!pipeline_feed(session->pipeline, &record))
            break;
        keep_recording_if_worth_it(session);
        check_recording(session);
    }
    reader_stop(session->reader);
    return NULL;
}

static bool load_svd(struct session *session, const char *path, struct error *error)
{
    session->svd = svd_open(path, error);
    if (session->svd)
        chip_names_set(session->catalog, session->svd);
    return session->svd;
}

static bool load_firmware(struct session *session, const struct session_options *options,
                          struct reader_options *reading, struct error *error)
{
    const struct task_wish tasks = {!settings_has(&reading->settings, SETTING_TASK_SOURCE),
                                    options->task_symbol};
    if (options->firmware_count) {
        session->watch = elf_watch_new(options->firmware, options->firmware_count, tasks, BUILD_LIMITS);
        struct firmware *firmware = firmware_open(options->firmware, options->firmware_count, error);
        if (!firmware)
            return false;
        chip_names_add_image(session->catalog, 0, firmware);
        reading->builds = elf_watch_start(session->watch, session->catalog, error);
        if (!reading->builds)
            return false;
    }
    if (!facts_gather(&reading->facts, catalog_firmware(session->catalog, 0), tasks, error))
        return false;
    /* A stimulus port carries the firmware's own ids, not the kernel's pointer. */
    if (reading->facts.null_task &&
        settings_get(&reading->settings, SETTING_TASK_SOURCE, TASKS_NONE) != TASKS_PORT)
        settings_set(&reading->settings, SETTING_NULL_TASK, reading->facts.null_task);
    return true;
}

static bool start(struct session *session, const struct session_options *options, struct error *error)
{
    if (!bell_open(&session->main_bell, error) || !bell_open(&session->decoder_bell, error))
        return false;
    session->catalog = catalog_open(error);
    if (!session->catalog || (options->svd && !load_svd(session, options->svd, error)))
        return false;
    struct reader_options reading = options->reader;
    if (!load_firmware(session, options, &reading, error))
        return false;
    struct pipeline_options wanted = options->pipeline;
    wanted.catalog = session->catalog;
    wanted.ending = end_recording;
    session->pipeline = pipeline_new(&wanted, (struct pipeline_output){post, pass_request, session});
    session->images = images_new(session->catalog, pipeline_notices(session->pipeline),
                                 options->firmware_beside_input ? options->reader.input : NULL);
    session->recording = options->recording.path;
    if (session->recording &&
        !recorder_open(&session->recorder, &options->recording, &options->reader, session->catalog, error))
        return false;
    pipeline_show_recording(session->pipeline, session->recording);

    session->reader = reader_open(&reading, error);
    session->started = host_now_ns();
    session->decoder_runs =
        session->reader && host_start_thread(&session->decoder, run_decoder, session, error);
    return session->decoder_runs;
}

struct session *session_open(const struct session_options *options, struct error *error)
{
    struct session *session = must_calloc(1, sizeof *session);
    session->pace = options->pace;
    session->sources = options->sources;
    session->following = options->reader.follow;
    session->main_bell = session->decoder_bell = (struct bell){-1, -1};
    if (start(session, options, error))
        return session;
    session_close(session);
    return NULL;
}

void session_stop(struct session *session)
{
    atomic_store(&session->stopping, true);
    bell_ring(&session->decoder_bell);
    reader_stop(session->reader);
}

static bool is_recording_sound(const struct session *session, struct error *error)
{
    return !session->recorder.writer || writer_is_sound(session->recorder.writer, error);
}

bool session_finish(struct session *session, struct error *error)
{
    if (session->decoder_runs) {
        atomic_store(&session->closing, true);
        session_stop(session);
        pthread_join(session->decoder, NULL);
    }
    session->decoder_runs = false;
    return is_recording_sound(session, error);
}

void session_close(struct session *session)
{
    struct error ignored;
    session_finish(session, &ignored);
    writer_close(session->recorder.writer);
    images_free(session->images);
    if (session->reader)
        reader_close(session->reader);
    elf_watch_free(session->watch);
    snapshot_release(atomic_load(&session->mailbox));
    pipeline_free(session->pipeline);
    if (session->catalog)
        catalog_close(session->catalog);
    svd_close(session->svd);
    bell_close(&session->main_bell);
    bell_close(&session->decoder_bell);
    free(session);
}

int session_fd(const struct session *session)
{
    return session->main_bell.listen_fd;
}

const struct snapshot *session_take(struct session *session)
{
    bell_clear(&session->main_bell);
    const struct snapshot *snapshot = atomic_exchange(&session->mailbox, NULL);
    if (snapshot && session->pace == PACE_COMMAND)
        bell_ring(&session->decoder_bell);
    return snapshot;
}

struct catalog *session_catalog(const struct session *session)
{
    return session->catalog;
}

const struct source_hints *session_source_hints(const struct session *session)
{
    return &session->sources;
}

uint64_t session_recorded_size(const struct session *session)
{
    return session->recorder.writer ? writer_size(session->recorder.writer) : 0;
}

bool session_succeeded(const struct session *session, struct error *error)
{
    return is_recording_sound(session, error) && pipeline_succeeded(session->pipeline, error);
}

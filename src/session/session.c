#include "src/session/session.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

struct session {
    enum session_pace pace;
    struct catalog *catalog;
    struct reader *reader;
    struct pipeline *pipeline;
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
    if (session->pace == PACE_SCREEN)
        keep_pace(session, due);
    while (session->pace == PACE_COMMAND && atomic_load(&session->mailbox) && !atomic_load(&session->closing))
        bell_wait(&session->decoder_bell, -1);
    snapshot_release(atomic_exchange(&session->mailbox, snapshot));
    bell_ring(&session->main_bell);
}

static void *run_decoder(void *context)
{
    struct session *session = context;
    struct record record;
    do
        record = reader_next(session->reader);
    while (pipeline_feed(session->pipeline, &record));
    reader_stop(session->reader);
    return NULL;
}

static void note_what_firmware_lacks(struct diagnostic_list *notices, const struct firmware *firmware)
{
    if (!firmware) {
        diagnostics_set(
            notices, "no-elf", SEVERITY_NOTE,
            "There is no ELF file, so addresses stand in for names. Add the firmware's to the command line.");
        return;
    }
    for (size_t file = 0; file < firmware_file_count(firmware); file++) {
        if (!firmware_has_symbols(firmware, file))
            diagnostics_set(
                notices, "no-symbols", SEVERITY_WARNING,
                "%s is stripped, so addresses stand in for names. Give the ELF file as the linker made it.",
                firmware_path(firmware, file));
        else if (!firmware_has_lines(firmware, file))
            diagnostics_set(
                notices, "no-lines", SEVERITY_NOTE,
                "%s has no debug information, so there are no source lines. Build it with -g, which does "
                "not change the code.",
                firmware_path(firmware, file));
    }
}

static bool start(struct session *session, const struct session_options *options, struct error *error)
{
    if (!bell_open(&session->main_bell, error) || !bell_open(&session->decoder_bell, error))
        return false;
    session->catalog = catalog_open(error);
    if (!session->catalog)
        return false;
    if (options->firmware_count) {
        struct firmware *firmware = firmware_open(options->firmware, options->firmware_count, error);
        if (!firmware)
            return false;
        catalog_add(session->catalog, 0, firmware);
    }
    struct pipeline_options wanted = options->pipeline;
    wanted.catalog = session->catalog;
    session->pipeline = pipeline_new(&wanted, (struct pipeline_output){post, session});
    note_what_firmware_lacks(pipeline_notices(session->pipeline), catalog_firmware(session->catalog, 0));

    session->reader = reader_open(&options->reader, error);
    session->started = host_now_ns();
    session->decoder_runs =
        session->reader && host_start_thread(&session->decoder, run_decoder, session, error);
    return session->decoder_runs;
}

struct session *session_open(const struct session_options *options, struct error *error)
{
    struct session *session = must_calloc(1, sizeof *session);
    session->pace = options->pace;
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

void session_close(struct session *session)
{
    if (session->decoder_runs) {
        atomic_store(&session->closing, true);
        session_stop(session);
        pthread_join(session->decoder, NULL);
    }
    if (session->reader)
        reader_close(session->reader);
    snapshot_release(atomic_load(&session->mailbox));
    pipeline_free(session->pipeline);
    if (session->catalog)
        catalog_close(session->catalog);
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

bool session_succeeded(const struct session *session, struct error *error)
{
    return pipeline_succeeded(session->pipeline, error);
}

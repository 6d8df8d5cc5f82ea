#include "src/cmd/command.h"
#include "src/cmd/run.h"
#include "src/report/listing.h"

#include <stdatomic.h>

struct decoding {
    struct listing listing;
    struct session *_Atomic session;
};

/* On the decoder thread, which alone writes to standard output until the last snapshot. */
static void list_events(void *context, const struct event_batch *batch)
{
    struct decoding *decoding = context;
    struct session *session = atomic_load(&decoding->session);
    listing_print(&decoding->listing, stdout, batch);
    if ((fflush(stdout) != 0 || ferror(stdout)) && session)
        session_stop(session);
}

static bool finish(void *context, const struct snapshot *snapshot, struct catalog *catalog,
                   struct error *error)
{
    (void)context;
    (void)catalog;
    if (snapshot->state != CAPTURE_ENDED)
        return true;
    const struct diagnostic *streams = figures_diagnostic(&snapshot->total, "several-streams");
    if (streams)
        tell_user(streams->message);
    return finish_output(error);
}

static bool run_decode(const struct options *options, struct error *error)
{
    struct decoding decoding = {0};
    struct session_options wanted = options->session;
    wanted.pace = PACE_COMMAND;
    wanted.pipeline.sink =
        (struct batch_sink){.take = list_events, .context = &decoding, .every_packet = true};
    struct session *session = session_open(&wanted, error);
    if (!session)
        return false;
    atomic_store(&decoding.session, session);
    const bool fine = run_session(session, finish, NULL, error);
    session_close(session);
    return fine;
}

const struct command decode_command = {
    .name = "decode",
    .summary = "A line for each packet, with its offset and time",
    .option_groups = OPTIONS_TRACE,
    .run = run_decode,
};

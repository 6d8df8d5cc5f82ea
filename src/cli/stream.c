#include "src/cli/stream.h"

#include <stdio.h>

struct ending {
    snapshot_handler *finish;
    void *context;
};

static bool finish_at_the_end(void *context, const struct snapshot *snapshot, struct image_store *store,
                              struct error *error)
{
    const struct ending *ending = context;
    return snapshot->state != CAPTURE_ENDED ||
           (finish_output(error) && ending->finish(ending->context, snapshot, store, error));
}

bool stream_run(struct stream *stream, struct session_options options, snapshot_handler *finish,
                void *context, struct error *error)
{
    options.pace = PACE_COMMAND;
    struct session *session = session_open(&options, error);
    if (!session)
        return false;
    atomic_store(&stream->session, session);
    if (atomic_load(&stream->stopped))
        session_stop(session);
    const bool fine = run_session(session, finish_at_the_end, &(struct ending){finish, context}, error);
    session_close(session);
    return fine;
}

void stream_stop(struct stream *stream)
{
    if (atomic_exchange(&stream->stopped, true))
        return;
    struct session *session = atomic_load(&stream->session);
    if (session)
        session_stop(session);
}

void stream_check_output(struct stream *stream)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        stream_stop(stream);
}

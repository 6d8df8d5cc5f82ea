#include "src/cli/run.h"

#include "probe/base/path.h"
#include "probe/base/signals.h"
#include "src/symbols/chip_names.h"

#include <poll.h>
#include <stdio.h>

static const struct snapshot *wait_for_snapshot(struct session *session)
{
    for (;;) {
        const struct snapshot *snapshot = session_take(session);
        if (snapshot)
            return snapshot;
        const bool stopping = signals_caught();
        if (stopping)
            session_stop(session);
        struct pollfd watched[] = {{.fd = session_fd(session), .events = POLLIN},
                                   {.fd = signals_fd(), .events = POLLIN}};
        poll(watched, stopping ? 1 : 2, -1);
    }
}

bool run_session(struct session *session, snapshot_handler *handle, void *context, struct error *error)
{
    bool going = true, fine = true;
    while (going && fine) {
        const struct snapshot *snapshot = wait_for_snapshot(session);
        going = snapshot->state != CAPTURE_ENDED;
        if (signals_caught())
            session_stop(session);
        if (snapshot->state == CAPTURE_WAITING && snapshot->stalled)
            tell_trouble(snapshot->status);
        if (going || snapshot->has_trace)
            fine = handle(context, snapshot, session_image_store(session), error);
        snapshot_release(snapshot);
    }
    return fine && session_succeeded(session, error);
}

bool run_to_end(struct session_options options, snapshot_handler *handle, void *context, struct error *error)
{
    options.pace = PACE_COMMAND;
    struct session *session = session_open(&options, error);
    if (!session)
        return false;
    const bool fine = run_session(session, handle, context, error);
    /* Output that ended early must not hide a recording that failed. */
    const bool recorded = session_finish(session, error);
    session_close(session);
    return fine && recorded;
}

static bool keep_last(void *context, const struct snapshot *snapshot, struct image_store *store,
                      struct error *error)
{
    struct whole_input *input = context;
    (void)error;
    input->store = store;
    if (snapshot->state == CAPTURE_ENDED)
        input->snapshot = snapshot_retain(snapshot);
    return true;
}

bool whole_input_read(struct whole_input *input, struct session_options options, struct error *error)
{
    options.pace = PACE_COMMAND;
    *input = (struct whole_input){.session = session_open(&options, error)};
    if (!input->session)
        return false;
    const bool fine = run_session(input->session, keep_last, input, error);
    if (!session_finish(input->session, error) || !fine)
        return false;
    if (signals_caught() && !options.reader.follow && path_is_plain_file(options.reader.input))
        return error_set(error, "stopped before the end of %s, so there is no result.",
                         path_name(options.reader.input));
    return input->snapshot || error_set(error, "no trace came. itmtop doctor finds out why.");
}

void whole_input_close(const struct whole_input *input)
{
    snapshot_release(input->snapshot);
    if (input->session)
        session_close(input->session);
}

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

struct preview {
    const struct trigger_options *triggers;
    bool refused;
    struct error refusal;
};

/* Reads on while the triggers do not suit the trace, since a clock or a handler may come later. */
static bool check_triggers(void *context, const struct snapshot *snapshot, struct image_store *store,
                           struct error *error)
{
    struct preview *preview = context;
    (void)error;
    if (!snapshot->has_trace)
        return true;
    preview->refused = !trigger_options_suit(preview->triggers, snapshot,
                                             chip_names_firmware(store, snapshot->image), &preview->refusal);
    return preview->refused;
}

bool run_trigger_preview(struct session_options options, struct error *error)
{
    struct preview preview = {.triggers = &options.pipeline.triggers};
    struct error failure = {0};
    if (options.reader.follow || !path_is_plain_file(options.reader.input))
        return true;
    options.recording.path = NULL;
    if (!run_to_end(options, check_triggers, &preview, &failure) && failure.kind == ERROR_USAGE) {
        *error = failure;
        return false;
    }
    if (!preview.refused || signals_caught())
        return true;
    *error = preview.refusal;
    return false;
}

struct recording {
    struct session *session;
    struct progress progress;
    char summary[160];
};

static bool show_recording(void *context, const struct snapshot *snapshot, struct image_store *store,
                           struct error *error)
{
    struct recording *recording = context;
    const struct duration length = snapshot->total.length;
    const bool timed = length.certainty != FIGURE_UNKNOWN;
    (void)store;
    (void)error;
    snprintf(recording->summary, sizeof recording->summary, "%s of trace%s%s, in a file of %s",
             progress_size(snapshot->total.bytes).text, timed ? " over " : "",
             timed ? format_duration(length, (struct format_style){.ascii = true}).text : "",
             progress_size(session_recorded_size(recording->session)).text);
    if (snapshot->state == CAPTURE_ENDED) {
        progress_clear(&recording->progress);
        print_warnings(&snapshot->total);
    } else if (snapshot->has_trace) {
        progress_show(&recording->progress, "Recording: %s", recording->summary);
    }
    return true;
}

bool run_recording(struct session_options options, struct error *error)
{
    struct recording recording = {.progress = progress_begin()};
    options.pace = PACE_COMMAND;
    options.pipeline.interval = recording.progress.on_terminal ? PROGRESS_SECONDS : 0;
    recording.session = session_open(&options, error);
    if (!recording.session)
        return false;
    const bool fine = run_session(recording.session, show_recording, &recording, error);
    const bool has_elf =
        !options.recording.no_elf && image_store_firmware(session_image_store(recording.session), 0);
    session_close(recording.session);
    if (fine)
        tell_userf("wrote %.700s: %s, with %s.", options.recording.path, recording.summary,
                   has_elf ? "the firmware" : "no ELF");
    return fine;
}

#include "src/cli/run.h"
#include "src/cmd/command.h"

#include <stdio.h>

struct recording {
    struct session *session;
    struct progress progress;
    char summary[160];
};

static void summarise(struct recording *recording, const struct snapshot *snapshot)
{
    const struct duration length = snapshot->total.length;
    const bool timed = length.certainty != FIGURE_UNKNOWN;
    snprintf(recording->summary, sizeof recording->summary, "%s of trace%s%s, in a file of %s",
             progress_size(snapshot->total.bytes).text, timed ? " over " : "",
             timed ? format_duration(length, (struct format_style){.ascii = true}).text : "",
             progress_size(session_recorded_size(recording->session)).text);
}

static bool watch(void *context, const struct snapshot *snapshot, struct image_store *store,
                  struct error *error)
{
    struct recording *recording = context;
    (void)store;
    (void)error;
    summarise(recording, snapshot);
    if (snapshot->state == CAPTURE_ENDED) {
        progress_clear(&recording->progress);
        print_warnings(&snapshot->total);
    } else if (snapshot->has_trace) {
        progress_show(&recording->progress, "Recording: %s", recording->summary);
    }
    return true;
}

static bool run_record(const struct options *options, struct error *error)
{
    struct session_options wanted = options->session;
    if (!wanted.recording.path)
        return error_usage(error, "record wants a file to write, as in -o run.itmtop.");
    struct recording recording = {.progress = progress_begin()};
    wanted.pace = PACE_COMMAND;
    wanted.pipeline.interval = recording.progress.on_terminal ? PROGRESS_SECONDS : 0;
    recording.session = session_open(&wanted, error);
    if (!recording.session)
        return false;
    const bool fine = run_session(recording.session, watch, &recording, error);
    const bool has_elf =
        !wanted.recording.no_elf && image_store_firmware(session_image_store(recording.session), 0);
    session_close(recording.session);
    if (fine) {
        char line[sizeof(struct error)];
        snprintf(line, sizeof line, "wrote %.700s: %s, with %s.", wanted.recording.path, recording.summary,
                 has_elf ? "the firmware" : "no ELF");
        tell_user(line);
    }
    return fine;
}

const struct command record_command = {
    .name = "record",
    .summary = "Write a recording, which holds the trace and the firmware",
    .groups = OPTIONS_TRACE | OPTIONS_RECORD,
    .run = run_record,
};

#include "probe/base/host.h"
#include "src/cmd/command.h"
#include "src/cmd/run.h"
#include "src/report/format.h"

#include <stdio.h>
#include <unistd.h>

#define PROGRESS_SECONDS 0.25

enum {
    PROGRESS_WIDTH = 72
};

struct progress {
    struct session *session;
    bool on_terminal, shown;
    uint64_t shown_ns;
    char summary[160];
};

static struct formatted size_text(uint64_t bytes)
{
    struct formatted size;
    const bool large = bytes >= 1000000;
    snprintf(size.text, sizeof size.text, "%.1f %s", (double)bytes / (large ? 1e6 : 1e3),
             large ? "MB" : "kB");
    return size;
}

static void summarise(struct progress *progress, const struct snapshot *snapshot)
{
    const struct duration length = snapshot->total.length;
    const bool timed = length.certainty != FIGURE_UNKNOWN;
    snprintf(progress->summary, sizeof progress->summary, "%s of trace%s%s, in a file of %s",
             size_text(snapshot->total.bytes).text, timed ? " over " : "",
             timed ? format_duration(length, (struct format_style){.ascii = true}).text : "",
             size_text(session_recorded_size(progress->session)).text);
}

/* The cursor goes back to the start of the line, so that any message takes its place. */
static void show(struct progress *progress, const char *text)
{
    if (*text || progress->shown)
        fprintf(stderr, "%-*.*s\r", PROGRESS_WIDTH, PROGRESS_WIDTH, text);
    progress->shown = *text;
    progress->shown_ns = host_now_ns();
}

static bool watch(void *context, const struct snapshot *snapshot, struct catalog *catalog,
                  struct error *error)
{
    struct progress *progress = context;
    (void)catalog;
    (void)error;
    summarise(progress, snapshot);
    if (snapshot->state == CAPTURE_ENDED) {
        show(progress, "");
        print_warnings(&snapshot->total);
    } else if (progress->on_terminal && snapshot->has_trace &&
               (double)(host_now_ns() - progress->shown_ns) >= PROGRESS_SECONDS * 1e9 / 2) {
        char line[sizeof progress->summary + 16];
        snprintf(line, sizeof line, "Recording: %s", progress->summary);
        show(progress, line);
    }
    return true;
}

static bool run_record(const struct options *options, struct error *error)
{
    struct session_options wanted = options->session;
    if (!wanted.recording.path)
        return error_usage(error, "record wants a file to write, as in -o run.itmtop.");
    struct progress progress = {.on_terminal = isatty(STDERR_FILENO)};
    wanted.pace = PACE_COMMAND;
    wanted.pipeline.interval = progress.on_terminal ? PROGRESS_SECONDS : 0;
    progress.session = session_open(&wanted, error);
    if (!progress.session)
        return false;
    const bool fine = run_session(progress.session, watch, &progress, error);
    const bool has_elf = !wanted.recording.no_elf && catalog_firmware(session_catalog(progress.session), 0);
    session_close(progress.session);
    if (fine) {
        char line[sizeof(struct error)];
        snprintf(line, sizeof line, "wrote %.700s: %s, with %s.", wanted.recording.path, progress.summary,
                 has_elf ? "the firmware" : "no ELF");
        tell_user(line);
    }
    return fine;
}

const struct command record_command = {
    .name = "record",
    .summary = "Write a recording, which holds the trace and the firmware",
    .option_groups = OPTIONS_TRACE | OPTIONS_RECORD,
    .run = run_record,
};

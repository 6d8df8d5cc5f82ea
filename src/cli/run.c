#include "src/cli/run.h"

#include "probe/base/path.h"
#include "probe/base/signals.h"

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

bool run_open(struct run *run, struct session_options options, struct error *error)
{
    options.pace = PACE_COMMAND;
    run->session = session_open(&options, error);
    if (!run->session)
        return false;
    run->store = session_image_store(run->session);
    if (run->stopped) /* by a sink, before session_open() had returned */
        session_stop(run->session);
    return true;
}

void run_keep_exception_trace(struct session_options *options)
{
    if (options->reader.target.monitor == MONITOR_AUTO)
        options->reader.target.monitor = MONITOR_OFF;
}

void tell_of_monitor(const struct figures *total)
{
    if (total->monitored)
        tell_user("While the monitor was awake, interrupts were not traced, so this has none from then. "
                  "itmtop report has their sums. To trace them, capture with --monitor off.");
}

bool run_next(struct run *run)
{
    if (run->snapshot && run->snapshot->state == CAPTURE_ENDED)
        return false;
    snapshot_release(run->snapshot);
    const struct snapshot *snapshot = run->snapshot = wait_for_snapshot(run->session);
    if (signals_caught())
        session_stop(run->session);
    if (snapshot->state == CAPTURE_WAITING && snapshot->stalled)
        tell_trouble(snapshot->status);
    return snapshot->state != CAPTURE_ENDED || snapshot->has_trace;
}

bool run_to_end(struct run *run)
{
    while (run_next(run))
        continue;
    return run->snapshot->has_trace;
}

void run_print_report(const struct run *run, bool of_window, struct text_report_options options)
{
    const struct snapshot *first = run->snapshot, *second = first->second_core;
    text_report_print(stdout, first, of_window ? &first->window : &first->total, run->store, options);
    if (!second || !second->has_trace)
        return;
    options.faults_told = 0;
    putchar('\n');
    text_report_print(stdout, second, of_window ? &second->window : &second->total,
                      session_second_store(run->session), options);
}

bool run_end(struct run *run, bool fine, struct error *error)
{
    if (!run->session)
        return false;
    fine = fine && session_succeeded(run->session, error);
    /* Output that ended early must not hide a recording that failed. */
    return session_finish(run->session, error) && fine;
}

bool run_finish(struct run *run, bool fine, struct error *error)
{
    fine = run_end(run, fine, error);
    run_close(run);
    return fine;
}

bool run_read_whole(struct run *run, struct session_options options, struct error *error)
{
    if (!run_open(run, options, error))
        return false;
    const bool has_trace = run_to_end(run);
    if (!run_end(run, true, error))
        return false;
    if (signals_caught() && !options.reader.follow && path_is_plain_file(options.reader.input))
        return error_set(error, "stopped before the end of %s, so there is no result.",
                         path_name(options.reader.input));
    return has_trace || error_set(error, "no trace came. itmtop doctor finds out why.");
}

void run_close(struct run *run)
{
    snapshot_release(run->snapshot);
    if (run->session)
        session_close(run->session);
}

void run_stop(struct run *run)
{
    if (!atomic_exchange(&run->stopped, true) && run->session)
        session_stop(run->session);
}

void run_check_output(struct run *run)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        run_stop(run);
}

bool run_recording(struct session_options options, struct error *error)
{
    struct run run = {0};
    struct progress progress = progress_begin();
    char summary[160] = "";
    options.pipeline.interval = progress.on_terminal ? PROGRESS_SECONDS : 0;
    if (!run_open(&run, options, error))
        return false;
    while (run_next(&run)) {
        const struct figures *total = &run.snapshot->total;
        const bool timed = total->length.certainty != FIGURE_UNKNOWN;
        snprintf(summary, sizeof summary, "%s of trace%s%s, in a file of %s",
                 progress_size(total->bytes).text, timed ? " over " : "",
                 timed ? format_duration(total->length, (struct format_style){.ascii = true}).text : "",
                 progress_size(session_recorded_size(run.session)).text);
        if (run.snapshot->state == CAPTURE_ENDED) {
            progress_clear(&progress);
            print_warnings(total);
        } else if (run.snapshot->has_trace) {
            progress_show(&progress, "Recording: %s", summary);
        }
    }
    const bool has_elf = !options.recording.no_elf && image_store_firmware(run.store, 0);
    if (!run_finish(&run, true, error))
        return false;
    tell_userf("wrote %.700s: %s, with %s.", options.recording.path, summary,
               has_elf ? "the firmware" : "no ELF");
    return true;
}

bool run_trigger_preview(struct session_options options, struct error *error)
{
    struct run run = {0};
    struct error failure = {0};
    bool suited = false, refused = false;
    if (options.reader.follow || !path_is_plain_file(options.reader.input))
        return true;
    options.recording.path = NULL;
    const bool opened = run_open(&run, options, &failure);
    /* Reads on while the triggers do not suit the trace, since a clock or a handler may come later. */
    while (opened && !suited && run_next(&run)) {
        if (!run.snapshot->has_trace)
            continue;
        suited = trigger_options_suit(&options.pipeline.triggers, run.snapshot,
                                      image_store_names(run.store, run.snapshot->build), error);
        refused = !suited;
    }
    if (!run_finish(&run, !suited, &failure) && failure.kind == ERROR_USAGE) {
        *error = failure;
        return false;
    }
    return !refused || signals_caught();
}

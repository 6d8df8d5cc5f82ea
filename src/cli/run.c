#include "src/cli/run.h"

#include "probe/base/host.h"
#include "probe/base/memory.h"
#include "probe/base/signals.h"
#include "probe/base/text.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

void tell_user(const char *text)
{
    fputs("itmtop: ", stderr);
    for (const char *line = text; *line;) {
        char part[sizeof(struct error)];
        const size_t length = strcspn(line, "\n");
        snprintf(part, sizeof part, "%.*s", (int)length, line);
        text_print(stderr, part, !text_locale_is_utf8());
        line += length + (line[length] != '\0');
        fputs(*line ? "\n  " : "", stderr);
    }
    fputc('\n', stderr);
}

void tell_trouble(const char *text)
{
    static char told[sizeof(struct error)];
    if (strcmp(told, text) != 0)
        tell_user(text);
    text_copy(told, sizeof told, text);
}

void print_warnings(const struct figures *figures)
{
    for (size_t i = 0; i < figures->diagnostic_count; i++)
        if (figures->diagnostics[i].severity == SEVERITY_WARNING)
            tell_user(figures->diagnostics[i].message);
}

void print_drops(const struct figures *figures)
{
    static const char *const codes[] = {"ring-drop", "stopped", "garbled"};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        const struct diagnostic *diagnostic = figures_diagnostic(figures, codes[i]);
        if (diagnostic)
            tell_user(diagnostic->message);
    }
}

bool finish_output(struct error *error)
{
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    /* Whoever closes a pipe, as head does, has all that they want. */
    struct pollfd output = {.fd = fileno(stdout), .events = POLLOUT};
    const int cause = errno;
    if (cause == EPIPE || (poll(&output, 1, 0) == 1 && output.revents & POLLERR)) {
        *error = (struct error){.kind = ERROR_CLOSED_PIPE};
        return false;
    }
    return error_set(error, "cannot write the output: %s. Check the disk's free space.",
                     cause ? errno_text(cause).text : "a write failed");
}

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

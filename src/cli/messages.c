#include "src/cli/messages.h"

#include "probe/base/host.h"
#include "probe/base/text.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PROGRESS_WIDTH 72 /* columns */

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

void tell_userf(const char *format, ...)
{
    char text[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tell_user(text);
}

void tell_trouble(const char *text)
{
    static char told[sizeof(struct error)];
    if (strcmp(told, text) != 0)
        tell_user(text);
    text_copy(told, sizeof told, text);
}

void print_warnings_except(const struct figures *figures, const char *code)
{
    for (size_t i = 0; i < figures->diagnostic_count; i++)
        if (figures->diagnostics[i].severity == SEVERITY_WARNING &&
            !(code && strcmp(figures->diagnostics[i].code, code) == 0))
            tell_user(figures->diagnostics[i].message);
}

void print_warnings(const struct figures *figures)
{
    print_warnings_except(figures, NULL);
}

void print_diagnostic(const struct figures *figures, const char *code)
{
    const struct diagnostic *diagnostic = figures_diagnostic(figures, code);
    if (diagnostic)
        tell_user(diagnostic->message);
}

void print_drops(const struct figures *figures)
{
    print_diagnostic(figures, "ring-drop");
    print_diagnostic(figures, "stopped");
    print_diagnostic(figures, "garbled");
}

bool finish_output(struct error *error)
{
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    /* A reader that closes the pipe, as head does, is no failure. */
    struct pollfd output = {.fd = fileno(stdout), .events = POLLOUT};
    const int cause = errno;
    if (cause == EPIPE || (poll(&output, 1, 0) == 1 && output.revents & POLLERR)) {
        *error = (struct error){.kind = ERROR_CLOSED_PIPE};
        return false;
    }
    return error_set(error, "cannot write the output: %s. Check the disk's free space.",
                     cause ? errno_text(cause).text : "a write failed");
}

struct progress progress_begin(void)
{
    return (struct progress){.on_terminal = isatty(STDERR_FILENO)};
}

/* The cursor goes back to the start of the line, so that any message takes its place. */
static void show(struct progress *progress, const char *text)
{
    fprintf(stderr, "%-*.*s\r", PROGRESS_WIDTH, PROGRESS_WIDTH, text);
    progress->shown = *text;
    progress->shown_ns = host_now_ns();
}

void progress_show(struct progress *progress, const char *format, ...)
{
    if (!progress->on_terminal || (double)(host_now_ns() - progress->shown_ns) < PROGRESS_SECONDS * 1e9 / 2)
        return;
    char text[PROGRESS_WIDTH + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    show(progress, text);
}

void progress_clear(struct progress *progress)
{
    if (progress->shown)
        show(progress, "");
}

struct formatted progress_size(uint64_t bytes)
{
    struct formatted size;
    const bool large = bytes >= 1000000;
    snprintf(size.text, sizeof size.text, "%.1f %s", (double)bytes / (large ? 1e6 : 1e3),
             large ? "MB" : "kB");
    return size;
}

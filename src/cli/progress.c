#include "src/cli/progress.h"

#include "probe/base/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PROGRESS_WIDTH = 72
};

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

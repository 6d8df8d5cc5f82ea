#include "probe/sources/source.h"

#include "probe/base/memory.h"
#include "probe/base/path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct source_ops *const kinds[] = {
    &replay_source, /* first, as it goes by content */
    &file_source,   &pipe_source, &serial_source, &tcp_source, &debug_source,
};

static void list_kinds(struct error *error)
{
    error_set(error, "%s -i takes %s", error->message, kinds[0]->syntax);
    for (size_t i = 1; i < COUNT_OF(kinds); i++)
        error_set(error, "%s, %s%s", error->message, i + 1 == COUNT_OF(kinds) ? "or " : "", kinds[i]->syntax);
}

static void explain_unclaimed(const char *input, struct error *error)
{
    struct stat status;
    if (!path_stat(input, &status)) {
        const int number = errno;
        path_explain(input, number, error);
        /* It may not be meant as a path at all. */
        if (number == ENOENT && !strchr(input, '/')) {
            error_set(error, "%s;", error->message);
            list_kinds(error);
        }
        return;
    }
    error_set(error, "%s is %s:", path_name(input),
              S_ISDIR(status.st_mode) ? "a directory" : "not a source of trace");
    list_kinds(error);
}

struct source *source_open(const struct reader_options *options, char label[MESSAGE_TEXT_SIZE],
                           struct error *error)
{
    if (!options->input)
        return debug_source.open(options, label, error);
    if (options->target.uart && !debug_source.claims(options->input)) {
        error_usage(error, "--uart goes with a probe or OpenOCD, which sets up the target. To only read the "
                           "port, give it to -i.");
        return NULL;
    }
    snprintf(label, MESSAGE_TEXT_SIZE, "%s", options->input);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i]->claims(options->input))
            return kinds[i]->open(options, label, error);
    explain_unclaimed(options->input, error);
    return NULL;
}

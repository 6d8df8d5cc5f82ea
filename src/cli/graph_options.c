#include "src/cli/graph_options.h"

#include <string.h>

static bool take_port(struct options *options, enum setting key, const char *argument)
{
    uint64_t port;
    if (!parse_unsigned(argument, 255, &port))
        return false;
    settings_set(&options->session.reader.settings, key, port);
    return true;
}

// NOLINTBEGIN(readability-non-const-parameter): the table fixes the type
bool take_call_port(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return take_port(options, SETTING_CALL_PORT, argument);
}

bool take_span_port(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return take_port(options, SETTING_SPAN_PORT, argument);
}

bool take_graph_function(struct options *options, char *argument, struct error *error)
{
    if (options->graph.under)
        return error_usage(error, "-g can be given only once.");
    options->graph.under = argument;
    return *argument;
}

bool take_graph_depth(struct options *options, char *argument, struct error *error)
{
    uint64_t depth = 0;
    (void)error;
    const bool fine = parse_unsigned(argument, UINT32_MAX, &depth) && depth;
    options->graph.depth = (unsigned)depth;
    return fine;
}

/* A bare number would be seconds, which nobody means here. */
bool take_min_duration(struct options *options, char *argument, struct error *error)
{
    (void)error;
    return parse_time_span(argument, &options->graph.shortest) &&
           (options->graph.shortest.amount == 0 || argument[strspn(argument, "0123456789.")]);
}
// NOLINTEND(readability-non-const-parameter)

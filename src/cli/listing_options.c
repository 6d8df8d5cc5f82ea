#include "src/cli/listing_options.h"

// NOLINTBEGIN(readability-non-const-parameter): the table fixes the type
bool take_last(struct options *options, char *argument, struct error *error)
{
    uint64_t count = 0;
    (void)error;
    const bool fine = parse_unsigned(argument, HISTORY_LAST_LIMIT, &count) && count;
    options->listing.samples.last = (size_t)count;
    return fine;
}

bool take_listed_port(struct options *options, char *argument, struct error *error)
{
    uint64_t port = 0;
    if (options->listing.has_port)
        return error_usage(error, "--port can be given only once. For several ports, give --dir.");
    options->listing.has_port = parse_unsigned(argument, UINT8_MAX, &port);
    options->listing.port = (uint8_t)port;
    return options->listing.has_port;
}

bool take_port_folder(struct options *options, char *argument, struct error *error)
{
    (void)error;
    options->listing.folder = argument;
    return *argument;
}
// NOLINTEND(readability-non-const-parameter)

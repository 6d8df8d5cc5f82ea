#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/listing/listing.h"

struct decode_options {
    bool exceptions;
};

struct decode_run {
    struct stream stream;
    struct listing listing;
    struct exception_listing exceptions;
    bool only_exceptions;
};

static void list_events(void *context, const struct event_batch *batch)
{
    struct decode_run *run = context;
    if (run->only_exceptions)
        exception_listing_print(&run->exceptions, stdout, batch);
    else
        listing_print(&run->listing, stdout, batch);
    stream_check_output(&run->stream);
}

static bool finish(void *context, const struct snapshot *snapshot, struct image_store *store,
                   struct error *error)
{
    const struct decode_run *run = context;
    const struct diagnostic *streams = figures_diagnostic(&snapshot->total, "several-streams");
    const struct diagnostic *none = figures_diagnostic(&snapshot->total, "no-exceptions");
    (void)store;
    (void)error;
    print_drops(&snapshot->total);
    if (streams)
        tell_user(streams->message);
    if (none && run->only_exceptions)
        tell_user(none->message);
    return true;
}

static bool run_decode(const struct options *options, struct error *error)
{
    const struct decode_options *own = options->own;
    if (options->json && !own->exceptions)
        return error_usage(error, "decode has --json only with --exceptions.");
    struct decode_run run = {.exceptions.json = options->json, .only_exceptions = own->exceptions};
    struct session_options wanted = options->session;
    wanted.pipeline.sink = (struct batch_sink){.take = list_events, .context = &run, .every_packet = true};
    return stream_run(&run.stream, wanted, finish, &run, error);
}

static const struct option_row rows[] = {
    {"exceptions", 0, OPTIONS_OWN, NULL, "only entries, exits and returns, nested",
     STORED_IN(struct decode_options, exceptions)},
    {0},
};

const struct command decode_command = {
    .name = "decode",
    .summary = "A line for each packet, with its offset and time",
    .groups = OPTIONS_TRACE | OPTIONS_JSON,
    .rows = rows,
    .own_size = sizeof(struct decode_options),
    .run = run_decode,
};

#include "src/cli/run.h"
#include "src/cmd/command.h"

static bool run_record(const struct options *options, struct error *error)
{
    if (!options->session.recording.path)
        return error_usage(error, "record wants a file to write, as in -o run.itmtop.");
    return run_recording(options->session, error);
}

const struct command record_command = {
    .name = "record",
    .summary = "Write a recording, which holds the trace and the firmware",
    .groups = OPTIONS_TRACE | OPTIONS_RECORD | OPTIONS_CORES,
    .run = run_record,
};

#include "src/cmd/command.h"
#include "src/doctor/doctor.h"

static bool run_probes(const struct options *options, struct error *error)
{
    return doctor_list_probes(options->json, error);
}

const struct command probes_command = {
    .name = "probes",
    .summary = "List the debug probes on USB",
    .groups = OPTIONS_JSON,
    .run = run_probes,
};

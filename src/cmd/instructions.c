#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/listing/instruction_listing.h"

/* Windows only bring the output up to date. */
#define FLUSH_SECONDS 0.2

static bool list(struct run *run, struct instruction_listing *listing, struct error *error)
{
    struct error remark = {0};
    while (run_next(run))
        run_check_output(run);
    if (!run->snapshot->has_trace || run->snapshot->status[0])
        return true;
    instruction_listing_end(listing, &remark);
    if (!finish_output(error))
        return false;
    if (remark.message[0])
        tell_user(remark.message);
    return true;
}

static bool run_instructions(const struct options *options, struct error *error)
{
    struct listing_choices own = *(const struct listing_choices *)options->own;
    struct session_options wanted = options->session;
    if (own.packets && own.counts)
        return error_usage(error, "--packets and --counts do not go together.");
    if (wanted.pipeline.from.amount > 0 || wanted.pipeline.to.amount > 0)
        return error_usage(error, "instruction trace has no times, so --time cannot cut it.");
    own.json = options->json;
    struct instruction_listing *listing = instruction_listing_new(stdout, own);
    struct run run = {0};
    run_keep_exception_trace(&wanted);
    wanted.reader.target.instructions.are_needed = true;
    if (wanted.reader.target.instructions.when == INSTRUCTIONS_AUTO)
        wanted.reader.target.instructions.when = INSTRUCTIONS_ON;
    wanted.pipeline.interval = FLUSH_SECONDS;
    wanted.pipeline.instruction_sink = instruction_listing_sink(listing);
    const bool fine = run_finish(&run, run_open(&run, wanted, error) && list(&run, listing, error), error);
    instruction_listing_free(listing);
    return fine;
}

static const struct option_row rows[] = {
    {"counts", 0, OPTIONS_OWN, NULL, "how often each line ran, and each branch went each way",
     STORED_IN(struct listing_choices, counts)},
    {"packets", 0, OPTIONS_OWN, NULL, "the ETM's packets, which need no ELF file",
     STORED_IN(struct listing_choices, packets)},
    {0},
};

const struct command instructions_command = {
    .name = "instructions",
    .summary = "Each instruction that ran, from the trace of an ETM or an MTB",
    .groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_RECORD,
    .rows = rows,
    .own_size = sizeof(struct listing_choices),
    .run = run_instructions,
};

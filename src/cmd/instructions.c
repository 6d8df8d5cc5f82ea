#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/listing/instruction_listing.h"

struct instructions_state {
    struct run run;
    struct instruction_listing *listing;
};

static void list_bytes(void *context, const struct link_bytes *bytes)
{
    struct instructions_state *state = context;
    if (!instruction_listing_take(state->listing, bytes))
        run_stop(&state->run);
    run_check_output(&state->run);
}

static bool finish(const struct instructions_state *state, struct error *error)
{
    struct error remark = {0};
    if (!instruction_listing_end(state->listing, &remark, error) || !finish_output(error))
        return false;
    if (remark.message[0])
        tell_user(remark.message);
    return true;
}

static bool run_instructions(const struct options *options, struct error *error)
{
    struct instruction_options own = *(const struct instruction_options *)options->own;
    struct session_options wanted = options->session;
    if (own.packets && own.counts)
        return error_usage(error, "--packets and --counts do not go together.");
    if (wanted.pipeline.from.amount > 0 || wanted.pipeline.to.amount > 0)
        return error_usage(error, "instruction trace has no times, so --time cannot cut it.");
    own.json = options->json;
    own.stream = (uint8_t)settings_get(&wanted.reader.settings, SETTING_STREAM, 0);
    struct instructions_state state = {.listing = instruction_listing_new(stdout, own)};
    run_keep_exception_trace(&wanted);
    wanted.pipeline.link_sink = (struct link_sink){list_bytes, &state};
    bool fine = run_open(&state.run, wanted, error) && (!run_to_end(&state.run) || finish(&state, error));
    fine = run_finish(&state.run, fine, error);
    instruction_listing_free(state.listing);
    return fine;
}

static const struct option_row rows[] = {
    {"counts", 0, OPTIONS_OWN, NULL, "how often each line ran, and each branch went each way",
     STORED_IN(struct instruction_options, counts)},
    {"packets", 0, OPTIONS_OWN, NULL, "the ETM's packets, which need no ELF file",
     STORED_IN(struct instruction_options, packets)},
    {0},
};

const struct command instructions_command = {
    .name = "instructions",
    .summary = "Each instruction that ran, from the trace of an ETM",
    .groups = OPTIONS_TRACE | OPTIONS_JSON,
    .rows = rows,
    .own_size = sizeof(struct instruction_options),
    .run = run_instructions,
};

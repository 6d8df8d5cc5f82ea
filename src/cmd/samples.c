#include "src/cli/run.h"
#include "src/cli/stream.h"
#include "src/cmd/command.h"
#include "src/listing/sample_history.h"
#include "src/query/share_words.h"

struct sampling {
    struct stream stream;
    const struct options *options;
    struct step_namer namer;
    struct sample_history *history;
};

static void list_steps(void *context, const struct step *steps, size_t count)
{
    struct sampling *sampling = context;
    if (!sample_history_take(sampling->history, steps, count))
        stream_stop(&sampling->stream);
    stream_check_output(&sampling->stream);
}

static bool finish(void *context, const struct snapshot *snapshot, struct image_store *store,
                   struct error *error)
{
    const struct sampling *sampling = context;
    const struct figures *total = &snapshot->total;
    const struct diagnostic *none = figures_diagnostic(total, "no-samples");
    struct selected selected;
    if (snapshot_is_saved(snapshot))
        return error_set(
            error, "A saved snapshot has figures and no trace. Its timeline shows the samples that it kept.");
    sample_history_end(sampling->history);
    if (!finish_output(error))
        return false;
    print_warnings(total);
    if (!total->packets[PACKETS_PC_SAMPLE] && !total->packets[PACKETS_SLEEP_SAMPLE] &&
        !total->packets[PACKETS_PROHIBITED_SAMPLE])
        return error_set(
            error, "%s",
            none && !total->polled_addresses
                ? none->message
                : "No PC sample came over SWO, and those that are polled have no time or context.");
    if (!selection_resolve(&sampling->options->selection, snapshot, store, &selected, error))
        return false;
    const struct share_words words = share_words_of_samples(total, store, &selected);
    if (words.marked)
        tell_user(words.text);
    return true;
}

static bool run_samples(const struct options *options, struct error *error)
{
    struct sampling sampling = {.options = options};
    struct history_options listing = options->listing.samples;
    struct session_options wanted = options->session;
    listing.json = options->json;
    sampling.history = sample_history_new(stdout, &listing, &options->selection, &sampling.namer);
    wanted.pipeline.step_sink = (struct step_sink){list_steps, &sampling};
    wanted.pipeline.namer = &sampling.namer;
    const bool fine = stream_run(&sampling.stream, wanted, finish, &sampling, error);
    sample_history_free(sampling.history);
    return fine;
}

const struct command samples_command = {
    .name = "samples",
    .summary = "The PC samples in order, each with its time and context",
    .option_groups = OPTIONS_TRACE | OPTIONS_SAMPLES | OPTIONS_SELECTION | OPTIONS_JSON,
    .run = run_samples,
};

#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/listing/sample_history.h"
#include "src/query/share_words.h"

struct samples_run {
    struct stream stream;
    const struct options *options;
    struct step_namer namer;
    struct sample_history *history;
};

static void list_steps(void *context, const struct step *steps, size_t count)
{
    struct samples_run *run = context;
    if (!sample_history_take(run->history, steps, count))
        stream_stop(&run->stream);
    stream_check_output(&run->stream);
}

static bool finish(void *context, const struct snapshot *snapshot, struct image_store *store,
                   struct error *error)
{
    const struct samples_run *run = context;
    const struct figures *total = &snapshot->total;
    const struct diagnostic *none = figures_diagnostic(total, "no-samples");
    struct selected selected;
    if (snapshot_is_saved(snapshot))
        return error_set(
            error, "A saved snapshot has figures and no trace. Its timeline shows the samples that it kept.");
    sample_history_end(run->history);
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
    if (!selection_resolve(&run->options->selection, snapshot, store, &selected, error))
        return false;
    const struct share_words words = share_words_of_samples(total, store, &selected);
    if (words.marked)
        tell_user(words.text);
    return true;
}

static bool run_samples(const struct options *options, struct error *error)
{
    struct samples_run run = {.options = options};
    struct history_options listing = *(const struct history_options *)options->own;
    struct session_options wanted = options->session;
    listing.json = options->json;
    run.history = sample_history_new(stdout, &listing, &options->selection, &run.namer);
    wanted.pipeline.step_sink = (struct step_sink){list_steps, &run};
    wanted.pipeline.namer = &run.namer;
    const bool fine = stream_run(&run.stream, wanted, finish, &run, error);
    sample_history_free(run.history);
    return fine;
}

static bool take_last(const struct argument *given)
{
    struct history_options *own = given->options->own;
    uint64_t count = 0;
    const bool fine = parse_unsigned(given->text, HISTORY_LAST_LIMIT, &count) && count;
    own->last = (size_t)count;
    return fine;
}

static const struct option_row rows[] = {
    {"interrupts", 0, OPTIONS_OWN, NULL, "keep those that fell in interrupts",
     STORED_IN(struct history_options, interrupts)},
    {"threads", 0, OPTIONS_OWN, NULL, "keep those that fell in thread mode",
     STORED_IN(struct history_options, threads)},
    {"numeric", 'n', OPTIONS_OWN, NULL, "bare addresses, with no symbols",
     STORED_IN(struct history_options, numeric)},
    {"last", 0, OPTIONS_OWN, "N", "only the last N before a fault or the end", "a number from 1 to 1000000",
     .take = take_last},
    {0},
};

const struct command samples_command = {
    .name = "samples",
    .summary = "The PC samples in order, each with its time and context",
    .groups = OPTIONS_TRACE | OPTIONS_SELECTION | OPTIONS_JSON,
    .rows = rows,
    .own_size = sizeof(struct history_options),
    .run = run_samples,
};

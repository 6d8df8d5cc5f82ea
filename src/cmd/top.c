#include "probe/base/host.h"
#include "probe/base/path.h"
#include "probe/base/signals.h"
#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/report/text_report.h"
#include "src/symbols/chip_names.h"
#include "ui/ui.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    BATCH_ROWS = 20
};

struct batch {
    bool lines;
    uint64_t windows; /* printed so far */
};

static void tell_of_skipped(uint64_t windows)
{
    char line[128];
    snprintf(line, sizeof line, "The output was blocked, so %" PRIu64 " %s not printed. Capture went on.",
             windows, windows == 1 ? "window was" : "windows were");
    tell_user(line);
}

static bool print_window(void *context, const struct snapshot *snapshot, struct image_store *store,
                         struct error *error)
{
    struct batch *batch = context;
    if (snapshot->windows == batch->windows)
        return true;
    const uint64_t skipped = snapshot->windows - batch->windows - 1;
    batch->windows = snapshot->windows;
    if (!snapshot->has_trace)
        return true;
    if (skipped && !snapshot_is_saved(snapshot))
        tell_of_skipped(skipped);
    text_report_print(stdout, snapshot, &snapshot->window, store,
                      (struct text_report_options){.lines = batch->lines, .most_rows = BATCH_ROWS});
    putchar('\n');
    return finish_output(error);
}

struct preview {
    const struct trigger_options *triggers;
    bool refused;
    struct error refusal;
};

/* It reads on while they do not suit, since a clock or a handler may come later. */
static bool judge_triggers(void *context, const struct snapshot *snapshot, struct image_store *store,
                           struct error *error)
{
    struct preview *preview = context;
    (void)error;
    if (!snapshot->has_trace)
        return true;
    preview->refused = !trigger_options_suit(preview->triggers, snapshot,
                                             chip_names_firmware(store, snapshot->image), &preview->refusal);
    return preview->refused;
}

/* A file can be read ahead, to refuse a trigger before the screen opens. Its other faults are told later. */
static bool preview_triggers(struct session_options options, struct error *error)
{
    struct preview preview = {.triggers = &options.pipeline.triggers};
    struct error failure = {0};
    if (options.reader.follow || !path_is_plain_file(options.reader.input))
        return true;
    options.recording.path = NULL;
    if (!run_to_end(options, judge_triggers, &preview, &failure) && failure.kind == ERROR_USAGE) {
        *error = failure;
        return false;
    }
    if (!preview.refused || signals_caught())
        return true;
    *error = preview.refusal;
    return false;
}

static bool run_top(const struct options *options, struct error *error)
{
    struct session_options wanted = options->session;
    if (wanted.pipeline.interval == 0)
        wanted.pipeline.interval = 1;
    const struct trigger_options *triggers = &wanted.pipeline.triggers;
    const bool triggered = triggers->rule_count || triggers->faults == FAULTS_ALL;
    if (triggered && !preview_triggers(wanted, error))
        return false;
    if (triggered && !isatty(STDOUT_FILENO))
        return error_usage(error, "--trigger freezes the screen, but the output is no terminal.");
    if (!isatty(STDOUT_FILENO))
        return run_to_end(wanted, print_window, &(struct batch){.lines = options->lines}, error);

    host_keep_freed_memory();
    wanted.pace = PACE_SCREEN;
    wanted.pipeline.chronicled = true;
    wanted.reader.patient = true;
    wanted.reader.loop = options->demo;
    struct session *session = session_open(&wanted, error);
    if (!session)
        return false;
    const bool fine = ui_run(session, error) && session_finish(session, error);
    session_close(session);
    return fine;
}

static bool take_interval(const struct argument *given)
{
    return parse_interval(given->text, &given->options->session.pipeline.interval);
}

static bool take_trigger(const struct argument *given)
{
    return trigger_options_add(&given->options->session.pipeline.triggers, given->text, given->error);
}

static const struct option_row rows[] = {
    {"interval", 'd', OPTIONS_OWN, "TIME", "the length of a window (1s)", INTERVAL_RANGE,
     .take = take_interval},
    {"trigger", 0, OPTIONS_OWN, "RULE", "freeze at a slow run, as in 'TIM2_IRQHandler>50us'",
     "NAME>TIME or NAME.wall>TIME, in quotes, as in 'TIM2_IRQHandler>50us'; or fault, or off",
     .take = take_trigger},
    {0},
};

const struct command top_command = {
    .name = "",
    .summary = "The live screen; without a terminal, a report for each window",
    .groups = OPTIONS_TRACE | OPTIONS_LINES | OPTIONS_RECORD,
    .rows = rows,
    .run = run_top,
};

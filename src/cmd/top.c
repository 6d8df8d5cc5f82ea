#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/report/report.h"
#include "ui/ui.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    BATCH_ROWS = 20
};

static bool print_windows(struct session_options options, bool lines, struct error *error)
{
    struct run run = {0};
    bool fine = run_open(&run, options, error);
    struct text_report_options shown = {.lines = lines, .most_rows = BATCH_ROWS, .sources = &options.sources};
    for (uint64_t seen = 0; fine && run_next(&run); seen = run.snapshot->windows) {
        const struct snapshot *snapshot = run.snapshot;
        if (snapshot->windows == seen || !snapshot->has_trace)
            continue;
        const uint64_t skipped = snapshot->windows - seen - 1;
        if (skipped && !snapshot_is_saved(snapshot))
            tell_userf("The output was blocked, so %" PRIu64 " %s not printed. Capture went on.", skipped,
                       skipped == 1 ? "window was" : "windows were");
        run_print_report(&run, true, shown);
        shown.faults_told = snapshot_faults_in_all(snapshot);
        putchar('\n');
        fine = finish_output(error);
    }
    return run_finish(&run, fine, error);
}

static bool run_top(const struct options *options, struct error *error)
{
    struct session_options wanted = options->session;
    if (wanted.pipeline.interval == 0)
        wanted.pipeline.interval = 1;
    const struct trigger_options *triggers = &wanted.pipeline.triggers;
    const bool triggered = triggers->rule_count || triggers->faults == FAULTS_ALL;
    if (triggered && !run_trigger_preview(wanted, error))
        return false;
    if (triggered && !isatty(STDOUT_FILENO))
        return error_usage(error, "--trigger freezes the screen, but the output is no terminal.");
    if (!isatty(STDOUT_FILENO))
        return print_windows(wanted, options->lines, error);
    /* Sampling them delays interrupts and takes the probe's time from polls, so it waits until they are seen.
     */
    wanted.reader.target.stacks_are_unseen = !wanted.recording.path;
    wanted.reader.loop = options->demo && strcmp(options->demo, "demo") == 0;
    return ui_run(wanted, error);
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
     "NAME>TIME, with .wall, .late or .period after NAME if need be, in quotes, as in "
     "'TIM2_IRQHandler>50us'; or fault, or off",
     .take = take_trigger},
    {0},
};

const struct command top_command = {
    .name = "",
    .summary = "The live screen; without a terminal, a report for each window",
    .groups = OPTIONS_TRACE | OPTIONS_LINES | OPTIONS_RECORD | OPTIONS_CORES,
    .rows = rows,
    .run = run_top,
};

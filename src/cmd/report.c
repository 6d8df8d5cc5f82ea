#include "src/report/report.h"
#include "src/cli/run.h"
#include "src/cmd/command.h"

enum {
    REPORT_ROWS = 40
};

static bool print_report(void *context, const struct snapshot *snapshot, struct image_store *store,
                         struct error *error)
{
    const struct options *options = context;
    if (snapshot->state != CAPTURE_ENDED)
        return true;
    if (options->json) {
        json_report_print(stdout, snapshot, store, options->lines);
        print_warnings(&snapshot->total);
    } else {
        text_report_print(stdout, snapshot, &snapshot->total, store,
                          (struct text_report_options){.lines = options->lines, .most_rows = REPORT_ROWS});
    }
    return finish_output(error);
}

static bool run_report(const struct options *options, struct error *error)
{
    struct options context = *options;
    return run_to_end(options->session, print_report, &context, error);
}

const struct command report_command = {
    .name = "report",
    .summary = "One report for the whole input",
    .groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_LINES | OPTIONS_RECORD,
    .run = run_report,
};

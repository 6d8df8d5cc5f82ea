#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/report/json_report.h"
#include "src/report/text_report.h"

enum {
    REPORT_ROWS = 40
};

struct wishes {
    bool json, lines;
};

static bool print_report(void *context, const struct snapshot *snapshot, struct catalog *catalog,
                         struct error *error)
{
    const struct wishes *wishes = context;
    if (snapshot->state != CAPTURE_ENDED)
        return true;
    if (wishes->json) {
        json_report_print(stdout, snapshot, catalog, wishes->lines);
        print_warnings(&snapshot->total);
    } else {
        text_report_print(stdout, snapshot, &snapshot->total, catalog,
                          (struct text_report_options){.lines = wishes->lines, .most_rows = REPORT_ROWS});
    }
    return finish_output(error);
}

static bool run_report(const struct options *options, struct error *error)
{
    if (options->json && !json_report_is_available(error))
        return false;
    return run_to_end(options->session, print_report, &(struct wishes){options->json, options->lines}, error);
}

const struct command report_command = {
    .name = "report",
    .summary = "One report for the whole input",
    .option_groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_LINES | OPTIONS_RECORD,
    .run = run_report,
};

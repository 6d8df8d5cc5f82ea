#include "src/cli/run.h"
#include "src/cmd/command.h"
#include "src/report/json_report.h"
#include "src/report/text_report.h"

enum {
    REPORT_ROWS = 40
};

struct report_options {
    bool json, lines;
};

static bool print_report(void *context, const struct snapshot *snapshot, struct image_store *store,
                         struct error *error)
{
    const struct report_options *report_options = context;
    if (snapshot->state != CAPTURE_ENDED)
        return true;
    if (report_options->json) {
        json_report_print(stdout, snapshot, store, report_options->lines);
        print_warnings(&snapshot->total);
    } else {
        text_report_print(
            stdout, snapshot, &snapshot->total, store,
            (struct text_report_options){.lines = report_options->lines, .most_rows = REPORT_ROWS});
    }
    return finish_output(error);
}

static bool run_report(const struct options *options, struct error *error)
{

    return run_to_end(options->session, print_report, &(struct report_options){options->json, options->lines},
                      error);
}

const struct command report_command = {
    .name = "report",
    .summary = "One report for the whole input",
    .groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_LINES | OPTIONS_RECORD,
    .run = run_report,
};

#include "src/report/report.h"
#include "src/cli/run.h"
#include "src/cmd/command.h"

enum {
    REPORT_ROWS = 40
};

static bool run_report(const struct options *options, struct error *error)
{
    struct run run = {0};
    if (!run_open(&run, options->session, error))
        return false;
    if (!run_to_end(&run))
        return run_finish(&run, true, error);
    if (options->json) {
        json_report_print(stdout, run.snapshot, run.store, session_second_store(run.session), options->lines);
        print_warnings(&run.snapshot->total);
    } else {
        run_print_report(&run, false,
                         (struct text_report_options){.lines = options->lines,
                                                      .most_rows = REPORT_ROWS,
                                                      .sources = &options->session.sources});
    }
    return run_finish(&run, finish_output(error), error);
}

const struct command report_command = {
    .name = "report",
    .summary = "One report for the whole input",
    .groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_LINES | OPTIONS_RECORD | OPTIONS_CORES,
    .run = run_report,
};

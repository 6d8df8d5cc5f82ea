#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/check/output.h"
#include "src/cli/check_options.h"
#include "src/cli/run.h"
#include "src/cli/whole_input.h"
#include "src/cmd/command.h"

#include <stdlib.h>

static bool judge(const struct options *options, const struct rule_list *list,
                  const struct check_input *checked, struct error *error)
{
    const bool ascii = options->json || !text_locale_is_utf8();
    struct finding *findings = must_calloc(list->count, sizeof *findings);
    bool passed = true;
    for (size_t i = 0; i < list->count; i++) {
        findings[i] = finding_make(&list->rules[i], checked, ascii);
        passed &= findings[i].result == CHECK_PASSED;
    }
    print_warnings(&checked->snapshot->total);
    if (options->json)
        check_print_json(stdout, findings, list->count, checked);
    else
        check_print_text(stdout, findings, list->count, ascii);
    free(findings);

    /* A reader that has gone must not turn a broken limit into success. */
    if (!finish_output(error) && error->kind != ERROR_CLOSED_PIPE)
        return false;
    *error = (struct error){.kind = ERROR_LIMIT};
    return passed;
}

static bool check_input(const struct options *options, const struct rule_list *list, struct error *error)
{
    struct session_options session = options->session;
    struct partial_runs *partial_runs = partial_runs_follow(&session.pipeline);
    struct whole_input input;
    struct check_input checked = {.allowance = options->check.allowance};
    bool fine = whole_input_read(&input, session, error) &&
                selection_resolve(&options->selection, input.snapshot, input.store, &checked.selected, error);
    if (fine) {
        checked.snapshot = input.snapshot;
        checked.store = input.store;
        checked.partial_runs = snapshot_is_saved(input.snapshot) ? NULL : partial_runs;
        checked.functions = selection_functions(&checked.selected, &input.snapshot->total, input.store);
        fine = judge(options, list, &checked, error);
        hot_functions_free(&checked.functions);
    }
    whole_input_close(&input);
    partial_runs_free(partial_runs);
    return fine;
}

static bool run_check(const struct options *options, struct error *error)
{
    struct rule_list list = {0};
    const bool fine = check_options_load(options, &list, error) &&

                      check_input(options, &list, error);
    rules_free(&list);
    return fine;
}

const struct command check_command = {
    .name = "check",
    .summary = "Fail unless the trace proves that each limit is kept",
    .details =
        "A rule is NAME.FIGURE, then <, <=, > or >=, then a limit, as in 'TIM2_IRQHandler.max<50us',\n"
        "'ADC_IRQHandler.p99<300cycles', 'irq.load<30%' or 'control.rate>=1kHz'. The figures are:\n"
        "  interrupts  max, min, mean, p50, p99, also after wall. or period.; jitter, load, rate, count\n"
        "  tasks       load, slice, away, switches, rate\n"
        "  functions   load, share\n"
        "  the whole   irq.load, sleep.load, cpu.load\n"
        "The exit status is 1 if a rule is broken or cannot be proved.",
    .option_groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_RECORD | OPTIONS_SELECTION | OPTIONS_CHECK,
    .run = run_check,
};

#include "probe/base/memory.h"
#include "probe/base/path.h"
#include "probe/base/text.h"
#include "src/check/finding.h"
#include "src/cli/run.h"
#include "src/cmd/command.h"

#include <stdlib.h>
#include <string.h>

struct check_options {
    double allowance; /* the share of runs that may be unmeasured; first, where the fuzzer looks for it */
    struct rule_source {
        const char *text; /* a rule, or a file's path */
        bool is_file;
    } sources[RULE_LIMIT];
    size_t source_count;
    bool allows_faults;
};

static bool print_findings(const struct options *options, const struct rule_list *list,
                           const struct check_input *checked, struct error *error)
{
    const bool ascii = options->json || !text_locale_is_utf8();
    struct finding *findings = must_calloc(list->count, sizeof *findings);
    bool passed = !check_fails_on_faults(checked);
    for (size_t i = 0; i < list->count; i++) {
        findings[i] = finding_make(&list->rules[i], checked, ascii);
        passed &= findings[i].result == CHECK_PASSED;
    }
    print_warnings(&checked->snapshot->total);
    if (options->json) {
        check_print_json(stdout, findings, list->count, checked);
    } else {
        check_print_text(stdout, findings, list->count, ascii);
        check_print_faults(stdout, checked, ascii);
    }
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
    /* No rule needs stacks, and the sampler would add to what is judged. */
    session.reader.target.stacks = STACKS_OFF;
    struct partial_runs *partial_runs = partial_runs_follow(&session.pipeline);
    struct call_times *call_times = call_times_follow(&session.pipeline);
    struct run input = {0};
    const struct check_options *own = options->own;
    struct check_input checked = {.allowance = own->allowance, .allows_faults = own->allows_faults};
    bool fine = run_read_whole(&input, session, error) &&
                selection_resolve(&options->selection, input.snapshot, input.store, &checked.selected, error);
    if (fine) {
        checked.snapshot = input.snapshot;
        checked.store = input.store;
        checked.partial_runs = snapshot_is_saved(input.snapshot) ? NULL : partial_runs;
        checked.call_times = snapshot_is_saved(input.snapshot) ? NULL : call_times;
        checked.functions = selection_functions(&checked.selected, &input.snapshot->total, input.store);
        fine = print_findings(options, list, &checked, error);
        hot_functions_free(&checked.functions);
    }
    run_close(&input);
    partial_runs_free(partial_runs);
    call_times_free(call_times);
    return fine;
}

static bool load_rules(const struct options *options, struct rule_list *list, struct error *error)
{
    const struct check_options *own = options->own;
    const char *input = options->session.reader.input;
    for (size_t i = 0; i < own->source_count; i++) {
        const struct rule_source *source = &own->sources[i];
        if (source->is_file && path_is_stdin(source->text) && input && path_is_stdin(input))
            return error_usage(error, "standard input cannot hold both the rules and the trace.");
        if (source->is_file
                ? !rules_read_file(list, source->text, error)
                : !rules_parse(list, (const uint8_t *)source->text, strlen(source->text), NULL, error))
            return false;
    }
    return list->count ||
           error_usage(error, "there is no rule to check. Give one as in --limit 'irq.load<30%%', or a file "
                              "that has some with --limits.");
}

static bool run_check(const struct options *options, struct error *error)
{
    struct rule_list list = {0};
    const bool fine = load_rules(options, &list, error) && check_input(options, &list, error);
    rules_free(&list);
    return fine;
}

static bool add_source(const struct argument *given, bool is_file)
{
    struct check_options *own = given->options->own;
    if (own->source_count == COUNT_OF(own->sources))
        return error_usage(given->error, "there may be at most %d rules.", RULE_LIMIT);
    own->sources[own->source_count++] = (struct rule_source){given->text, is_file};
    return *given->text;
}

static bool take_limit(const struct argument *given)
{
    return add_source(given, false);
}

static bool take_limits(const struct argument *given)
{
    return add_source(given, true);
}

static bool take_allowance(const struct argument *given)
{
    struct check_options *own = given->options->own;
    return parse_percentage(given->text, &own->allowance);
}

static bool take_allow_faults(const struct argument *given)
{
    ((struct check_options *)given->options->own)->allows_faults = true;
    return true;
}

static const struct option_row rows[] = {
    {"limit", 0, OPTIONS_OWN, "RULE", "a rule, in quotes; may be repeated",
     "a rule in quotes, as in 'TIM2_IRQHandler.max<50us'", .take = take_limit},
    {"limits", 0, OPTIONS_OWN, "FILE", "a file of rules, one to a line; may be repeated",
     "a file of rules, or -", .take = take_limits},
    {"allow-unmeasured", 0, OPTIONS_OWN, "PERCENT", "let so many runs be lost or unmeasured (0)",
     "a percentage from 0 to 100, as in 0.5%", .take = take_allowance},
    {"allow-faults", 0, OPTIONS_OWN, NULL, "do not fail for a fault or a lock-up", .take = take_allow_faults},
    {0},
};

static void print_details(void)
{
    printf("\nA rule is NAME.FIGURE, then <, <=, > or >=, then a limit, as in 'TIM2_IRQHandler.max<50us',\n"
           "'ADC_IRQHandler.p99<300cycles', 'irq.load<30%%' or 'control.rate>=1kHz'. The figures are:\n%s\n"
           "The exit status is 1 if a rule is broken or cannot be proved, or if the core had a fault.\n",
           rule_figure_names().text);
}

const struct command check_command = {
    .name = "check",
    .summary = "Fail unless the trace proves that each limit is kept",
    .print_details = print_details,
    .groups = OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_RECORD | OPTIONS_SELECTION,
    .rows = rows,
    .rows_come_first = true,
    .own_size = sizeof(struct check_options),
    .run = run_check,
};

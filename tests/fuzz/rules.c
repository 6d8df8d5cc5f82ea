/*
 * A file of rules. Each that is taken must mean the same when its own text is read again, and is judged
 * against a profile: it may pass only if what was measured keeps it.
 */
#include "src/check/finding.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reports.h"
#include "tests/support/replay.h"
#include "tests/support/scenario.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_JUDGED = 8
};

static const struct check_input *the_trial(void)
{
    static struct check_input checked;
    static struct replay replay;
    if (checked.snapshot)
        return &checked;
    struct pipeline_options options = {0};
    struct truth truth;
    struct bytes trace = scenario_run(&(struct scenario){.seed = 1, .cycles = 1000000}, &truth);
    setlocale(LC_CTYPE, "C.UTF-8"); // NOLINT(concurrency-mt-unsafe): there is no other thread yet
    settings_set(&options.overrides, SETTING_CLOCK_HZ, 72000000);
    checked.partial_runs = partial_runs_follow(&options);
    replay_file(&replay, &trace, options, 0);
    bytes_free(&trace);
    checked.snapshot = replay.latest;
    checked.store = image_store_open(&replay.error);
    REQUIRE(replay.succeeded && checked.store);
    selection_resolve(&(struct selection){0}, checked.snapshot, checked.store, &checked.selected,
                      &replay.error);
    checked.functions = selection_functions(&checked.selected, replay.total, checked.store);
    return &checked;
}

static void require_repeatable(const struct rule *rule)
{
    struct rule_list list = {0};
    struct error error;
    REQUIRE(rules_parse(&list, (const uint8_t *)rule->text, strlen(rule->text), NULL, &error));
    REQUIRE(list.count == 1);
    const struct rule *again = list.rules;
    require_same_text(again->name, rule->name);
    REQUIRE(again->kinds == rule->kinds && again->figure.name == rule->figure.name &&
            again->unit == rule->unit);
    REQUIRE(again->below == rule->below && again->or_equal == rule->or_equal && again->limit == rule->limit);
    rules_free(&list);
}

static void judge(const struct rule *rules, size_t count, const struct check_input *checked)
{
    struct finding *findings = must_calloc(count, sizeof *findings);
    struct page page;
    for (size_t i = 0; i < count; i++) {
        findings[i] = finding_make(&rules[i], checked, false);
        const struct figure measured = findings[i].evidence.measured;
        if (findings[i].result == CHECK_UNPROVED)
            REQUIRE(findings[i].reason && findings[i].message[0]);
        else if (measured.certainty != FIGURE_UNKNOWN && findings[i].result == CHECK_PASSED)
            REQUIRE(rule_admits(&rules[i], measured.value));
    }
    check_print_text(page_open(&page), findings, count, false);
    free(page_close_text(&page));
    check_print_json(page_open(&page), findings, count, checked);
    free(page_close_json(&page));
    free(findings);
}

void fuzz_one(struct input input)
{
    const struct check_input *checked = the_trial();
    struct rule_list list = {0};
    struct error error = {0};
    if (!rules_parse(&list, input.bytes, input.size, "rules", &error))
        REQUIRE(error.kind == ERROR_USAGE && strncmp(error.message, "rules:", strlen("rules:")) == 0);
    for (size_t i = 0; i < list.count; i++) {
        REQUIRE(list.rules[i].name[0] && list.rules[i].kinds && list.rules[i].limit >= 0);
        if (!memchr(input.bytes, '\'', input.size)) /* a rule's text lacks such quotes, which may hide a # */
            require_repeatable(&list.rules[i]);
    }
    if (list.count)
        judge(list.rules, MIN_OF(list.count, MOST_JUDGED), checked);
    rules_free(&list);
}

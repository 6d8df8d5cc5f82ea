/* The findings as text and as JSON. */
#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/check/finding.h"
#include "src/format/json_fields.h"
#include "src/format/text_table.h"
#include "src/query/fault_json.h"
#include "src/query/fault_lines.h"
#include "src/query/kernel_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHECK_FORMAT = 1, /* of the JSON */
    RESULT_WIDTH = 10,
    WIDEST_RULE = 56, /* a longer one pushes its own row aside, not every row */
};

/* Outside UTF-8, the "µs" that ends a rule would be spelled as an escape. To be freed. */
static char *spell_rule(const struct rule *rule, bool ascii)
{
    char *text = must_strdup(rule->text);
    if (ascii && strlen(rule->unit->name) == strlen("µs") && strstr(rule->unit->shown, "µs"))
        memcpy(text + strlen(text) - strlen("µs"), "us", sizeof "us");
    return text;
}

static void print_summary(FILE *to, const size_t *outcomes, size_t count)
{
    fprintf(to, "\n%zu of %zu %s", outcomes[CHECK_PASSED], count,
            count == 1 ? "rule passed" : "rules passed");
    if (outcomes[CHECK_BROKEN])
        fprintf(to, ", %zu broken", outcomes[CHECK_BROKEN]);
    if (outcomes[CHECK_UNPROVED])
        fprintf(to, ", %zu unproved", outcomes[CHECK_UNPROVED]);
    fputs(".\n", to);
}

void check_print_text(FILE *to, const struct finding *findings, size_t count, bool ascii)
{
    static const char *const results[] = {
        [CHECK_PASSED] = "ok", [CHECK_BROKEN] = "BROKEN", [CHECK_UNPROVED] = "UNPROVED"};
    int rule_width = (int)strlen("RULE"), value_width = (int)strlen("MEASURED");
    for (const struct finding *finding = findings; finding < findings + count; finding++) {
        const struct formatted value = finding_format(finding->rule, finding->evidence.measured, ascii);
        char *rule = spell_rule(finding->rule, ascii);
        rule_width = MAX_OF(rule_width, MIN_OF(text_width(rule, ascii), WIDEST_RULE));
        free(rule);
        value_width = MAX_OF(value_width, text_width(value.text, ascii));
    }
    size_t outcomes[COUNT_OF(results)] = {0};
    fprintf(to, "%-*s%-*s  %*s  OF\n", RESULT_WIDTH, "RESULT", rule_width, "RULE", value_width, "MEASURED");
    for (const struct finding *finding = findings; finding < findings + count; finding++) {
        const struct formatted value = finding_format(finding->rule, finding->evidence.measured, ascii);
        fprintf(to, "%-*s", RESULT_WIDTH, results[finding->result]);
        char *rule = spell_rule(finding->rule, ascii);
        const int slack = rule_width - text_print(to, rule, ascii);
        free(rule);
        fprintf(to, "%*s%s", MAX_OF(slack + value_width - text_width(value.text, ascii), 0) + 2, "",
                value.text);
        if (finding->kind)
            fprintf(to, "  %s", subject_kind_name(finding->kind));
        text_print_wrapped(to, finding->message, WRAP_COLUMN, RESULT_WIDTH + 2, ascii);
        outcomes[finding->result]++;
    }
    print_summary(to, outcomes, count);
}

void check_print_faults(FILE *to, const struct check_input *checked, bool ascii)
{
    const struct snapshot *snapshot = checked->snapshot;
    const uint64_t count = snapshot_faults_in_all(snapshot);
    if (!count)
        return;
    fprintf(to, "\nThe core had %" PRIu64 " %s, which %s.\n", count, count == 1 ? "fault" : "faults",
            checked->allows_faults ? "--allow-faults lets pass"
                                   : "fails the check unless --allow-faults is given");
    text_print_wrapped(to, fault_summary_in(snapshot, snapshot->faults, checked->store).text,
                       fprintf(to, "%-*s", RESULT_WIDTH - 1, "FAULT"), RESULT_WIDTH, ascii);
}

/* Whole cycles and counts stay integers, which keep all their digits. */
static json_t *amount(const struct rule *rule, double value)
{
    const enum dimension dimension = rule->unit->dimension;
    const bool counted = dimension == DIMENSION_CYCLES || dimension >= DIMENSION_COUNT;
    if (!isfinite(value))
        return json_null();
    return counted && value == floor(value) && fabs(value) < 1e18 ? json_integer((json_int_t)value)
                                                                  : real(value);
}

static void put_finding(json_t *row, const struct finding *finding)
{
    static const char *const results[] = {
        [CHECK_PASSED] = "passed", [CHECK_BROKEN] = "broken", [CHECK_UNPROVED] = "unproved"};
    static const char *const units[] = {[DIMENSION_SECONDS] = "seconds",
                                        [DIMENSION_CYCLES] = "cycles",
                                        [DIMENSION_SHARE] = "share",
                                        [DIMENSION_HERTZ] = "hz",
                                        [DIMENSION_COUNT] = "count",
                                        [DIMENSION_BYTES] = "bytes",
                                        [DIMENSION_BYTE_RATE] = "bytes_per_second",
                                        [DIMENSION_NUMBER] = "number"};
    static const char *const comparisons[2][2] = {{">", ">="}, {"<", "<="}};
    const struct rule *rule = finding->rule;
    const struct evidence *evidence = &finding->evidence;
    const bool known = evidence->measured.certainty;
    put(row, "rule", text(rule->text));
    put(row, "file", text(rule->file));
    put(row, "line", whole_if(rule->file, rule->line));
    put(row, "name", text(rule->name));
    put(row, "kind", text(subject_kind_name(finding->kind)));
    put(row, "figure", text(rule->figure.name));
    put(row, "comparison", text(comparisons[rule->below][rule->or_equal]));
    put(row, "limit", amount(rule, rule->limit));
    put(row, "unit", text(units[rule->unit->dimension]));
    put_with_error(row, "value", amount(rule, evidence->measured.value), evidence->measured.certainty,
                   evidence->measured.error);
    put(row, "low", amount(rule, known ? evidence->proved.low : NAN));
    put(row, "high", amount(rule, known ? evidence->proved.high : NAN));
    put(row, "unmeasured_share", known ? real(evidence->unmeasured) : json_null());
    put(row, "result", text(results[finding->result]));
    put(row, "reason", text(finding->reason));
    put(row, "message", text(finding->message));
}

void check_print_json(FILE *to, const struct finding *findings, size_t count,
                      const struct check_input *checked)
{
    json_t *report = json_object(), *rules = json_array();
    bool passed = !check_fails_on_faults(checked);
    for (size_t i = 0; i < count; i++) {
        put_finding(add_row(rules), &findings[i]);
        passed &= findings[i].result == CHECK_PASSED;
    }
    put(report, "format", whole(CHECK_FORMAT));
    put(report, "passed", json_boolean(passed));
    put(report, "rules", rules);
    put(report, "fault_count", whole(snapshot_faults_in_all(checked->snapshot)));
    put(report, "faults", faults_json(checked->snapshot, checked->store));
    kernel_json_put(report, checked->snapshot, checked->store);
    put(report, "diagnostics", diagnostics(&checked->snapshot->total));
    print_json(to, report);
}

#include "src/check/output.h"

#include "src/format/json_fields.h"

#include <math.h>

enum {
    CHECK_FORMAT = 1
};

/* Whole cycles and counts stay integers, which keep all their digits. */
static json_t *amount(const struct rule *rule, double value)
{
    const enum dimension dimension = rule->unit->dimension;
    const bool counted = dimension == DIMENSION_CYCLES || dimension == DIMENSION_COUNT;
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
                                        [DIMENSION_COUNT] = "count"};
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
    bool passed = true;
    for (size_t i = 0; i < count; i++) {
        put_finding(add_row(rules), &findings[i]);
        passed &= findings[i].result == CHECK_PASSED;
    }
    put(report, "format", whole(CHECK_FORMAT));
    put(report, "passed", json_boolean(passed));
    put(report, "rules", rules);
    put(report, "diagnostics", diagnostics(&checked->snapshot->total));
    print_json(to, report);
}

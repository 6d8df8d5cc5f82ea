#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "src/check/output.h"

#include <stdlib.h>
#include <string.h>

enum {
    WRAP_COLUMN = 100,
    RESULT_WIDTH = 10,
    WIDEST_RULE = 56, /* a longer one pushes its own row aside, not every row */
};

static void print_message(FILE *to, const struct finding *finding, bool ascii)
{
    char words[sizeof finding->message], *rest;
    int column = WRAP_COLUMN;
    memcpy(words, finding->message, sizeof words);
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (column + 1 + text_width(word, ascii) > WRAP_COLUMN)
            column = fprintf(to, "\n%*s", RESULT_WIDTH + 1, "") - 1;
        column += fprintf(to, " ");
        column += text_print(to, word, ascii);
    }
    fputc('\n', to);
}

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
        print_message(to, finding, ascii);
        outcomes[finding->result]++;
    }
    print_summary(to, outcomes, count);
}

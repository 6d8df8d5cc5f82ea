#include "probe/base/memory.h"
#include "src/check/rule.h"
#include "tests/support/unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool parse(struct rule_list *list, const char *text, struct error *error)
{
    return rules_parse(list, (const uint8_t *)text, strlen(text), "f", error);
}

static void rules_are_taken_apart(void **state)
{
    static const struct {
        const char *text, *name, *figure;
        double limit;
        bool below, or_equal;
    } cases[] = {
        {"TIM2_IRQHandler.max<50us", "TIM2_IRQHandler", "max", 50e-6, true, false},
        {" IRQ 28.wall.p99\t>= 1.5 µs # why < 3", "IRQ 28", "wall.p99", 1.5e-6, false, true},
        {"a.period.MIN>3e2cycles#why", "a", "period.min", 300, false, false},
        {"filter.constprop.0.share ≤ .5 %", "filter.constprop.0", "share", 0.005, true, true},
        {"Fir<int, 3>::operator<(int).load<1%", "Fir<int, 3>::operator<(int)", "load", 0.01, true, false},
        {"task::run().load<1%", "task::run()", "load", 0.01, true, false},
        {"f::{closure#0}.load<1%", "f::{closure#0}", "load", 0.01, true, false},
        {"task: \"a #\\\"\\x1b<\\\\\".away>1s", "a #\"\x1b<\\", "away", 1, false, false},
        {"\"a.wall\".max<1ms", "a.wall", "max", 1e-3, true, false},
        {"'a.rate>=2.5kHz'", "a", "rate", 2500, false, true},
        {"a.count<=0", "a", "count", 0, true, true},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rule_list list = {0};
        struct error error;
        if (!parse(&list, cases[i].text, &error))
            fail_msg("%s", error.message);
        assert_int_equal(list.count, 1);
        assert_string_equal(list.rules->name, cases[i].name);
        assert_string_equal(list.rules->figure.name, cases[i].figure);
        assert_true(fabs(list.rules->limit - cases[i].limit) <= cases[i].limit * 1e-15);
        assert_int_equal(list.rules->below, cases[i].below);
        assert_int_equal(list.rules->or_equal, cases[i].or_equal);
        rules_free(&list);
    }
}

static void a_fault_is_pointed_at(void **state)
{
    static const struct {
        const char *text, *words;
        int column;
    } cases[] = {
        {"a.max", "needs <", 6},
        {"a.max=5us", "needs <", 6},
        {"a.max=<5us", "comparisons are", 6},
        {"a<5us", "a dot and a figure", 2},
        {"a.mx<5us", "no such figure", 3},
        {"a.depth<5", "away.mean", 3},
        {".max<5us", "name", 1},
        {"a.max<", "a number", 7},
        {"a.max<-5us", "a number", 7},
        {"a.max<inf", "a number", 7},
        {"a.max<50", "units", 9},
        {"a.max<5%", "units", 8},
        {"a.max<0x10us", "units", 8},
        {"a.max<1,5us", "decimal point", 8},
        {"a.count<1 000", "separators", 10},
        {"a.max<1e999s", "too large", 7},
        {"a.load<0.3", "percent sign", 11},
        {"a.load<101%", "100%", 8},
        {"task:a.p99<1us", "does not have", 1},
        {"\"a.max<1us", "never closed", 1},
        {"\"a\"b.max<1us", "name alone", 4},
        {"\"\\x00\".max<1us", "backslash", 2},
        {"a.max<1us, b.max<2us", "more than one", 6},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rule_list list = {0};
        struct error error;
        char start[32], end[64];
        snprintf(start, sizeof start, "f:1:%d: ", cases[i].column);
        snprintf(end, sizeof end, "\n%s\n%*s", cases[i].text, cases[i].column, "^");
        assert_false(parse(&list, cases[i].text, &error));
        assert_int_equal(error.kind, ERROR_USAGE);
        if (!strstr(error.message, start) || !strstr(error.message, cases[i].words) ||
            !strstr(error.message, end))
            fail_msg("%s", error.message);
        rules_free(&list);
    }
}

static void files_are_read_as_people_save_them(void **state)
{
    static const char *const texts[] = {"\xef\xbb\xbf# a\r\n\r\n a.max<5µs \r\n", "# a\r\ra.max<5\xb5s",
                                        "\n\t\na.max\u00a0<\u00a05μs\n\x1a"};
    static const uint8_t utf16[] = "\xff\xfe\r\0\n\0\n\0a\0.\0m\0a\0x\0<\0\x35\0\xb5\0s";
    (void)state;
    struct rule_list list = {0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_true(parse(&list, texts[i], &error));
    assert_true(rules_parse(&list, utf16, sizeof utf16, "f", &error));
    assert_int_equal(list.count, 4);
    for (size_t i = 0; i < list.count; i++) {
        assert_string_equal(list.rules[i].name, "a");
        assert_int_equal(list.rules[i].line, 3);
        assert_true(fabs(list.rules[i].limit - 5e-6) < 1e-18);
    }
    assert_false(rules_parse(&list, (const uint8_t *)"a.max<5us\0x", 11, "f", &error));
    assert_non_null(strstr(error.message, "f:1:10: this is not text"));
    rules_free(&list);
}

static void lines_and_rules_are_limited(void **state)
{
    (void)state;
    struct rule_list list = {0};
    struct error error;
    char line[RULE_LINE_LIMIT + 2];
    snprintf(line, sizeof line, "%*s", RULE_LINE_LIMIT + 1, "a.max<5us");
    assert_false(parse(&list, line, &error));
    assert_non_null(strstr(error.message, "f:1:4097: a line may have"));
    assert_true(parse(&list, line + 1, &error));
    while (list.count < RULE_LIMIT)
        assert_true(parse(&list, "a.max<5us", &error));
    assert_false(parse(&list, "a.max<5us", &error));
    assert_non_null(strstr(error.message, "at most 1000 rules"));
    rules_free(&list);
}

static void any_bytes_give_rules_or_a_caret(void **state)
{
    static const char *const words[] = {"a",  ".max",  ".load", ".wall", "<",      ">=", "≤", "5",
                                        "us", "%",     "\"",    "\\",    "'",      "#",  " ", "\r",
                                        "\n", "task:", "\xff",  "\xc2",  "\u00a0", "e",  ".", "\\x1"};
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        char text[128] = "";
        size_t used = 0;
        for (uint32_t left = random_between(&seed, 0, 12); left; left--)
            used += (size_t)snprintf(text + used, sizeof text - used, "%s",
                                     words[random_between(&seed, 0, COUNT_OF(words) - 1)]);
        struct rule_list list = {0};
        struct error error;
        if (!parse(&list, text, &error))
            assert_int_equal(error.message[strlen(error.message) - 1], '^');
        rules_free(&list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_are_taken_apart),
        cmocka_unit_test(a_fault_is_pointed_at),
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(lines_and_rules_are_limited),
        cmocka_unit_test(any_bytes_give_rules_or_a_caret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

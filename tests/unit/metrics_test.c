/* The tables of metrics are tied together by names, which the compiler cannot check. */
#include "probe/base/memory.h"
#include "src/query/metrics.h"
#include "src/query/names.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>

static const struct metric_table *const tables[] = {&interrupt_metrics, &task_metrics,
                                                    &call_metrics,      &span_metrics,
                                                    &variable_metrics,  &event_counter_metrics};

/* `label` is the offset of the text by which the output labels a metric. */
static void assert_labelled(const struct metric_table *table, const char *names, size_t label)
{
    while (names && *names) {
        const char *name = names;
        const struct metric *metric = metric_next(table, &names);
        if (!metric || !*(const char *const *)((const char *)metric + label))
            fail_msg("at \"%s\"", name);
    }
}

static void each_listed_name_is_a_metric_with_its_words(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        assert_labelled(tables[i], tables[i]->report, offsetof(struct metric, title));
        assert_labelled(tables[i], tables[i]->screen, offsetof(struct metric, title));
        assert_labelled(tables[i], tables[i]->detail, offsetof(struct metric, help));
        assert_labelled(tables[i], tables[i]->diff, offsetof(struct metric, json));
    }
}

static void each_metric_has_what_its_outputs_need(void **state)
{
    (void)state;
    char columns[2048], column[64];
    snprintf(columns, sizeof columns, " %s ", metric_csv_columns);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct metric *metric = tables[i]->metrics; metric < tables[i]->metrics + tables[i]->count;
             metric++) {
            const bool is_duration = metric->unit == METRIC_DURATION;
            snprintf(column, sizeof column, " %s ", metric->csv ? metric->csv : "name");
            if (metric_named(tables[i], metric->name) != metric || !strstr(columns, column) ||
                (metric->is_judged && !metric->json) ||
                (is_duration && metric->json && !strstr(metric->json, "_cycles")) ||
                (is_duration && !metric->get &&
                 metric->member.size + metric->of_wakes.size != sizeof(struct duration)))
                fail_msg("%s", metric->name);
        }
    }
}

static const char *spelt(const struct metric_source *source, size_t index, const char *name)
{
    const struct metric *metric = metric_named(&task_metrics, name);
    struct metric_row row;
    metric_row_at(&task_metrics, source, index, &row);
    return metric_text(metric, &row, metric_get(&task_metrics, metric, &row),
                       (struct format_style){.ascii = true});
}

static void values_keep_their_signs_and_marks(void **state)
{
    (void)state;
    const struct task_figures tasks[] = {
        {.context = CONTEXT_FIRST_TASK,
         .has_priority = true,
         .priority = -2,
         .away = {720, 1e-5, FIGURE_AT_LEAST, 0}},
        {.context = CONTEXT_FIRST_TASK + 1, .priority = 3},
    };
    const struct figures figures = {
        .tasks = tasks, .task_count = 2, .taskless_load = {0.25, FIGURE_ESTIMATE, 0.1}};
    struct name_buffer buffer;
    const struct metric_source source = {.figures = &figures, .buffer = &buffer};
    assert_string_equal(spelt(&source, 0, "priority"), "-2");
    assert_string_equal(spelt(&source, 0, "away"), ">=10.0 us");
    assert_string_equal(spelt(&source, 1, "priority"), "-");
    assert_string_equal(spelt(&source, 1, "away"), "-");
    assert_string_equal(spelt(&source, 2, "name"), "(task unknown)");
    assert_string_equal(spelt(&source, 2, "load"), "~25.0%");
    assert_string_equal(spelt(&source, 2, "away"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_listed_name_is_a_metric_with_its_words),
        cmocka_unit_test(each_metric_has_what_its_outputs_need),
        cmocka_unit_test(values_keep_their_signs_and_marks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
